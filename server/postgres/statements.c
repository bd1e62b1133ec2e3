/* Prepared statements: Parse, Describe and Bind. */
#include "server/postgres/connection.h"

#include "base/number.h"
#include "base/text.h"

enum { MOST_STATEMENTS = 10000, MOST_STATEMENT_BYTES = 64 << 20 };

struct prepared *prepared_new(struct connection *connection, struct arena *arena, const char *text,
                              struct client_command command) {
    struct prepared *prepared = NEW(arena, struct prepared);
    *prepared = (struct prepared){.arena = arena, .name = "", .text = text, .command = command};
    if (command.sql)
        prepared->statement = statement_prepare(
            connection->session, arena,
            (struct statement_text){.sql = command.sql, .size = strlen(command.sql), .postgres = &connection->state});
    return prepared;
}

bool statement_close(struct connection *connection, const char *name) {
    struct prepared *prepared = map_get(&connection->statements, name);
    if (!prepared)
        return false;
    map_remove(&connection->statements, name);
    connection->statement_bytes -= prepared->bytes;
    arena_free(prepared->arena);
    return true;
}

void statements_close_all(struct connection *connection) {
    struct prepared *prepared;
    for (size_t cursor = 0; (prepared = map_next(&connection->statements, &cursor));)
        arena_free(prepared->arena);
    map_free(&connection->statements);
    connection->statement_bytes = 0;
}

/* Of $1 and so on; 0 for any other name. */
static size_t number_of(const char *name) {
    int128 number;
    return *name != '0' && number_parse(name, strlen(name), 0, &number) && number > 0 && number <= UINT16_MAX
               ? (size_t)number
               : 0;
}

static void make_slots(struct prepared *prepared, const struct message *message) {
    strings names = prepared->statement ? statement_parameters(prepared->statement) : (strings){0};
    prepared->slot_count = message->parameter_oids.len;
    EACH (name, names)
        prepared->slot_count = MAX(prepared->slot_count, number_of(*name));
    prepared->slots = NEW_ARRAY(prepared->arena, struct slot, prepared->slot_count);
    for (size_t i = 0; i < message->parameter_oids.len; i++)
        prepared->slots[i] = (struct slot){.given_oid = message->parameter_oids.at[i],
                                           .column = postgres_column_of(message->parameter_oids.at[i])};
    EACH (name, names)
        if (number_of(*name))
            prepared->slots[number_of(*name) - 1].name = *name;
}

/* For each parameter whose type is known. */
static parameter_list stand_ins(struct arena *arena, const struct prepared *prepared) {
    parameter_list list = {0};
    for (const struct slot *slot = prepared->slots; slot < prepared->slots + prepared->slot_count; slot++) {
        if (!slot->name || !slot->column.type)
            continue;
        PUSH(arena, list, value_stand_in(slot->column));
        list.at[list.len - 1].name = slot->name;
    }
    return list;
}

/* A mistake in the SQL is left for what comes next to report. */
static void infer(struct connection *connection, struct prepared *prepared) {
    bool lacks_one = false;
    for (size_t i = 0; i < prepared->slot_count; i++)
        lacks_one |= prepared->slots[i].name && !prepared->slots[i].column.type;
    if (prepared->is_inferred || !lacks_one)
        return;
    struct arena *arena = arena_new();
    columns types;
    prepared->is_inferred = statement_infer(prepared->statement, execution_for(connection, stand_ins(arena, prepared)),
                                            arena, &types, &(struct error){0});
    EACH (type, types) {
        size_t number = number_of(type->name);
        if (number && number <= prepared->slot_count && !prepared->slots[number - 1].column.type)
            prepared->slots[number - 1].column = postgres_column_for(type->type);
    }
    arena_free(arena);
}

static bool describe(struct connection *connection, const struct prepared *prepared, struct arena *arena,
                     columns *described, struct error *err) {
    return statement_describe(prepared->statement, execution_for(connection, stand_ins(arena, prepared)), arena,
                              described, err);
}

