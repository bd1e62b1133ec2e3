#include "server/server.h"

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "server/door/listen.h"
#include "server/http/http.h"
#include "server/postgres/postgres.h"

#include <string.h>
#include <unistd.h>

#define DRAIN_SECONDS 10.0
enum {
    DEFAULT_CONNECTIONS = 2000,
    MOST_CONNECTIONS = 50000,
    DEFAULT_IDLE_SECONDS = 8 * 3600,
    MOST_IDLE_SECONDS = 1 << 30
};
enum { PEM_SIZE_LIMIT = 1 << 20 };

struct server {
    struct arena *arena;
    struct server_options options;
    struct doorway doorway;
    int postgres_socket, http_socket; /* or -1 */
    struct buf description;
    struct postgres_door *postgres;
    struct http_door *http;
};

bool server_takes_option(const char *option) {
    static const char *const starts[] = {
        "postgres=", "http=", "tls_cert=", "tls_key=", "max_connections=", "idle_seconds="};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts(option, starts[i]))
            return true;
    return text_equal(option, "insecure");
}

static bool read_count(const char *option, const char *value, int most, size_t *count, struct error *err) {
    int128 number;
    if (!number_parse(value, strlen(value), 0, &number) || number < 1 || number > most)
        return fail(err, EINVAL, "%.*s takes a number from 1 to %d, not \"%s\"", (int)strcspn(option, "="), option,
                    most, value);
    *count = (size_t)number;
    return true;
}

bool server_read_option(struct server_options *options, const char *option, struct error *err) {
    const char *value = strchr(option, '=') ? strchr(option, '=') + 1 : "";
    size_t seconds;
    if (text_starts(option, "postgres="))
        options->postgres = value;
    else if (text_starts(option, "http="))
        options->http = value;
    else if (text_starts(option, "tls_cert="))
        options->tls_cert = value;
    else if (text_starts(option, "tls_key="))
        options->tls_key = value;
    else if (text_starts(option, "max_connections="))
        return read_count(option, value, MOST_CONNECTIONS, &options->most_connections, err);
    else if (text_equal(option, "insecure"))
        options->is_insecure = true;
    else if (read_count(option, value, MOST_IDLE_SECONDS, &seconds, err))
        options->idle_seconds = (double)seconds;
    else
        return false;
    return true;
}

static bool read_certificate(struct server *server, struct error *err) {
    const struct server_options *options = &server->options;
    struct doorway *doorway = &server->doorway;
    struct buf certificate = {.arena = server->arena}, key = certificate;
    if (!options->tls_cert != !options->tls_key)
        return fail(err, EINVAL, "tls_cert and tls_key go together");
    if (!options->tls_cert)
        return true;
    if (!file_read(options->tls_cert, PEM_SIZE_LIMIT, &certificate, err) ||
        !file_read(options->tls_key, PEM_SIZE_LIMIT, &key, err))
        return false;
    doorway->certificate = buf_text(&certificate);
    doorway->key = buf_text(&key);
    gnutls_datum_t pem[] = {{.data = (unsigned char *)certificate.bytes, .size = (unsigned)certificate.len},
                            {.data = (unsigned char *)key.bytes, .size = (unsigned)key.len}};
    int code = gnutls_certificate_allocate_credentials(&doorway->credentials);
    code = code < 0 ? code
                    : gnutls_certificate_set_x509_key_mem(doorway->credentials, &pem[0], &pem[1], GNUTLS_X509_FMT_PEM);
    return code >= 0 || fail(err, EINVAL, "%s and %s are no certificate and its key, in PEM: %s", options->tls_cert,
                             options->tls_key, gnutls_strerror(code));
}

static bool open_listener(struct server *server, const char *scheme, const char *address, int *socket,
                          struct error *err) {
    struct listener listener;
    if (!address)
        return true;
    if (!listener_open(server->arena, address, server->options.tls_cert || server->options.is_insecure, &listener, err))
        return false;
    *socket = listener.socket;
    buf_printf(&server->description, "Listening on %s://%s\n", scheme, listener.address);
    return true;
}

struct server *server_open(struct server_options options, struct error *err) {
    struct arena *arena = arena_new();
    struct server *server = NEW(arena, struct server);
    *server = (struct server){
        .arena = arena,
        .options = options,
        .doorway = {.allows_plain_text = options.is_insecure,
                    .most_connections = options.most_connections ? options.most_connections : DEFAULT_CONNECTIONS,
                    .idle_seconds = options.idle_seconds > 0 ? options.idle_seconds : DEFAULT_IDLE_SECONDS},
        .postgres_socket = -1,
        .http_socket = -1,
        .description.arena = arena};
    if (read_certificate(server, err) && (server->doorway.logins = logins_open(options.users, err)) &&
        open_listener(server, "postgresql", options.postgres, &server->postgres_socket, err) &&
        open_listener(server, options.tls_cert ? "https" : "http", options.http, &server->http_socket, err))
        return server;
    server_close(server);
    return NULL;
}

const char *server_describe(const struct server *server) {
    return buf_text(&server->description);
}

bool server_start(struct server *server, const struct tree *tree, struct error *err) {
    struct doorway *doorway = &server->doorway;
    doorway->tree = tree;
    return (doorway->clients = clients_start(err)) &&
           (server->postgres_socket < 0 ||
            (server->postgres = postgres_start(doorway, server->postgres_socket, err))) &&
           (server->http_socket < 0 || (server->http = http_start(doorway, server->http_socket, err)));
}

void server_close(struct server *server) {
    if (!server)
        return;
    struct doorway *doorway = &server->doorway;
    if (doorway->clients)
        clients_drain(doorway->clients, DRAIN_SECONDS);
    postgres_stop(server->postgres);
    http_stop(server->http);
    clients_stop(doorway->clients);
    logins_close(doorway->logins);
    if (doorway->credentials)
        gnutls_certificate_free_credentials(doorway->credentials);
    if (server->postgres_socket >= 0)
        close(server->postgres_socket);
    if (server->http_socket >= 0)
        close(server->http_socket);
    arena_free(server->arena);
}
