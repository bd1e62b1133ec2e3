/* Transactions, settings and the other commands that concern only the connection. Nothing is ever written, so a
 * transaction decides only how long settings and cursors last, and whether statements are refused after an error. */
#include "server/postgres/connection.h"

#include "base/text.h"

enum { MOST_SAVEPOINTS = 1000 };

static void replace(struct settings_set **place, struct settings_set *settings) {
    struct settings_set *before = *place;
    *place = settings;
    settings_release(before);
}

void use_settings(struct connection *connection, struct settings_set *settings) {
    replace(&connection->settings, settings);
    connection->state.settings = settings->list;
    connection->state.search_path = settings->search_path;
}

void report_settings(struct connection *connection) {
    if (connection->reported == connection->settings)
        return;
    EACH (setting, connection->settings->list) {
        if (!setting_is_reported(setting->name) ||
            (connection->reported &&
             text_equal(postgres_setting_named(connection->reported->list, setting->name)->value, setting->value)))
            continue;
        size_t start = wire_begin(&connection->wire, 'S');
        put_string(&connection->wire.out, setting->name);
        put_string(&connection->wire.out, setting->value);
        wire_end(&connection->wire, start);
    }
    replace(&connection->reported, settings_retain(connection->settings));
}

static void keep_savepoints(struct connection *connection, size_t count) {
    while (connection->savepoints.len > count) {
        struct savepoint *last = &connection->savepoints.at[--connection->savepoints.len];
        free(last->name);
        settings_release(last->settings);
        settings_release(last->at_commit);
    }
}

void end_transaction(struct connection *connection, bool is_committed) {
    struct settings_set *lasting = is_committed ? connection->at_commit : connection->at_rollback;
    use_settings(connection, settings_retain(lasting));
    replace(is_committed ? &connection->at_rollback : &connection->at_commit, settings_retain(lasting));
    keep_savepoints(connection, 0);
    if (!is_committed)
        portals_close_from(connection, connection->portals_before_transaction);
    portals_close_unheld(connection);
    connection->portals_before_transaction = connection->portals_made;
    connection->transaction = TRANSACTION_NONE;
}

bool may_run(struct connection *connection, const struct prepared *prepared) {
    enum client_command_kind kind = prepared->command.kind;
    return connection->transaction != TRANSACTION_FAILED || prepared->is_empty || kind == COMMAND_COMMIT ||
           kind == COMMAND_ROLLBACK || kind == COMMAND_ROLLBACK_TO ||
           refuse(connection, "25P02",
                  "current transaction is aborted, commands ignored until end of transaction block");
}

static void reset_settings(struct connection *connection) {
    use_settings(connection, settings_retain(connection->at_reset));
    replace(&connection->at_commit, settings_retain(connection->at_reset));
}

static bool change_setting(struct connection *connection, const struct client_command *command) {
    const struct postgres_setting *first = postgres_setting_named(connection->at_reset->list, command->name);
    const char *fallback = first ? first->value : "", *value = command->value ? command->value : fallback;
    struct verdict verdict;
    struct settings_set *changed = settings_change(connection->settings, command->name, value, &verdict);
    if (!changed)
        return refuse(connection, verdict.state, "%s", verdict.message);
    if (verdict.state)
        warn(connection, verdict.state, "%s", verdict.message);
    use_settings(connection, changed);
    if (!command->is_local && (changed = settings_change(connection->at_commit, command->name, value, &verdict)))
        replace(&connection->at_commit, changed);
    return true;
}

static const char *value_of(struct setting_argument argument, parameter_list parameters) {
    EACH (parameter, parameters)
        if (text_equal(parameter->name, argument.parameter))
            return parameter->value;
    return argument.value;
}

bool obey_setting_calls(struct connection *connection, const struct portal *portal) {
    EACH (call, portal->prepared->command.setting_calls) {
        const char *is_local = value_of(call->is_local, portal->parameters);
        struct client_command command = {.name = value_of(call->name, portal->parameters),
                                         .value = value_of(call->value, portal->parameters),
                                         .is_local = is_local && name_listed(is_local, "true t on yes 1")};
        if (!command.name)
            return refuse(connection, "22004", "set_config() needs a setting's name");
        if (!change_setting(connection, &command))
            return false;
    }
    return true;
}

