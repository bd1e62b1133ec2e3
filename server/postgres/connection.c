/* The loop over a client's messages. */
#include "server/postgres/connection.h"

#include "base/clock.h"
#include "base/text.h"

#include <unistd.h>

enum { MESSAGE_LIMIT = SQL_SIZE_LIMIT + (1 << 16) };

struct connection *connection_new(const struct doorway *doorway, int socket) {
    struct arena *arena = arena_new();
    struct connection *connection = NEW(arena, struct connection);
    *connection = (struct connection){
        .client = {.door = DOOR_POSTGRES, .socket = socket, .deadline = clock_seconds() + LOGIN_SECONDS},
        .doorway = doorway,
        .arena = arena,
        .transaction = TRANSACTION_NONE};
    wire_open(&connection->wire, socket);
    return connection;
}

void connection_free(struct connection *connection) {
    if (connection->session) {
        end_transaction(connection, false);
        portals_close_from(connection, 0);
        statements_close_all(connection);
    }
    struct settings_set *sets[] = {connection->settings, connection->at_commit, connection->at_rollback,
                                   connection->at_reset, connection->reported};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        settings_release(sets[i]);
    map_free(&connection->portals);
    map_free(&connection->statements);
    wire_close(&connection->wire);
    clients_remove(connection->doorway->clients, &connection->client);
    close(connection->wire.socket);
    arena_free(connection->arena);
}

void send_ready(struct connection *connection) {
    report_settings(connection);
    size_t start = wire_begin(&connection->wire, 'Z');
    buf_byte(&connection->wire.out, (char)connection->transaction);
    wire_end(&connection->wire, start);
    wire_flush(&connection->wire);
}

static void note_failure(struct connection *connection) {
    if (connection->transaction == TRANSACTION_NONE)
        end_transaction(connection, false);
    else
        connection->transaction = TRANSACTION_FAILED;
}

static void finish_batch(struct connection *connection) {
    if (connection->transaction == TRANSACTION_NONE)
        end_transaction(connection, true);
    connection->skips_to_sync = false;
    send_ready(connection);
}

static bool run_simple(struct connection *connection, const char *text, struct arena *arena,
                       struct client_command command) {
    const struct prepared *prepared = prepared_new(connection, arena, text, command);
    struct portal *portal = portal_new(prepared, "");
    portal->is_read_whole = true;
    return portal_keep(connection, portal) && portal_describe(connection, portal, false) &&
           portal_execute(connection, portal, 0);
}

/* A cursor that it declares keeps the arena. */
static bool on_query(struct connection *connection, struct arena *arena, const char *sent) {
    const char *text = arena_text(arena, sent);
    struct client_commands *commands = client_commands_read(arena, text);
    struct client_command command;
    bool ok = true, is_empty = true;
    statement_close(connection, "");
    for (; ok && !connection->wire.is_broken && client_commands_next(commands, &command); is_empty = false) {
        struct arena *own = arena_new();
        arena_keep(own, arena);
        ok = run_simple(connection, text, own, command);
        arena_free(own);
    }
    if (is_empty)
        wire_send(&connection->wire, 'I');
    portal_close(connection, "");
    return ok;
}

static bool on_close(struct connection *connection, const struct message *message) {
    if (message->statement)
        statement_close(connection, message->statement);
    else
        portal_close(connection, message->portal);
    wire_send(&connection->wire, '3');
    return true;
}

/* Its query runs now. If the next message asks for all its rows, the first can follow the description at once. */
static bool on_describe_portal(struct connection *connection, struct arena *arena, const char *name) {
    struct portal *portal = portal_find(connection, name);
    struct message next;
    struct cell body;
    char type;
    if (!portal)
        return false;
    portal->is_read_whole = wire_peek(&connection->wire, &type, &body) && type == 'E' &&
                            message_read(arena, type, body, &next) && text_equal(next.portal, name) && !next.most_rows;
    return portal_describe(connection, portal, true);
}

