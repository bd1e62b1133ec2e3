/* libmicrohttpd's side of it: connections, bodies, and sending replies. Each connection has a thread. */
#include "server/http/http.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "server/door/listen.h"
#include "server/http/exchange.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* A client that is refused while it still sends may never see why, so a body that is somewhat too long is read and
 * dropped. */
enum {
    BODY_LIMIT = SQL_SIZE_LIMIT,
    DROPPED_BODY_LIMIT = 8 * BODY_LIMIT,
    OPEN_BODY_LIMIT = 16 << 10,
    BLOCK_SIZE = 1 << 16
};
#define UPLOAD_LIMIT (INT64_C(4) << 30)

struct http_door {
    const struct doorway *doorway;
    struct tickets *tickets;
    struct MHD_Daemon *daemon;
};

struct caller {
    struct client client;
    bool is_one_too_many;
};

struct request {
    struct exchange exchange;
    const struct route *route;
    size_t received, dropped, sent; /* the last, of the reply's text */
};

static void expect_a_request(const struct doorway *doorway, struct client *client) {
    client->deadline = clock_seconds() + MIN(doorway->idle_seconds, LOGIN_SECONDS);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **own,
                          enum MHD_ConnectionNotificationCode event) {
    const struct doorway *doorway = ((struct http_door *)context)->doorway;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        clients_remove(doorway->clients, &((struct caller *)*own)->client);
        free(*own);
        return;
    }
    struct caller *caller = *own = heap_alloc(sizeof *caller);
    caller->client.door = DOOR_HTTP;
    caller->client.socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    socket_keep_alive(caller->client.socket);
    expect_a_request(doorway, &caller->client);
    caller->is_one_too_many = clients_add(doorway->clients, &caller->client) > doorway->most_connections;
}

static int64_t body_limit(const struct request *request) {
    if (request->exchange.upload)
        return UPLOAD_LIMIT;
    return request->route && request->route->is_open ? OPEN_BODY_LIMIT : BODY_LIMIT;
}

static void refuse_as_too_long(struct request *request) {
    int64_t limit = body_limit(request);
    if (!request->exchange.reply.status)
        reply_refusal(&request->exchange, 413, "the body is longer than the limit of %" PRId64 " %s",
                      limit >> (limit >> 20 ? 20 : 10), limit >> 20 ? "MB" : "kB");
}

static void check_head(struct request *request, bool is_one_too_many) {
    struct exchange *exchange = &request->exchange;
    const struct doorway *doorway = exchange->doorway;
    bool is_draining = clients_are_draining(doorway->clients);
    if (is_one_too_many || is_draining)
        add_header(exchange, MHD_HTTP_HEADER_CONNECTION, "close");
    if (!exchange->path)
        reply_refusal(exchange, MHD_HTTP_BAD_REQUEST, "the URL has a bad %%XX escape");
    else if (!check_site(exchange) || (request->route = route_find(exchange))->is_open)
        return;
    else if (is_one_too_many)
        reply_refusal(exchange, MHD_HTTP_TOO_MANY_REQUESTS, "too many connections: the limit is max_connections=%zu",
                      doorway->most_connections);
    else if (is_draining)
        reply_refusal(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "the server is stopping");
    else if (check_login(exchange) && request->route->begin)
        request->route->begin(exchange);
}

static struct request *begin(const struct http_door *door, struct MHD_Connection *connection, const char *url,
                             const char *method) {
    struct caller *caller = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    struct arena *arena = arena_new();
    struct request *request = NEW(arena, struct request);
    request->exchange = (struct exchange){.arena = arena,
                                          .doorway = door->doorway,
                                          .tickets = door->tickets,
                                          .connection = connection,
                                          .client = &caller->client,
                                          .method = text_equal(method, "HEAD") ? "GET" : arena_text(arena, method),
                                          .path = percent_decode(arena, url)};
    caller->client.cancel.requested = false;
    caller->client.is_busy = true;
    caller->client.deadline = clock_seconds() + MESSAGE_SECONDS;
    check_head(request, caller->is_one_too_many);
    return request;
}

