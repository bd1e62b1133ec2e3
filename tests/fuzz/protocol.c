#include "tests/fuzz/protocol.h"

#include "engine/api/client_commands.h"
#include "engine/api/parameters.h"
#include "engine/postgres/spellings.h"
#include "server/postgres/messages.h"
#include "server/postgres/settings.h"
#include "server/postgres/values.h"

#include <assert.h>
#include <string.h>

static void change(struct settings_set *settings, const char *name, const char *value) {
    struct verdict verdict;
    struct settings_set *changed = settings_change(settings, name, value, &verdict);
    assert(changed || verdict.state);
    settings_release(changed);
}

static struct settings_set *first_settings(void) {
    return settings_first("ana", false, (struct session_defaults){.time_zone = "UTC", .schema = "hr"});
}

void fuzz_messages(struct arena *arena, const char *bytes, size_t size) {
    if (!size)
        return;
    char *copy = heap_resize(NULL, size - 1); /* with no NUL after it, as on the wire */
    struct cell body = {.text = memcpy(copy, bytes + 1, size - 1), .length = size - 1};
    struct settings_set *settings = first_settings();
    struct message message;
    struct startup startup;
    if (message_read(arena, bytes[0], body, &message))
        EACH (value, message.values)
            assert(!value->text || (value->text >= copy && value->text + value->length <= copy + body.length));
    if (startup_read(arena, body, &startup))
        EACH (setting, startup.settings)
            change(settings, setting->name, setting->value);
    scram_first_read(arena, body, &(struct scram_first){0});
    scram_final_read(arena, body, &(struct scram_final){0});
    settings_release(settings);
    free(copy);
}

/* As a parameter of each type, in each format; and as a result's text, though DuckDB would give no such. */
void fuzz_values(struct arena *arena, const char *bytes, size_t size) {
    struct cell value = {.text = bytes, .length = size};
    for (const struct postgres_type *type = postgres_types; type->name; type++) {
        for (int form = 0; form < 4; form++) {
            struct postgres_column column = {.type = type, .is_array = form & 1};
            struct output output = output_for(column, type->duckdb_name, form & 2);
            struct parameter parameter;
            if (value_decode(arena, column, form & 2, value, &parameter) && !parameter.is_list)
                parameter_is_plain(arena, &parameter);
            value_encode(&(struct buf){.arena = arena}, &output, value);
        }
    }
}

void fuzz_commands(struct arena *arena, const char *text, size_t size) {
    struct settings_set *settings = first_settings();
    struct postgres_connection connection = {.settings = settings->list, .search_path = settings->search_path};
    struct error err;
    static const char tables[] = "{\"tables\": {\"t\": {\"path\": \"t\"}, \"hr.t\": {\"path\": \"t\"}}}";
    struct manifest manifest = {.def = project_def_parse(arena, "project.json", tables, strlen(tables), &err)};
    struct client_commands *commands = client_commands_read(arena, text);
    for (struct client_command command; client_commands_next(commands, &command);) {
        assert((command.kind == COMMAND_REFUSED) == (command.refusal != NULL));
        if (command.kind == COMMAND_SET && command.name && command.value)
            change(settings, command.name, command.value);
        if (!command.sql)
            continue;
        struct tokens tokens = tokenize(arena, command.sql);
        struct postgres_query query;
        struct translation marked;
        parameters_fill(arena, &tokens, (parameter_list){0}, STAND_IN_MARK, &marked, &err);
        parameters_unmark(arena, marked.text, NULL);
        postgres_respell(arena, &tokens,
                         (struct postgres_context){
                             .connection = &connection, .user = "ana", .database = "shop", .manifest = &manifest},
                         &query, &err);
    }
    settings_release(settings);
}
