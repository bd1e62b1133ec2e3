/* POST /api/v1/projects/P/check and tune. Neither writes anything. */
#include "server/http/exchange.h"

#include "base/tidy.h"
#include "engine/api/control.h"

#include <string.h>

void handle_check(struct exchange *exchange) {
    struct arena *arena = exchange->arena;
    struct place root = request_document(exchange, "files"), given = place_required(root, "files");
    strings paths = place_object(given, NULL);
    definition_texts files = {0};
    EACH (path, paths)
        PUSH(arena, files, (struct definition_text){.path = *path, .text = place_text(place_key(given, *path), "")});
    struct session *session = open_project(exchange, exchange->rest);
    struct error err;
    tried_indexes tried;
    if (!session || !request_is_sound(exchange, root) ||
        (!control_try(session, files, &exchange->client->cancel, arena, &tried, &err) && !reply_error(exchange, &err)))
        return;
    json_t *list = json_array();
    EACH (index, tried)
        json_array_append_new(list, json_pack("{so so so}", "name", json_text(index->name), "place",
                                              json_text(index->place), "columns", json_texts(index->columns)));
    reply_json(exchange, json_pack("{so}", "indexes", list));
}

void handle_tune(struct exchange *exchange) {
    struct arena *arena = exchange->arena;
    struct place root = request_document(exchange, "sql model");
    const char *sql = place_text(place_key(root, "sql"), NULL);
    struct tune_order order = {.model = place_text(place_key(root, "model"), NULL),
                               .is_dry_run = true,
                               .only_for_files = sql,
                               .cancel = &exchange->client->cancel};
    if (sql)
        PUSH(arena, order.files, (struct statement_text){.sql = sql, .size = strlen(sql), .file = "this query"});
    struct session *session = open_project(exchange, exchange->rest);
    struct error err;
    struct tune_outcome outcome;
    if (!session || !request_is_sound(exchange, root) ||
        (!control_tune(session, order, arena, &outcome, &err) && !reply_error(exchange, &err)))
        return;
    json_t *files = json_array();
    EACH (file, outcome.files)
        json_array_append_new(files, json_pack("{so so so}", "path", json_text(file->path), "before",
                                               json_text(file->before), "text", json_text(file->text)));
    reply_json(exchange, json_pack("{so so}", "account", json_text(outcome.account), "files", files));
}
