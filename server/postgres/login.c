/* From the first byte to a session: TLS, a request to cancel, or the startup message and SCRAM. */
#include "server/postgres/connection.h"

#include "base/clock.h"
#include "base/text.h"
#include "server/door/listen.h"

#define MECHANISM "SCRAM-SHA-256"
#define BOUND_MECHANISM MECHANISM "-PLUS"
enum { LOGIN_MESSAGE_LIMIT = 10000, NONCE_SIZE = 18 };
enum { AUTHENTICATION_OK = 0, AUTHENTICATION_SASL = 10, AUTHENTICATION_CONTINUE = 11, AUTHENTICATION_FINAL = 12 };

struct login {
    struct connection *connection;
    struct arena *arena;
    struct startup startup;
    struct peer peer;
    struct cell channel; /* what stands for the TLS certificate, if there is one */
};

/* The body is copied to the login's arena. */
static bool receive(struct login *login, char *type, struct cell *body) {
    struct connection *connection = login->connection;
    enum arrival arrival;
    while ((arrival = wire_receive(&connection->wire, LOGIN_MESSAGE_LIMIT, type, body)) == ARRIVAL_PART ||
           arrival == ARRIVAL_NONE)
        continue;
    if (arrival == ARRIVED)
        body->text = arena_copy(login->arena, body->text, body->length);
    else if (arrival == ARRIVAL_TOO_LONG)
        refuse_for_good(
            connection, "08P01",
            "this is no message of PostgreSQL's protocol, or is longer than the %d bytes allowed before a login",
            LOGIN_MESSAGE_LIMIT);
    else if (clock_seconds() > connection->client.deadline && !clients_are_draining(connection->doorway->clients))
        refuse_for_good(connection, "57014", "no login was made within the limit of %.0f seconds", LOGIN_SECONDS);
    return arrival == ARRIVED;
}

static bool receive_startup(struct login *login) {
    struct connection *connection = login->connection;
    const struct doorway *doorway = connection->doorway;
    struct startup *startup = &login->startup;
    for (struct cell body; receive(login, NULL, &body);) {
        if (!startup_read(login->arena, body, startup))
            return refuse_for_good(connection, "08P01", "invalid startup packet");
        if (startup->code == REQUEST_CANCEL) {
            clients_cancel(doorway->clients, startup->process_id, startup->secret);
            return false;
        }
        if (connection->wire.tls || (startup->code != REQUEST_TLS && startup->code != REQUEST_GSS))
            return startup->code >> 16 == PROTOCOL_3 >> 16 ||
                   refuse_for_good(connection, "0A000", "only version 3.0 of the protocol is supported");
        bool uses_tls = startup->code == REQUEST_TLS && doorway->credentials;
        buf_byte(&connection->wire.out, uses_tls ? 'S' : 'N');
        if (uses_tls && !wire_start_tls(&connection->wire, doorway->credentials))
            return false;
    }
    return false;
}

static bool check_welcome(struct login *login) {
    struct connection *connection = login->connection;
    const struct doorway *doorway = connection->doorway;
    if (clients_are_draining(doorway->clients))
        return refuse_for_good(connection, "57P03", "the server is stopping");
    if (connection->is_one_too_many)
        return refuse_for_good(connection, "53300", "too many connections: the limit is max_connections=%zu",
                               doorway->most_connections);
    if (!connection->wire.tls && !login->peer.is_loopback && !doorway->allows_plain_text)
        return refuse_for_good(connection, "28000",
                               "connections from other machines need TLS; ask for it with sslmode=require");
    return (login->startup.user && *login->startup.user) ||
           refuse_for_good(connection, "28000", "no user name was given");
}

static void negotiate_version(struct login *login) {
    struct wire *wire = &login->connection->wire;
    if (login->startup.code == PROTOCOL_3 && !login->startup.extensions.len)
        return;
    size_t start = wire_begin(wire, 'v');
    put_integer(&wire->out, PROTOCOL_3, 4);
    put_integer(&wire->out, (int64_t)login->startup.extensions.len, 4);
    EACH (extension, login->startup.extensions)
        put_string(&wire->out, *extension);
    wire_end(wire, start);
}

static void send_step(struct login *login, int step, struct cell data) {
    struct wire *wire = &login->connection->wire;
    size_t start = wire_begin(wire, 'R');
    put_integer(&wire->out, step, 4);
    buf_append(&wire->out, data.text, data.length);
    wire_end(wire, start);
}

static void offer_mechanisms(struct login *login) {
    static const char both[] = BOUND_MECHANISM "\0" MECHANISM "\0";
    gnutls_session_t tls = login->connection->wire.tls;
    gnutls_datum_t channel;
    if (tls && gnutls_session_channel_binding(tls, GNUTLS_CB_TLS_SERVER_END_POINT, &channel) == 0) {
        login->channel =
            (struct cell){.text = arena_copy(login->arena, channel.data, channel.size), .length = channel.size};
        gnutls_free(channel.data);
    }
    size_t skipped = login->channel.text ? 0 : sizeof BOUND_MECHANISM;
    send_step(login, AUTHENTICATION_SASL, (struct cell){.text = both + skipped, .length = sizeof both - skipped});
}

/* What the client's last message must say of the channel. NULL if it says "y", that it saw no offer, and one was made:
 * someone between has removed it. */
