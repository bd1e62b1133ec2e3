/* Portals and cursors. A query runs when its portal is first described or executed, and its rows are then kept. */
#include "server/postgres/connection.h"

#include "base/clock.h"

enum { MOST_PORTALS = 100 };

static void free_rows(void *context) {
    struct portal *portal = context;
    answer_rows_close(portal->rows);
    answer_free(portal->answer);
}

struct portal *portal_new(const struct prepared *prepared, const char *name) {
    struct arena *arena = arena_new();
    struct portal *portal = NEW(arena, struct portal);
    *portal = (struct portal){.arena = arena, .name = arena_text(arena, name), .prepared = prepared};
    arena_keep(arena, prepared->arena);
    arena_defer(arena, free_rows, portal);
    return portal;
}

bool portal_keep(struct connection *connection, struct portal *portal) {
    portal->serial = connection->portals_made++;
    if (!*portal->name)
        portal_close(connection, "");
    if (map_get(&connection->portals, portal->name))
        refuse(connection, "42P03", "cursor \"%s\" already exists", portal->name);
    else if (*portal->name && connection->portals.len >= MOST_PORTALS)
        refuse(connection, "54000", "a connection holds up to %d cursors and portals", MOST_PORTALS);
    else
        map_put(&connection->portals, portal->name, portal);
    bool is_kept = map_get(&connection->portals, portal->name) == portal;
    if (!is_kept)
        arena_free(portal->arena);
    return is_kept;
}

struct portal *portal_find(struct connection *connection, const char *name) {
    struct portal *portal = map_get(&connection->portals, name);
    if (!portal)
        refuse(connection, "34000", "cursor or portal \"%s\" does not exist", name);
    return portal;
}

static void drop(struct connection *connection, struct portal *portal) {
    map_remove(&connection->portals, portal->name);
    arena_free(portal->arena);
}

/* Removing one moves the others, so the search begins again. */
static void drop_from(struct connection *connection, uint64_t serial, bool keeps_held) {
    struct portal *portal;
    for (size_t cursor = 0; connection->portals.len && (portal = map_next(&connection->portals, &cursor));) {
        if (portal->serial >= serial && !(keeps_held && portal->is_cursor && portal->prepared->command.is_held)) {
            drop(connection, portal);
            cursor = 0;
        }
    }
}

void portal_close(struct connection *connection, const char *name) {
    struct portal *portal = map_get(&connection->portals, name);
    if (portal)
        drop(connection, portal);
}

void portals_close_from(struct connection *connection, uint64_t serial) {
    drop_from(connection, serial, false);
}

void portals_close_unheld(struct connection *connection) {
    drop_from(connection, 0, true);
}

struct execution execution_for(struct connection *connection, parameter_list parameters) {
    double timeout = connection->settings->timeout_seconds;
    connection->client.cancel.deadline = timeout > 0 ? clock_seconds() + timeout : 0;
    return (struct execution){.parameters = parameters, .cancel = &connection->client.cancel};
}

static bool move_to(struct connection *connection, struct portal *cursor, size_t position) {
    struct row row;
    struct error err;
    if (!cursor->rows || cursor->is_stuck || position < cursor->position) {
        answer_rows_close(cursor->rows);
        cursor->rows = answer_rows_open(cursor->answer);
        cursor->position = 0;
        cursor->is_stuck = false;
    }
    for (; cursor->position < position; cursor->position++)
        if (cursor->position < answer_header(cursor->answer)->rows && !answer_rows_next(cursor->rows, &row, &err))
            return refuse_error(connection, &err, NULL);
    return true;
}

struct running {
    struct connection *connection;
    struct portal *portal;
    bool owes_description;
};

static void send_owed_description(struct running *running, columns list) {
    if (running->owes_description)
        send_description(running->connection, list, running->portal->result_formats, true);
    running->portal->is_described |= running->owes_description;
    running->owes_description = false;
}

static void take_early(void *context, const struct row_header *header, struct result_reader *rows) {
    struct running *running = context;
    running->portal->rows = rows;
    send_owed_description(running, header->columns);
    send_early_rows(running->connection, running->portal, header);
}

static struct answer *run(struct running *running) {
    struct portal *portal = running->portal;
    const struct prepared *prepared = portal->prepared;
    if (!prepared->statement)
        return show_setting(running->connection, prepared->command.name);
    struct execution execution = execution_for(running->connection, portal->parameters);
    if (portal->is_read_whole && prepared->command.kind == COMMAND_QUERY)
        execution.early = (struct early_reader){.context = running, .offer = take_early};
    return statement_execute(prepared->statement, execution);
}

static bool take_answer(struct connection *connection, struct portal *portal, struct answer *answer) {
    const struct prepared *prepared = portal->prepared;
    if (answer && answer_failure(answer)) {
        refuse_error(connection, answer_failure(answer), prepared);
        answer_rows_close(portal->rows);
        portal->rows = NULL;
        portal->position = portal->sent_early = 0;
        answer_free(answer);
        if (prepared == map_get(&connection->statements, "") && prepared->is_inferred) /* its tables may have changed */
            statement_close(connection, "");
        return false;
    }
    if (answer && answer_facts(answer).is_truncated)
        warn(connection, "01000",
             "only the first %zu rows are given, by the project's default_limit; add a LIMIT for more",
             answer_header(answer)->rows);
    portal->answer = answer;
    return answer && (!portal->is_stuck || move_to(connection, portal, portal->position));
}

