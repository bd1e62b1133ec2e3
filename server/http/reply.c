#include "server/http/exchange.h"

#include "base/document.h"
#include "base/text.h"
#include "base/tidy.h"

#include <stdio.h>

const char *request_header(const struct exchange *exchange, const char *name) {
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

struct argument_list {
    struct arena *arena;
    parameter_list *arguments;
    bool is_malformed;
};

static enum MHD_Result add_argument(void *context, enum MHD_ValueKind kind, const char *name, const char *value) {
    struct argument_list *list = context;
    struct parameter argument = {.name = percent_decode(list->arena, name),
                                 .value = percent_decode(list->arena, value ? value : "")};
    list->is_malformed |= !argument.name || !argument.value;
    if (text_equal(value, "NULL")) /* as in a file's name */
        argument.value = NULL;
    if (*name)
        PUSH(list->arena, *list->arguments, argument);
    return MHD_YES;
}

bool request_arguments(struct exchange *exchange, parameter_list *arguments) {
    struct argument_list list = {.arena = exchange->arena, .arguments = arguments};
    *arguments = (parameter_list){0};
    MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, add_argument, &list);
    return !list.is_malformed || reply_refusal(exchange, MHD_HTTP_BAD_REQUEST, "the URL has a bad %%XX escape");
}

void add_header(struct exchange *exchange, const char *name, const char *value) {
    PUSH(exchange->arena, exchange->reply.headers, (struct header){.name = name, .value = value});
}

void reply_text(struct exchange *exchange, const char *type, const char *text) {
    exchange->reply.status = MHD_HTTP_OK;
    add_header(exchange, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    buf_add(&exchange->reply.text, text);
}

void reply_json(struct exchange *exchange, json_t *json) {
    reply_text(exchange, JSON_TYPE, "");
    json_append(&exchange->reply.text, json, JSON_COMPACT);
    buf_byte(&exchange->reply.text, '\n');
    json_decref(json);
}

void reply_bytes(struct exchange *exchange, const char *type, const struct spool *bytes) {
    reply_text(exchange, type, "");
    exchange->reply.spool = bytes;
}

void tell_route(struct exchange *exchange, const struct answer *answer) {
    struct answer_facts facts = answer_facts(answer);
    if (facts.route)
        add_header(exchange, "Cuboidfs-Route", facts.route);
    if (facts.is_truncated)
        add_header(exchange, "Cuboidfs-Truncated", "true");
}

const char *media_type(const char *name) {
    static const char *const types[][2] = {
        {".csv", "text/csv; charset=utf-8"},
        {".tsv", "text/tab-separated-values; charset=utf-8"},
        {".md", "text/markdown; charset=utf-8"},
        {".html", "text/html; charset=utf-8"},
        {".svg", "image/svg+xml"},
        {".js", "text/javascript; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".json", JSON_TYPE},
        {".jsonl", "application/jsonl"},
        {".parquet", "application/vnd.apache.parquet"},
        {".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (text_ends(name, types[i][0]))
            return types[i][1];
    return TEXT_TYPE;
}

struct place request_document(struct exchange *exchange, const char *keys) {
    struct arena *arena = exchange->arena;
    struct document *document = NEW(arena, struct document);
    *document = (struct document){.arena = arena, .file = "the body", .err = NEW(arena, struct error)};
    if (!exchange->body.len)
        buf_add(&exchange->body, "{}");
    struct place root = document_parse(document, exchange->body.bytes, exchange->body.len);
    place_object(root, keys);
    return root;
}

bool request_is_sound(struct exchange *exchange, struct place root) {
    return !root.document->failed || reply_error(exchange, root.document->err);
}

json_t *error_to_json(const struct error *err) {
    json_t *error = json_object();
    json_object_set_new(error, "message", json_text(err->message));
    if (err->file[0])
        json_object_set_new(error, "file", json_text(err->file));
    if (err->line) {
        json_object_set_new(error, "line", json_integer(err->line));
        json_object_set_new(error, "column", json_integer(err->column));
    }
    if (err->hint[0])
        json_object_set_new(error, "hint", json_text(err->hint));
    return error;
}

static bool reply_failure(struct exchange *exchange, unsigned status, const struct error *err) {
    json_t *body = json_pack("{so}", "error", error_to_json(err));
    if (exchange->path && text_starts(exchange->path, "/kylin/")) /* where its clients look */
        json_object_update_new(body, json_pack("{ss so so}", "code", "999", "msg", json_text(err->message), "exception",
                                               json_text(err->message)));
    reply_json(exchange, body);
    exchange->reply.status = status;
    return false;
}

bool reply_refusal(struct exchange *exchange, unsigned status, const char *format, ...) {
    struct error err = {0};
    va_list args;
    va_start(args, format);
    vsnprintf(err.message, sizeof err.message, format, args);
    va_end(args);
    return reply_failure(exchange, status, &err);
}

bool reply_error(struct exchange *exchange, const struct error *err) {
    static const struct {
        int code;
        unsigned status;
    } statuses[] = {{EINVAL, 400}, {ENOTSUP, 400}, {ENAMETOOLONG, 400}, {EACCES, 403},   {EPERM, 403},
                    {EROFS, 403},  {ELOOP, 403},   {ENOENT, 404},       {ENOTDIR, 404},  {EFBIG, 413},
                    {EEXIST, 412}, {EAGAIN, 429},  {ECANCELED, 503},    {ETIMEDOUT, 504}};
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        if (statuses[i].code == err->code)
            return reply_failure(exchange, statuses[i].status, err);
    return reply_failure(exchange, MHD_HTTP_INTERNAL_SERVER_ERROR, err);
}

static void free_answer(void *answer) {
    answer_free(answer);
}

void keep_answer(struct exchange *exchange, struct answer *answer) {
    arena_defer(exchange->arena, free_answer, answer);
}

struct session *open_project(struct exchange *exchange, const char *project) {
    struct error err;
    struct engine *engine = exchange->doorway->tree->engine;
    struct session *session = session_open(engine, exchange->arena, project, exchange->principal, &err);
    if (session)
        return session;
    error_hint(&err, "the projects are: %s",
               text_join(exchange->arena, engine_project_names(engine, exchange->arena), ", "));
    reply_error(exchange, &err);
    return NULL;
}