static const char *expected_binding(struct login *login, struct scram_first first) {
    struct buf binding = {.arena = login->arena};
    bool is_bound = login->channel.text && text_equal(first.mechanism, BOUND_MECHANISM) &&
                    text_equal(first.header, "p=tls-server-end-point,,");
    if (!is_bound && !(text_equal(first.mechanism, MECHANISM) &&
                       (text_equal(first.header, "n,,") || (text_equal(first.header, "y,,") && !login->channel.text))))
        return NULL;
    buf_add(&binding, first.header);
    if (is_bound)
        buf_append(&binding, login->channel.text, login->channel.length);
    return base64_of(login->arena, binding.bytes, binding.len);
}

static bool authenticate(struct login *login) {
    struct connection *connection = login->connection;
    struct arena *arena = login->arena;
    const struct scram_verifier *verifier = &connection->account.verifier;
    struct scram_first first;
    struct scram_final final;
    struct cell body;
    struct error err;
    const char *binding;
    char type;
    offer_mechanisms(login);
    if (!receive(login, &type, &body))
        return false;
    if (type != 'p' || !scram_first_read(arena, body, &first) || !(binding = expected_binding(login, first)))
        return refuse_for_good(connection, "08P01", "malformed SCRAM message");
    struct scram_key random = scram_random();
    const char *nonce = CONCAT(arena, first.nonce, base64_of(arena, random.bytes, NONCE_SIZE)),
               *challenge = arena_printf(arena, "r=%s,s=%s,i=%u", nonce, verifier->salt, verifier->iterations);
    send_step(login, AUTHENTICATION_CONTINUE, cell_of(challenge));
    if (!receive(login, &type, &body))
        return false;
    if (type != 'p' || !scram_final_read(arena, body, &final) || !text_equal(final.nonce, nonce) ||
        !text_equal(final.binding, binding))
        return refuse_for_good(connection, "08P01", "malformed SCRAM message");
    const char *exchange = CONCAT(arena, first.bare, ",", challenge, ",", final.without_proof);
    struct attempt attempt = {.name = login->startup.user,
                              .host = login->peer.host,
                              .is_right = scram_proof_fits(verifier, exchange, final.proof),
                              .cancel = &connection->client.cancel};
    if (!logins_admit(connection->doorway->logins, attempt, &err))
        return refuse_for_good(connection, err.code == EACCES ? "28P01" : "53400", "%s", err.message);
    send_step(login, AUTHENTICATION_FINAL, cell_of(CONCAT(arena, "v=", scram_signature(arena, verifier, exchange))));
    send_step(login, AUTHENTICATION_OK, cell_of(""));
    return true;
}

/* One that cannot be honoured is passed over: the client is told those that it must know. */
static void take_settings(struct login *login) {
    struct connection *connection = login->connection;
    use_settings(connection, settings_first(connection->account.name, connection->account.is_admin,
                                            session_defaults(connection->session, login->arena)));
    EACH (setting, login->startup.settings) {
        struct settings_set *changed =
            settings_change(connection->settings, setting->name, setting->value, &(struct verdict){0});
        if (changed)
            use_settings(connection, changed);
    }
    connection->at_commit = settings_retain(connection->settings);
    connection->at_rollback = settings_retain(connection->settings);
    connection->at_reset = settings_retain(connection->settings);
}

static bool open_session(struct login *login) {
    struct connection *connection = login->connection;
    struct engine *engine = connection->doorway->tree->engine;
    const char *database =
        login->startup.database && *login->startup.database ? login->startup.database : login->startup.user;
    struct error err;
    if (!(connection->session =
              session_open(engine, connection->arena, database,
                           principal_of_account(&connection->account, door_names[DOOR_POSTGRES]), &err)))
        return refuse_for_good(connection, "3D000", "database \"%.100s\" does not exist; the projects are: %s",
                               database, text_join(login->arena, engine_project_names(engine, login->arena), ", "));
    take_settings(login);
    report_settings(connection);
    size_t start = wire_begin(&connection->wire, 'K');
    put_integer(&connection->wire.out, connection->client.id, 4);
    put_integer(&connection->wire.out, connection->client.secret, 4);
    wire_end(&connection->wire, start);
    connection->state.process_id = connection->client.id;
    send_ready(connection);
    return true;
}

bool log_in(struct connection *connection) {
    struct login login = {.connection = connection, .arena = arena_new(), .peer = peer_of(connection->wire.socket)};
    bool ok = receive_startup(&login) && check_welcome(&login);
    if (ok) {
        negotiate_version(&login);
        connection->logins_version = logins_version(connection->doorway->logins);
        logins_find(connection->doorway->logins, connection->arena, login.startup.user, &connection->account);
    }
    ok = ok && authenticate(&login) && open_session(&login);
    arena_free(login.arena);
    return ok;
}

bool login_still_holds(struct connection *connection) {
    uint64_t version = logins_version(connection->doorway->logins);
    if (version == connection->logins_version)
        return true;
    struct arena *arena = arena_new();
    const struct account *then = &connection->account;
    struct account now;
    bool holds = logins_find(connection->doorway->logins, arena, then->name, &now) &&
                 scram_keys_equal(now.verifier.stored, then->verifier.stored) && now.is_admin == then->is_admin &&
                 text_equal(text_join(arena, now.groups, "\n"), text_join(arena, then->groups, "\n"));
    arena_free(arena);
    connection->logins_version = version;
    return holds || refuse_for_good(connection, "57P01", "the user \"%s\" has been changed or removed; connect again",
                                    then->name);
}