static bool find_answer(struct connection *connection, struct portal *portal) {
    return portal->answer ||
           take_answer(connection, portal, run(&(struct running){.connection = connection, .portal = portal}));
}

static enum client_command_kind kind_of(const struct portal *portal) {
    return portal->is_cursor ? COMMAND_QUERY : portal->prepared->command.kind;
}

bool portal_describe(struct connection *connection, struct portal *portal, bool tells_no_data) {
    enum client_command_kind kind = kind_of(portal);
    struct portal *source =
        kind == COMMAND_FETCH ? map_get(&connection->portals, portal->prepared->command.name) : portal;
    if (!may_run(connection, portal->prepared))
        return false;
    if (!source || (kind_of(source) != COMMAND_QUERY && kind_of(source) != COMMAND_SHOW)) {
        if (tells_no_data)
            wire_send(&connection->wire, 'n');
        return true;
    }
    struct running running = {.connection = connection, .portal = portal, .owes_description = true};
    if (source == portal && !portal->answer && !take_answer(connection, portal, run(&running)))
        return false;
    if (!find_answer(connection, source))
        return false;
    send_owed_description(&running, answer_header(source->answer)->columns);
    return true;
}

static bool give_rows(struct connection *connection, struct portal *portal, size_t most_rows) {
    const struct client_command *command = &portal->prepared->command;
    size_t count;
    portal->is_read_whole = !most_rows;
    if (!find_answer(connection, portal) ||
        !send_rows(connection, portal, portal, most_rows ? most_rows : SIZE_MAX, &count))
        return false;
    count += portal->sent_early;
    portal->sent_early = 0;
    if (most_rows && count == most_rows)
        wire_send(&connection->wire, 's');
    else if (count && !obey_setting_calls(connection, portal))
        return false;
    else
        send_complete(connection, portal->is_cursor ? "SELECT" : command->tag,
                      command->kind == COMMAND_SHOW ? -1 : (ptrdiff_t)count);
    return true;
}

static bool declare(struct connection *connection, struct portal *portal) {
    const struct client_command *command = &portal->prepared->command;
    if (!command->is_held && connection->transaction == TRANSACTION_NONE)
        return refuse(connection, "25P01", "DECLARE CURSOR can only be used in transaction blocks");
    struct portal *cursor = portal_new(portal->prepared, command->name);
    cursor->is_cursor = true;
    cursor->parameters = portal->parameters;
    if (find_answer(connection, cursor))
        return portal_keep(connection, cursor);
    arena_free(cursor->arena);
    return false;
}

static bool fetch(struct connection *connection, const struct portal *asker, size_t *count) {
    const struct client_command *command = &asker->prepared->command;
    struct portal *cursor = portal_find(connection, command->name);
    if (cursor && kind_of(cursor) != COMMAND_QUERY)
        return refuse(connection, "55000", "portal \"%s\" has no rows", cursor->name);
    if (!cursor || !find_answer(connection, cursor))
        return false;
    bool sends = command->kind == COMMAND_FETCH, passes_rows = command->move == MOVE_BY_ROWS && command->count;
    if (sends && passes_rows && command->count > 0)
        return send_rows(connection, cursor, asker, (size_t)command->count, count);
    if (sends && passes_rows && command->count < -1)
        return refuse(connection, "0A000", "FETCH BACKWARD takes one row at a time");
    int64_t rows = (int64_t)answer_header(cursor->answer)->rows, from = (int64_t)cursor->position,
            target = from + command->count;
    if (command->move == MOVE_ABSOLUTE)
        target = command->count < 0 ? rows + 1 + command->count : command->count;
    target = MIN(MAX(target, 0), rows + 1);
    bool is_on_a_row = target >= 1 && target <= rows;
    *count = passes_rows ? (size_t)MAX(llabs(target - from) - !is_on_a_row, 0) : is_on_a_row;
    if (!sends || !is_on_a_row)
        return move_to(connection, cursor, (size_t)target);
    return move_to(connection, cursor, (size_t)target - 1) && send_rows(connection, cursor, asker, 1, count);
}

static bool run_once(struct connection *connection, struct portal *portal) {
    const struct client_command *command = &portal->prepared->command;
    size_t count = 0;
    bool ok;
    if (portal->has_run)
        return refuse(connection, "55000", "portal \"%s\" cannot be run again", portal->name);
    portal->has_run = true;
    switch (command->kind) {
    case COMMAND_REFUSED:
        return refuse_error(connection, command->refusal, portal->prepared);
    case COMMAND_DECLARE:
        ok = declare(connection, portal);
        break;
    case COMMAND_FETCH:
    case COMMAND_MOVE:
        ok = fetch(connection, portal, &count);
        break;
    case COMMAND_COPY:
        ok = find_answer(connection, portal) && send_copy(connection, portal, &count);
        break;
    default:
        return run_session_command(connection, command);
    }
    if (ok)
        send_complete(connection, command->tag, command->kind == COMMAND_DECLARE ? -1 : (ptrdiff_t)count);
    return ok;
}

bool portal_execute(struct connection *connection, struct portal *portal, size_t most_rows) {
    if (portal->prepared->is_empty) {
        wire_send(&connection->wire, 'I');
        return true;
    }
    struct arena *own = portal->arena;
    arena_retain(own); /* a command may close its own portal */
    bool gives_rows = kind_of(portal) == COMMAND_QUERY || kind_of(portal) == COMMAND_SHOW,
         ok = may_run(connection, portal->prepared) &&
              (gives_rows ? give_rows(connection, portal, most_rows) : run_once(connection, portal));
    arena_free(own);
    return ok;
}
