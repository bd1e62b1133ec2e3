/* Trino's client protocol: a statement is posted, and each reply has some rows and the address of the next. */
#include "base/clock.h"
#include "base/text.h"
#include "engine/remote/database.h"

#include <stdlib.h>

#define GIVING_UP_SECONDS 1.0

static const struct known_type {
    const char *name, *type;
    const char *before, *after; /* around the column, before it is cast to text */
    bool is_alike;
} known_types[] = {
    {"boolean", "BOOLEAN", "", "", true},
    {"tinyint", "TINYINT", "", "", true},
    {"smallint", "SMALLINT", "", "", true},
    {"integer", "INTEGER", "", "", true},
    {"bigint", "BIGINT", "", "", true},
    {"real", "FLOAT", "CAST(", " AS double)", false}, /* or its text would be rounded */
    {"double", "DOUBLE", "", "", true},
    {"decimal", NULL, "", "", true},
    {"varchar", "VARCHAR", "", "", true},
    {"char", "VARCHAR", "rtrim(CAST(", " AS varchar), ' ')", false},
    {"varbinary", "BLOB", "to_hex(", ")", false},
    {"date", "DATE", "", "", true},
    {"time", "TIME", "", "", false},
    {"timestamp", "TIMESTAMP", "", "", true},
    {"timestamp with time zone", "TIMESTAMPTZ", "", " AT TIME ZONE 'UTC'", false},
    {"uuid", "UUID", "", "", false},
    {"json", "VARCHAR", "json_format(", ")", false},
    {"array", "VARCHAR", "json_format(CAST(", " AS json))", false},
    {"map", "VARCHAR", "json_format(CAST(", " AS json))", false},
    {"row", "VARCHAR", "json_format(CAST(", " AS json))", false},
};

struct session {
    struct remote_call call;
    const char *origin, *statements; /* URLs */
    struct http_request request;     /* what all have in common */
};

static const char *path_of(const char *url) {
    const char *host = strstr(url, "://") ? strstr(url, "://") + strlen("://") : url;
    return host + strcspn(host, "/");
}

static void *open_session(struct remote_call call, const struct connection_def *def) {
    struct session *session = NEW(call.arena, struct session);
    const char *user = def->user ? def->user : "cuboidfs";
    *session = (struct session){
        .call = call,
        .origin = arena_slice(call.arena, def->url, (size_t)(path_of(def->url) - def->url)),
        .statements = CONCAT(call.arena, def->url, text_ends(def->url, "/") ? "" : "/", "v1/statement"),
        .request = {.user = user, .password = def->password_env ? getenv(def->password_env) : NULL}};
    session->request.headers =
        text_split(call.arena,
                   CONCAT(call.arena, "X-Trino-User: ", user,
                          "\nX-Trino-Source: cuboidfs\nX-Trino-Time-Zone: UTC\nContent-Type: text/plain; charset=utf-8"
                          "\nX-Trino-Client-Capabilities: PARAMETRIC_DATETIME"),
                   "\n");
    if (def->password_env && !session->request.password)
        error_set(call.err, EIO, "the variable that \"password_env\" names is not set");
    return def->password_env && !session->request.password ? NULL : session;
}

/* NULL on failure. */
static const json_t *read_reply(struct remote_call call, const struct http_request *request) {
    struct http_reply reply;
    if (!http_send_patiently(call, request, &reply))
        return NULL;
    const json_t *json = reply.status == 200
                             ? json_in_arena(call.arena,
                                             json_loadb(buf_text(&reply.body), reply.body.len, JSON_ALLOW_NUL, NULL))
                             : NULL,
                 *failure = json_object_get(json, "error");
    const char *words = json_string_value(json_object_get(failure, "message"));
    if (!json_object_get(json, "id"))
        error_set(call.err, EIO, "the server answers %ld%s", reply.status,
                  reply.status == 200 ? ", but not as Trino does" : "");
    else if (json_is_object(failure))
        error_set(call.err, EIO, "%s", words ? words : "the query failed");
    else
        return json;
    return NULL;
}

/* Or it would run on until Trino misses us. */
static void give_up(struct remote_call call, struct http_request request) {
    struct cancel soon = {.deadline = clock_seconds() + GIVING_UP_SECONDS};
    struct error ignored;
    request.method = "DELETE";
    http_send((struct remote_call){.arena = call.arena, .cancel = &soon, .err = &ignored}, &request,
              &(struct http_reply){0});
}

