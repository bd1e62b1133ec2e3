#include "engine/query/redis.h"

#include "base/clock.h"
#include "base/document.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

#include <hiredis/hiredis.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#define REST_SECONDS 2.0 /* after a failure */
enum {
    TIMEOUT_MICROSECONDS = 100000,
    EXPIRY_SECONDS = 24 * 3600,
    LARGEST_ENTRY = 1 << 20,
    DEFAULT_PORT = 6379,
    DIGEST_LENGTH = 32,
    MOST_IDLE = 8
};

struct redis {
    struct arena *arena;
    const char *host, *socket, *user, *password, *database;
    int port;
    pthread_mutex_t lock; /* guards all below */
    redisContext *idle[MOST_IDLE];
    size_t idle_count;
    double rests_until;
    bool failing;
};

/* A stray % stands for itself. */
static const char *decoded(struct arena *arena, const char *text) {
    const char *plain = text ? percent_decode(arena, text) : NULL;
    return plain ? plain : arena_text(arena, text);
}

static bool read_url(struct redis *redis, const char *url, struct error *err) {
    struct arena *arena = redis->arena;
    if (text_starts(url, "unix:")) {
        redis->socket = decoded(arena, url + strlen("unix:"));
        return true;
    }
    const char *rest = text_starts(url, "redis://") ? url + strlen("redis://") : "", *at = strrchr(rest, '@');
    redis->user = at ? arena_slice(arena, rest, (size_t)(at - rest)) : NULL;
    rest = at ? at + 1 : rest;
    size_t bracket = *rest == '[', length = strcspn(rest, bracket ? "]" : ":/");
    redis->host = decoded(arena, arena_slice(arena, rest + bracket, length - bracket));
    char *end = (char *)rest + length + (bracket && rest[length]);
    long port = *end == ':' ? strtol(end + 1, &end, 10) : DEFAULT_PORT;
    redis->port = (int)port;
    redis->database = *end == '/' && end[1] ? decoded(arena, end + 1) : NULL;
    if (redis->user && strchr(redis->user, ':'))
        return fail(err, EINVAL, "any user could read a password in the URL; put it in CUBOIDFS_REDIS_PASSWORD");
    redis->user = decoded(arena, redis->user);
    return (*redis->host && port > 0 && port <= UINT16_MAX && (!*end || *end == '/')) ||
           fail(err, EINVAL, "redis takes redis://HOST[:PORT][/DATABASE] or unix:PATH");
}

struct redis *redis_new(const char *url, struct error *err) {
    enum { LONGEST_PASSWORD = 4096 };
    struct arena *arena = arena_new();
    struct redis *redis = NEW(arena, struct redis);
    *redis = (struct redis){
        .arena = arena, .password = getenv("CUBOIDFS_REDIS_PASSWORD"), .lock = PTHREAD_MUTEX_INITIALIZER};
    const char *file = getenv("CUBOIDFS_REDIS_PASSWORD_FILE");
    struct buf password = {.arena = arena};
    if (!read_url(redis, url, err) || (file && !file_read(file, LONGEST_PASSWORD, &password, err))) {
        arena_free(arena);
        return NULL;
    }
    if (file)
        redis->password = arena_slice(arena, buf_text(&password), strcspn(buf_text(&password), "\r\n"));
    return redis;
}

void redis_free(struct redis *redis) {
    while (redis && redis->idle_count)
        redisFree(redis->idle[--redis->idle_count]);
    arena_free(redis ? redis->arena : NULL);
}

/* Keeps a refusal as the connection's error. */
static redisReply *checked(redisContext *connection, redisReply *reply) {
    if (!reply || reply->type != REDIS_REPLY_ERROR)
        return reply;
    connection->err = REDIS_ERR_OTHER;
    snprintf(connection->errstr, sizeof connection->errstr, "%s", reply->str);
    freeReplyObject(reply);
    return NULL;
}