/* A client may expect Parse to tell of a mistake. Those that the values could mend wait for them. */
static bool check_named(struct connection *connection, struct prepared *prepared) {
    struct arena *arena = arena_new();
    struct error err;
    bool ok = describe(connection, prepared, arena, &(columns){0}, &err) ||
              (prepared->slot_count && err.code == EINVAL && err.cause != CAUSE_SYNTAX &&
               err.cause != CAUSE_UNKNOWN_TABLE && err.cause != CAUSE_UNKNOWN_COLUMN);
    arena_free(arena);
    return ok || refuse_error(connection, &err, prepared);
}

static bool check_new(struct connection *connection, struct prepared *prepared, bool has_more) {
    if (has_more)
        return refuse(connection, "42601", "cannot insert multiple commands into a prepared statement");
    if (map_get(&connection->statements, prepared->name))
        return refuse(connection, "42P05", "prepared statement \"%s\" already exists", prepared->name);
    if (*prepared->name && (connection->statements.len >= MOST_STATEMENTS ||
                            connection->statement_bytes + prepared->bytes > MOST_STATEMENT_BYTES))
        return refuse(connection, "54000", "a connection holds up to %d prepared statements, in %d MB", MOST_STATEMENTS,
                      MOST_STATEMENT_BYTES >> 20);
    if (!may_run(connection, prepared))
        return false;
    if (prepared->command.kind == COMMAND_REFUSED)
        return refuse_error(connection, prepared->command.refusal, prepared);
    return !*prepared->name || !prepared->statement || check_named(connection, prepared);
}

/* Many drivers send the same text for each execution. What was inferred of it then still holds. */
static bool is_sent_again(const struct prepared *prepared, const struct message *message) {
    bool is = prepared && !*message->statement && !prepared->described.len &&
              text_equal(prepared->text, message->sql) && message->parameter_oids.len <= prepared->slot_count;
    for (size_t i = 0; is && i < prepared->slot_count; i++)
        is = i < message->parameter_oids.len ? prepared->slots[i].given_oid == message->parameter_oids.at[i]
                                             : prepared->slots[i].name && !prepared->slots[i].given_oid;
    return is;
}

bool on_parse(struct connection *connection, const struct message *message) {
    if (is_sent_again(map_get(&connection->statements, ""), message) && connection->transaction != TRANSACTION_FAILED) {
        wire_send(&connection->wire, '1');
        return true;
    }
    if (!*message->statement)
        statement_close(connection, "");
    struct arena *arena = arena_new();
    const char *text = arena_text(arena, message->sql);
    struct client_commands *commands = client_commands_read(arena, text);
    struct client_command command = {.kind = COMMAND_IDLE};
    bool is_empty = !client_commands_next(commands, &command);
    struct prepared *prepared = prepared_new(connection, arena, text, command);
    prepared->is_empty = is_empty;
    prepared->name = arena_text(arena, message->statement);
    make_slots(prepared, message);
    prepared->bytes = arena_size(arena);
    if (!check_new(connection, prepared, client_commands_next(commands, &(struct client_command){0}))) {
        arena_free(arena);
        return false;
    }
    map_put(&connection->statements, prepared->name, prepared);
    connection->statement_bytes += prepared->bytes;
    wire_send(&connection->wire, '1');
    return true;
}

static struct prepared *find(struct connection *connection, const char *name) {
    struct prepared *prepared = map_get(&connection->statements, name);
    if (!prepared)
        refuse(connection, "26000", "prepared statement \"%s\" does not exist", name);
    return prepared && may_run(connection, prepared) ? prepared : NULL;
}

static void send_parameter_types(struct connection *connection, const struct prepared *prepared) {
    struct wire *wire = &connection->wire;
    size_t start = wire_begin(wire, 't');
    put_integer(&wire->out, (int64_t)prepared->slot_count, 2);
    for (const struct slot *slot = prepared->slots; slot < prepared->slots + prepared->slot_count; slot++)
        put_integer(
            &wire->out,
            slot->given_oid && slot->given_oid != OID_UNKNOWN ? slot->given_oid : postgres_column_oid(slot->column), 4);
    wire_end(wire, start);
}

