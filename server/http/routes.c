/* Which handler a request goes to. openapi.json describes the same routes. */
#include "server/http/exchange.h"

#include "base/embed.h"
#include "base/text.h"

#include <string.h>

EMBED(openapi_json, "server/http/openapi.json");

static void handle_health(struct exchange *exchange) {
    reply_text(exchange, TEXT_TYPE, "ok\n");
}

static void handle_readiness(struct exchange *exchange) {
    if (clients_are_draining(exchange->doorway->clients))
        reply_refusal(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "the server is stopping");
    else
        handle_health(exchange);
}

static void handle_openapi(struct exchange *exchange) {
    reply_text(exchange, JSON_TYPE, openapi_json);
}

static const struct route routes[] = {
    {"POST", "/api/v1/projects/*/query", handle_query, false},
    {"GET", "/api/v1/openapi.json", handle_openapi, false},
    {"GET", "/files", handle_get_file, false},
    {"GET", "/files/*", handle_get_file, false},
    {"PUT", "/files/*", handle_put_file, false},
    {"DELETE", "/files/*", handle_delete_file, false},
    {"GET", "/healthz", handle_health, true},
    {"GET", "/readyz", handle_readiness, true},
    {"GET", "/metrics", handle_metrics, false},
    {"POST", "/kylin/api/query", handle_kylin_query, false},
    {"POST", "/kylin/api/query/prestate", handle_kylin_query, false},
    {"GET", "/kylin/api/tables_and_columns", handle_kylin_tables_and_columns, false},
    {"GET", "/kylin/api/query/tables_and_columns", handle_kylin_tables_and_columns, false},
    {"GET", "/kylin/api/tables", handle_kylin_tables, false},
    {"GET", "/kylin/api/projects", handle_kylin_projects, false},
    {"GET", "/kylin/api/user/authentication", handle_kylin_authentication, false},
    {"POST", "/kylin/api/user/authentication", handle_kylin_authentication, false},
};

/* What the star stands for, or "" if there is none; NULL if the path is another. */
static const char *match(struct arena *arena, const char *pattern, const char *path) {
    const char *star = strchr(pattern, '*');
    if (!star)
        return text_equal(pattern, path) ? "" : NULL;
    size_t before = (size_t)(star - pattern), fixed = strlen(pattern) - 1;
    return strlen(path) >= fixed && strncmp(path, pattern, before) == 0 && text_ends(path, star + 1)
               ? arena_slice(arena, path + before, strlen(path) - fixed)
               : NULL;
}

static void handle_stray(struct exchange *exchange) {
    strings methods = {0};
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (match(exchange->arena, routes[i].path, exchange->path))
            PUSH(exchange->arena, methods, routes[i].method);
    const char *allowed = text_join(exchange->arena, methods, ", ");
    if (!methods.len) {
        reply_refusal(exchange, MHD_HTTP_NOT_FOUND, "there is no such route; /api/v1/openapi.json lists them");
        return;
    }
    add_header(exchange, MHD_HTTP_HEADER_ALLOW, allowed);
    reply_refusal(exchange, MHD_HTTP_METHOD_NOT_ALLOWED, "this route takes %s", allowed);
}

const struct route *route_find(struct exchange *exchange) {
    static const struct route stray = {.handle = handle_stray};
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (text_equal(routes[i].method, exchange->method) &&
            (exchange->rest = match(exchange->arena, routes[i].path, exchange->path)))
            return &routes[i];
    return &stray;
}