static bool obey(struct connection *connection, struct arena *arena, const struct message *message) {
    struct portal *portal;
    if (message->sql && message->sql[utf8_valid_length(message->sql, strlen(message->sql))])
        return refuse(connection, "22021", "the SQL is not UTF-8 text, which is the only client_encoding");
    switch (message->type) {
    case 'Q':
        return on_query(connection, arena, message->sql);
    case 'P':
        return on_parse(connection, message);
    case 'B':
        return on_bind(connection, message);
    case 'D':
        return message->statement ? on_describe_statement(connection, message->statement)
                                  : on_describe_portal(connection, arena, message->portal);
    case 'E':
        return (portal = portal_find(connection, message->portal)) &&
               portal_execute(connection, portal, message->most_rows);
    case 'C':
        return on_close(connection, message);
    case 'F':
        return refuse(connection, "0A000", "the protocol's function calls are not supported");
    case 'H':
        wire_flush(&connection->wire);
        return true;
    default:
        return true;
    }
}

/* Between two batches it is not busy, even in a transaction: the server may then stop without waiting for it. */
static bool begin_batch(struct connection *connection) {
    struct client *client = &connection->client;
    client->cancel.requested = false;
    client->is_busy = true;
    if (clients_are_draining(connection->doorway->clients))
        return refuse_for_good(connection, "57P01", "terminating connection, since the server is stopping");
    return login_still_holds(connection);
}

/* False when the connection is over. */
static bool take(struct connection *connection, char type, struct cell body) {
    struct arena *arena = arena_new();
    struct message message;
    bool goes_on = message_read(arena, type, body, &message) ||
                   refuse_for_good(connection, "08P01", "invalid message of type 0x%02x", (unsigned char)type);
    goes_on = goes_on && type != 'X' && (connection->client.is_busy || begin_batch(connection));
    bool ends_batch = type == 'S' || (!connection->skips_to_sync && (type == 'Q' || type == 'F'));
    if (goes_on && !connection->skips_to_sync && !obey(connection, arena, &message)) {
        note_failure(connection);
        connection->skips_to_sync = true;
    }
    if (goes_on && ends_batch)
        finish_batch(connection);
    /* A client that never sends Sync is idle too, once it has had its answers. */
    if (ends_batch || type == 'H')
        connection->client.is_busy = false;
    arena_free(arena);
    return goes_on && !connection->wire.is_broken;
}

static void say_why_it_ends(struct connection *connection, enum arrival arrival, bool was_in_a_message) {
    const struct doorway *doorway = connection->doorway;
    if (arrival == ARRIVAL_TOO_LONG)
        refuse_for_good(connection, "54000", "the message is longer than the limit of %d MB", SQL_SIZE_LIMIT >> 20);
    else if (clients_are_draining(doorway->clients))
        refuse_for_good(connection, "57P01", "terminating connection, since the server is stopping");
    else if (clock_seconds() > connection->client.deadline && was_in_a_message)
        refuse_for_good(connection, "08P01", "the message did not arrive within the limit of %.0f seconds",
                        MESSAGE_SECONDS);
    else if (clock_seconds() > connection->client.deadline)
        refuse_for_good(connection, "57P05", "terminating connection, idle for the limit of idle_seconds=%.0f",
                        doorway->idle_seconds);
}

bool connection_serve(struct connection *connection) {
    struct client *client = &connection->client;
    if (!connection->session) {
        if (!log_in(connection))
            return false;
        client->deadline = clock_seconds() + connection->doorway->idle_seconds;
    }
    for (bool is_in_a_message = false;;) {
        struct cell body;
        char type;
        enum arrival arrival = wire_receive(&connection->wire, MESSAGE_LIMIT, &type, &body);
        if (arrival == ARRIVAL_NONE)
            return true;
        if (arrival == ARRIVAL_PART && !is_in_a_message)
            client->deadline = clock_seconds() + MESSAGE_SECONDS;
        if (arrival != ARRIVED && arrival != ARRIVAL_PART) {
            say_why_it_ends(connection, arrival, is_in_a_message);
            return false;
        }
        if ((is_in_a_message = arrival == ARRIVAL_PART))
            continue;
        client->deadline = 0;
        if (!take(connection, type, body))
            return false;
        client->deadline = clock_seconds() + connection->doorway->idle_seconds;
    }
}