/* The columns of a PIVOT are known only by running it. */
static bool describe_query(struct connection *connection, struct prepared *prepared, struct arena *arena,
                           columns *described) {
    struct error err;
    if (!describe(connection, prepared, arena, described, &err))
        return refuse_error(connection, &err, prepared);
    if (described->len)
        return true;
    struct answer *answer =
        statement_execute(prepared->statement, execution_for(connection, stand_ins(arena, prepared)));
    bool ok = !answer_failure(answer) || refuse_error(connection, answer_failure(answer), prepared);
    *described = columns_copy(arena, answer_header(answer)->columns);
    answer_free(answer);
    return ok;
}

bool on_describe_statement(struct connection *connection, const char *name) {
    struct prepared *prepared = find(connection, name);
    if (!prepared)
        return false;
    infer(connection, prepared);
    for (size_t i = 0; i < prepared->slot_count; i++)
        if (!prepared->slots[i].column.type)
            prepared->slots[i].column = postgres_column_of(OID_TEXT);
    if (prepared->is_empty || prepared->command.kind != COMMAND_QUERY) {
        struct portal *portal = portal_new(prepared, "");
        send_parameter_types(connection, prepared);
        bool ok = portal_describe(connection, portal, true);
        arena_free(portal->arena);
        return ok;
    }
    struct arena *arena = arena_new();
    columns described;
    bool ok = describe_query(connection, prepared, arena, &described);
    if (ok) {
        if (!columns_equal(described, prepared->described))
            prepared->described = columns_copy(prepared->arena, described);
        send_parameter_types(connection, prepared);
        send_description(connection, described, (formats){0}, !prepared->slot_count);
    }
    arena_free(arena);
    return ok;
}

/* Other text reads the same as a quoted literal, whatever its type. */
static bool needs_its_type(struct cell value, bool is_binary) {
    return value.text && value.length && (is_binary || strchr("0123456789+-.{\\ \t\r\n", *value.text));
}

static bool bind_values(struct connection *connection, struct prepared *prepared, const struct message *message,
                        struct portal *portal) {
    for (size_t i = 0; i < prepared->slot_count; i++) {
        const struct slot *slot = &prepared->slots[i];
        bool is_binary = is_binary_at(message->value_formats, i);
        struct parameter parameter;
        if (!slot->name)
            continue;
        if (is_binary && slot->given_oid && slot->given_oid != OID_UNKNOWN && !postgres_column_of(slot->given_oid).type)
            return refuse(connection, "0A000", "$%s has the type %u, which is not supported in binary", slot->name,
                          slot->given_oid);
        if (!slot->column.type && needs_its_type(message->values.at[i], is_binary))
            infer(connection, prepared);
        if (!value_decode(portal->arena, slot->column, is_binary, message->values.at[i], &parameter))
            return refuse(connection, is_binary ? "22P03" : "22P02", "the value of $%s is not of the type %s%s",
                          slot->name, slot->column.type ? slot->column.type->sql_name : "text",
                          slot->column.is_array ? "[]" : "");
        parameter.name = slot->name;
        PUSH(portal->arena, portal->parameters, parameter);
    }
    return true;
}

bool on_bind(struct connection *connection, const struct message *message) {
    struct prepared *prepared = find(connection, message->statement);
    if (!prepared)
        return false;
    if (message->values.len != prepared->slot_count)
        return refuse(connection, "08P01",
                      "bind message supplies %zu parameters, but prepared statement \"%s\" requires %zu",
                      message->values.len, prepared->name, prepared->slot_count);
    struct portal *portal = portal_new(prepared, message->portal);
    EACH (is_binary, message->result_formats)
        PUSH(portal->arena, portal->result_formats, *is_binary);
    if (!bind_values(connection, prepared, message, portal)) {
        arena_free(portal->arena);
        return false;
    }
    if (!portal_keep(connection, portal))
        return false;
    wire_send(&connection->wire, '2');
    return true;
}