static ssize_t read_reply(void *context, uint64_t offset, char *into, size_t size) {
    struct request *request = context;
    struct reply *reply = &request->exchange.reply;
    request->exchange.client->deadline = clock_seconds() + MESSAGE_SECONDS;
    if (reply->spool) {
        ptrdiff_t got = spool_read(reply->spool, offset, into, size);
        return got > 0 ? got : MHD_CONTENT_READER_END_WITH_ERROR;
    }
    if (request->sent == reply->text.len && reply->more) {
        buf_truncate(&reply->text, request->sent = 0);
        if (!reply->more(reply->context, &reply->text))
            return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    size = MIN(size, reply->text.len - request->sent);
    memcpy(into, buf_text(&reply->text) + request->sent, size);
    request->sent += size;
    return size ? (ssize_t)size : MHD_CONTENT_READER_END_OF_STREAM;
}

static enum MHD_Result send_reply(struct request *request) {
    struct exchange *exchange = &request->exchange;
    struct reply *reply = &exchange->reply;
    uint64_t size = reply->spool ? spool_size(reply->spool) : reply->text.len;
    struct MHD_Response *response = MHD_create_response_from_callback(
        reply->more ? MHD_SIZE_UNKNOWN : size, reply->more ? BLOCK_SIZE : MIN(size + 1, (uint64_t)BLOCK_SIZE),
        read_reply, request, NULL);
    if (!response)
        return MHD_NO;
    add_header(exchange, "X-Content-Type-Options", "nosniff");
    if (!reply->is_a_page) {
        add_header(exchange, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
        add_header(exchange, "Content-Security-Policy",
                   "default-src 'none'; style-src 'unsafe-inline'; sandbox allow-downloads");
    }
    EACH (header, reply->headers)
        MHD_add_response_header(response, header->name, header->value);
    exchange->client->deadline = clock_seconds() + MESSAGE_SECONDS;
    enum MHD_Result result = MHD_queue_response(exchange->connection, reply->status, response);
    MHD_destroy_response(response);
    return result;
}

static void take_body(struct request *request, const char *part, size_t size) {
    struct exchange *exchange = &request->exchange;
    if ((int64_t)(request->received += size) > body_limit(request))
        refuse_as_too_long(request);
    if (exchange->reply.status)
        request->dropped += size;
    else if (!exchange->upload)
        buf_append(&exchange->body, part, size);
    else if (fd_write(exchange->upload->fd, part, size))
        exchange->client->deadline = clock_seconds() + MESSAGE_SECONDS;
    else
        reply_refusal(exchange, MHD_HTTP_INTERNAL_SERVER_ERROR, "cannot write %s: %s", exchange->upload->path,
                      strerror(errno));
}

/* Called for the head, for each part of the body, and once more at its end. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url, const char *method,
                                  const char *version, const char *part, size_t *part_size, void **own) {
    bool is_head = !*own;
    struct request *request = is_head ? (*own = begin(context, connection, url, method)) : *own;
    struct exchange *exchange = &request->exchange;
    if (is_head) {
        int64_t announced = cell_integer(request_header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH));
        if (announced > body_limit(request))
            refuse_as_too_long(request);
        return exchange->reply.status &&
                       (announced > DROPPED_BODY_LIMIT || request_header(exchange, MHD_HTTP_HEADER_EXPECT))
                   ? send_reply(request)
                   : MHD_YES;
    }
    if (*part_size) {
        take_body(request, part, *part_size);
        *part_size = 0;
        return request->dropped <= DROPPED_BODY_LIMIT ? MHD_YES : MHD_NO;
    }
    exchange->client->deadline = 0;
    if (!exchange->reply.status)
        request->route->handle(exchange);
    return send_reply(request);
}

static void on_completion(void *context, struct MHD_Connection *connection, void **own,
                          enum MHD_RequestTerminationCode how) {
    struct request *request = *own;
    if (!request)
        return;
    struct exchange *exchange = &request->exchange;
    expect_a_request(exchange->doorway, exchange->client);
    exchange->client->is_busy = false;
    buf_free(&exchange->body);
    buf_free(&exchange->reply.text);
    arena_free(exchange->arena);
    *own = NULL;
}

/* The library would cut a text off at %00. */
static size_t leave_escaped(void *context, struct MHD_Connection *connection, char *text) {
    return strlen(text);
}

struct http_door *http_start(const struct doorway *doorway, int socket, struct error *err) {
    struct http_door *door = heap_alloc(sizeof *door);
    struct MHD_OptionItem tls[] = {{MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)doorway->certificate},
                                   {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)doorway->key},
                                   {MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)TLS_PRIORITIES},
                                   {MHD_OPTION_END, 0, NULL}};
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                     (doorway->certificate ? MHD_USE_TLS : 0);
    door->doorway = doorway;
    door->tickets = tickets_new();
    door->daemon =
        MHD_start_daemon(flags, 0, NULL, NULL, on_request, door, MHD_OPTION_LISTEN_SOCKET,
                         fcntl(socket, F_DUPFD_CLOEXEC, 0), /* which it closes */
                         MHD_OPTION_CONNECTION_LIMIT, (unsigned)(doorway->most_connections + SPARE_CONNECTIONS),
                         MHD_OPTION_NOTIFY_CONNECTION, on_connection, door, MHD_OPTION_NOTIFY_COMPLETED, on_completion,
                         NULL, MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL, MHD_OPTION_ARRAY,
                         doorway->certificate ? tls : &tls[COUNT_OF(tls) - 1], MHD_OPTION_END);
    if (door->daemon)
        return door;
    error_set(err, EIO, "cannot start serving HTTP");
    free(door->tickets);
    free(door);
    return NULL;
}

void http_stop(struct http_door *door) {
    if (!door)
        return;
    MHD_stop_daemon(door->daemon);
    free(door->tickets);
    free(door);
}