static redisContext *connect_anew(const struct redis *redis) {
    struct timeval timeout = {0, TIMEOUT_MICROSECONDS};
    redisContext *connection = redis->socket ? redisConnectUnixWithTimeout(redis->socket, timeout)
                                             : redisConnectWithTimeout(redis->host, redis->port, timeout);
    if (connection && !connection->err)
        redisSetTimeout(connection, timeout);
    if (connection && !connection->err && redis->password)
        freeReplyObject(checked(connection, redis->user
                                                ? redisCommand(connection, "AUTH %s %s", redis->user, redis->password)
                                                : redisCommand(connection, "AUTH %s", redis->password)));
    if (connection && !connection->err && redis->database)
        freeReplyObject(checked(connection, redisCommand(connection, "SELECT %s", redis->database)));
    return connection;
}

/* Redis closes idle connections after its `timeout`. An open one has nothing to read. */
static bool was_closed(const redisContext *connection) {
    return poll(&(struct pollfd){connection->fd, POLLIN, 0}, 1, 0) != 0;
}

/* NULL on any failure. */
static redisReply *send_command(struct redis *redis, const char *format, ...) {
    pthread_mutex_lock(&redis->lock);
    bool resting = clock_seconds() < redis->rests_until;
    redisContext *connection = !resting && redis->idle_count ? redis->idle[--redis->idle_count] : NULL;
    pthread_mutex_unlock(&redis->lock);
    if (connection && was_closed(connection)) {
        redisFree(connection);
        connection = NULL;
    }
    if (resting || (!connection && !(connection = connect_anew(redis))))
        return NULL;
    va_list args;
    va_start(args, format);
    redisReply *reply = connection->err ? NULL : checked(connection, redisvCommand(connection, format, args));
    va_end(args);
    pthread_mutex_lock(&redis->lock);
    if (!reply && !redis->failing)
        log_line(LOG_WARNING, "Redis: %s; answering without it", connection->errstr);
    redis->failing = !reply;
    if (!reply)
        redis->rests_until = clock_seconds() + REST_SECONDS;
    while (!reply && redis->idle_count) /* they are no better */
        redisFree(redis->idle[--redis->idle_count]);
    if (reply && redis->idle_count < MOST_IDLE)
        redis->idle[redis->idle_count++] = connection;
    else
        redisFree(connection);
    pthread_mutex_unlock(&redis->lock);
    return reply;
}

/* An entry is a digest of the rest, a line of JSON, and the result's cells. The JSON repeats the key. */
void redis_store(struct redis *redis, const char *key, const struct outcome *outcome) {
    if (spool_size(&outcome->result.cells) >= LARGEST_ENTRY)
        return;
    struct arena *arena = arena_new();
    struct buf entry = {.arena = arena};
    json_append(&entry, json_in_arena(arena, json_pack("[so]", key, outcome_to_json(outcome))), JSON_COMPACT);
    buf_byte(&entry, '\n');
    buf_append(&entry, buf_text(&outcome->result.cells.pending), outcome->result.cells.pending.len);
    if (entry.len < LARGEST_ENTRY)
        freeReplyObject(send_command(redis, "SET cuboidfs:%s %s%b EX %d", key,
                                     text_digest(arena, entry.bytes, entry.len), entry.bytes, entry.len,
                                     EXPIRY_SECONDS));
    arena_free(arena);
}

static bool read_entry(const char *key, const char *entry, size_t size, struct outcome *outcome) {
    struct arena *arena = outcome->arena;
    const char *body = entry + DIGEST_LENGTH,
               *cells = size > DIGEST_LENGTH ? memchr(body, '\n', size - DIGEST_LENGTH) : NULL, *own_key;
    if (!cells || memcmp(entry, text_digest(arena, body, size - DIGEST_LENGTH), DIGEST_LENGTH) != 0)
        return false;
    json_t *head = json_in_arena(arena, json_loadb(body, (size_t)(cells++ - body), 0, NULL)), *plan;
    if (json_unpack(head, "[so]", &own_key, &plan) != 0 || !text_equal(own_key, key) ||
        !outcome_from_json(outcome, plan))
        return false;
    buf_append(&outcome->result.cells.pending, cells, (size_t)(entry + size - cells));
    return true;
}

bool redis_fetch(struct redis *redis, const char *key, struct outcome *outcome) {
    redisReply *reply = send_command(redis, "GETRANGE cuboidfs:%s 0 %d", key, LARGEST_ENTRY + DIGEST_LENGTH);
    bool found = reply && reply->type == REDIS_REPLY_STRING && read_entry(key, reply->str, reply->len, outcome);
    freeReplyObject(reply);
    return found;
}