/* Whatever host a reply names, the password goes only to the connection's. */
static bool run(const struct session *session, const char *sql, bool (*take)(void *context, const json_t *reply),
                void *context) {
    struct http_request request = session->request;
    request.url = session->statements;
    request.body = sql;
    bool ok = true;
    while (ok && request.url) {
        struct remote_call call = {.arena = arena_new(), .cancel = session->call.cancel, .err = session->call.err};
        const json_t *reply = read_reply(call, &request);
        const char *next = json_string_value(json_object_get(reply, "nextUri"));
        if (reply) {
            request.url = next ? CONCAT(session->call.arena, session->origin, path_of(next)) : NULL;
            request.body = NULL;
        }
        ok = reply && take(context, reply);
        if (!ok && request.url && !request.body)
            give_up(call, request);
        arena_free(call.arena);
    }
    return ok;
}

static struct remote_column column_of(struct arena *arena, const char *name, const char *type, const char *family) {
    enum { MICROSECOND_DIGITS = 6 };
    struct known_type known = {.type = "VARCHAR", .before = "", .after = ""};
    for (size_t i = 0; i < COUNT_OF(known_types); i++)
        known = text_equal(known_types[i].name, family) ? known_types[i] : known;
    const char *quoted = database_name(arena, name), *size = strchr(type, '(');
    long first = size ? strtol(size + 1, NULL, 10) : 0,
         second = size && strchr(size, ',') ? strtol(strchr(size, ',') + 1, NULL, 10) : 0;
    struct remote_column column = {.name = arena_text(arena, name),
                                   .type =
                                       known.type ? known.type : arena_printf(arena, "DECIMAL(%ld,%ld)", first, second),
                                   .text = CONCAT(arena, "CAST(", known.before, quoted, known.after, " AS varchar)"),
                                   .conversion = text_equal(known.type, "BLOB") ? "unhex(" REMOTE_TEXT ")" : NULL,
                                   .is_rounded = text_starts(family, "time") && first > MICROSECOND_DIGITS};
    column.is_alike = known.is_alike && !column.is_rounded;
    if (name_listed(family, "tinyint smallint integer bigint real double decimal"))
        column.position = quoted;
    else if (text_equal(family, "date") || text_starts(family, "timestamp"))
        column.position = CONCAT(arena, "to_unixtime(CAST(", quoted, " AS timestamp))");
    return column;
}

struct description {
    struct arena *arena;
    struct remote_table *table;
};

static bool take_columns(void *context, const json_t *reply) {
    const struct description *description = context;
    json_t *list = description->table->columns.len ? NULL : json_object_get(reply, "columns");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name, *type, *family;
        if (json_unpack(json_array_get(list, i), "{sssss{ss}}", "name", &name, "type", &type, "typeSignature",
                        "rawType", &family) == 0)
            PUSH(description->arena, description->table->columns, column_of(description->arena, name, type, family));
    }
    return true;
}

static bool describe(void *context, const char *name, struct remote_table *table) {
    const struct session *session = context;
    struct description description = {.arena = session->call.arena, .table = table};
    *table = (struct remote_table){.from = database_table_name(description.arena, name, 3)};
    return run(session, CONCAT(description.arena, "SELECT * FROM ", table->from, " LIMIT 0"), take_columns,
               &description);
}

struct rows {
    const struct session *session;
    struct row_taker taker;
    strings cells;
};

static bool take_rows(void *context, const json_t *reply) {
    struct rows *rows = context;
    const json_t *data = json_object_get(reply, "data");
    for (size_t n = 0; n < json_array_size(data); n++) {
        const json_t *row = json_array_get(data, n);
        rows->cells.len = 0;
        for (size_t i = 0; i < json_array_size(row); i++) {
            const json_t *cell = json_array_get(row, i);
            if (json_is_string(cell) ? strlen(json_string_value(cell)) != json_string_length(cell)
                                     : !json_is_null(cell))
                return fail(rows->session->call.err, EINVAL, "a value is no text, or holds a NUL");
            PUSH(rows->session->call.arena, rows->cells, json_string_value(cell));
        }
        if (!rows->taker.take(rows->taker.context, rows->cells.at, rows->cells.len))
            return false;
    }
    return true;
}

static bool query(void *session, const char *sql, struct row_taker taker) {
    return run(session, sql, take_rows, &(struct rows){.session = session, .taker = taker});
}

static const char *hash(struct arena *arena, const char *values) {
    return CONCAT(arena, "crc32(xxhash64(to_utf8(json_format(CAST(ROW(", values, ") AS json)))))");
}

const struct database_driver trino_driver = {
    .connect = open_session, .describe = describe, .query = query, .hash = hash};