struct answer *show_setting(struct connection *connection, const char *name) {
    const struct postgres_setting *wanted = name ? postgres_setting_named(connection->settings->list, name) : NULL;
    if (name && !wanted) {
        refuse(connection, "42704", "unrecognized configuration parameter \"%s\"", name);
        return NULL;
    }
    struct arena *arena = arena_new();
    struct column one = {.name = wanted ? wanted->name : NULL, .type = "VARCHAR"},
                  all[] = {{"name", "VARCHAR"}, {"setting", "VARCHAR"}, {"description", "VARCHAR"}};
    grid rows = {0};
    EACH (setting, connection->settings->list) {
        const char **row = NEW_ARRAY(arena, const char *, COUNT_OF(all));
        row[0] = wanted ? setting->value : setting->name;
        row[1] = setting->value;
        row[2] = "";
        if (!wanted || setting == wanted)
            PUSH(arena, rows, row);
    }
    struct answer *answer =
        answer_of_rows(wanted ? (columns){.at = &one, .len = 1} : (columns){.at = all, .len = COUNT_OF(all)}, rows);
    arena_free(arena);
    return answer;
}

static bool begin(struct connection *connection, const struct client_command *command) {
    if (connection->transaction != TRANSACTION_NONE)
        warn(connection, "25001", "there is already a transaction in progress");
    connection->transaction = TRANSACTION_OPEN;
    return !command->value ||
           change_setting(connection, &(struct client_command){
                                          .name = "transaction_isolation", .value = command->value, .is_local = true});
}

static void end(struct connection *connection, const struct client_command *command) {
    bool was_open = connection->transaction != TRANSACTION_NONE;
    if (!was_open)
        warn(connection, "25P01", "there is no transaction in progress");
    end_transaction(connection, command->kind == COMMAND_COMMIT && connection->transaction != TRANSACTION_FAILED);
    if (command->chains && was_open)
        connection->transaction = TRANSACTION_OPEN;
}

static bool use_savepoint(struct connection *connection, const struct client_command *command) {
    size_t count = connection->savepoints.len;
    if (connection->transaction == TRANSACTION_NONE)
        return refuse(connection, "25P01", "savepoints can only be used in transaction blocks");
    if (command->kind == COMMAND_SAVEPOINT) {
        if (count == MOST_SAVEPOINTS || strlen(command->name) > UINT8_MAX)
            return refuse(connection, "54000", "a transaction holds up to %d savepoints, with names of %d bytes",
                          MOST_SAVEPOINTS, UINT8_MAX);
        PUSH(connection->arena, connection->savepoints,
             (struct savepoint){.name = heap_copy(command->name),
                                .settings = settings_retain(connection->settings),
                                .at_commit = settings_retain(connection->at_commit),
                                .portals_made = connection->portals_made});
        return true;
    }
    while (count && !text_equal(connection->savepoints.at[count - 1].name, command->name))
        count--;
    if (!count)
        return refuse(connection, "3B001", "savepoint \"%s\" does not exist", command->name);
    const struct savepoint *found = &connection->savepoints.at[count - 1];
    if (command->kind == COMMAND_ROLLBACK_TO) {
        use_settings(connection, settings_retain(found->settings));
        replace(&connection->at_commit, settings_retain(found->at_commit));
        portals_close_from(connection, found->portals_made);
    }
    keep_savepoints(connection, count - (command->kind == COMMAND_RELEASE));
    connection->transaction = TRANSACTION_OPEN;
    return true;
}

static bool discard(struct connection *connection) {
    if (connection->transaction != TRANSACTION_NONE)
        return refuse(connection, "25001", "DISCARD ALL cannot run inside a transaction block");
    portals_close_from(connection, 0);
    statements_close_all(connection);
    reset_settings(connection);
    return true;
}

static bool obey(struct connection *connection, const struct client_command *command) {
    switch (command->kind) {
    case COMMAND_BEGIN:
        return begin(connection, command);
    case COMMAND_COMMIT:
    case COMMAND_ROLLBACK:
        end(connection, command);
        return true;
    case COMMAND_SAVEPOINT:
    case COMMAND_RELEASE:
    case COMMAND_ROLLBACK_TO:
        return use_savepoint(connection, command);
    case COMMAND_SET:
        if (!command->name)
            reset_settings(connection);
        return !command->name || change_setting(connection, command);
    case COMMAND_DISCARD:
        return discard(connection);
    case COMMAND_DEALLOCATE:
        if (!command->name)
            statements_close_all(connection);
        return !command->name || statement_close(connection, command->name) ||
               refuse(connection, "26000", "prepared statement \"%s\" does not exist", command->name);
    case COMMAND_CLOSE:
        if (!command->name)
            portals_close_from(connection, 0);
        else if (portal_find(connection, command->name))
            portal_close(connection, command->name);
        else
            return false;
        return true;
    default:
        return true;
    }
}

bool run_session_command(struct connection *connection, const struct client_command *command) {
    const char *tag =
        command->kind == COMMAND_COMMIT && connection->transaction == TRANSACTION_FAILED ? "ROLLBACK" : command->tag;
    if (command->kind == COMMAND_DEALLOCATE && !command->name) /* drivers empty their caches by this */
        tag = "DEALLOCATE ALL";
    if (!obey(connection, command))
        return false;
    send_complete(connection, tag, -1);
    return true;
}
