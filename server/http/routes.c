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
    const char *without = MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, "without");
    if (clients_are_draining(exchange->doorway->clients))
        reply_refusal(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "the server is stopping");
    else if (!text_equal(without, "store") &&
             !engine_reaches_store(exchange->doorway->tree->engine, &(struct error){0}))
        reply_refusal(exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
                      "the store cannot be reached; queries are answered from this node's copies and the sources");
    else
        handle_health(exchange);
}

static void handle_openapi(struct exchange *exchange) {
    reply_text(exchange, JSON_TYPE, openapi_json);
}

static const struct route routes[] = {
    {"GET", "/", handle_asset, .is_open = true},
    {"GET", "/assets/*", handle_asset, .is_open = true},
    {"POST", "/api/v1/session", handle_login, .is_open = true},
    {"GET", "/api/v1/session", .handle = handle_whoami},
    {"DELETE", "/api/v1/session", handle_logout, .is_open = true},
    {"POST", "/api/v1/projects/*/query", .handle = handle_query},
    {"POST", "/api/v1/projects/*/ask", .handle = handle_ask},
    {"POST", "/api/v1/projects/*/describe", .handle = handle_describe},
    {"GET", "/api/v1/projects/*/catalog", .handle = handle_catalog},
    {"POST", "/api/v1/projects/*/check", .handle = handle_check},
    {"POST", "/api/v1/projects/*/tune", .handle = handle_tune},
    {"POST", "/api/v1/projects/*/init", .handle = handle_init},
    {"PUT", "/api/v1/uploads/*", handle_upload, .begin = begin_upload},
    {"GET", "/api/v1/openapi.json", .handle = handle_openapi},
    {"GET", "/files", .handle = handle_get_file},
    {"GET", "/files/*", .handle = handle_get_file},
    {"PUT", "/files/*", .handle = handle_put_file},
    {"DELETE", "/files/*", .handle = handle_delete_file},
    {"GET", "/healthz", handle_health, .is_open = true},
    {"GET", "/readyz", handle_readiness, .is_open = true},
    {"GET", "/metrics", .handle = handle_metrics},
    {"POST", "/kylin/api/query", .handle = handle_kylin_query},
    {"POST", "/kylin/api/query/prestate", .handle = handle_kylin_query},
    {"GET", "/kylin/api/tables_and_columns", .handle = handle_kylin_tables_and_columns},
    {"GET", "/kylin/api/query/tables_and_columns", .handle = handle_kylin_tables_and_columns},
    {"GET", "/kylin/api/tables", .handle = handle_kylin_tables},
    {"GET", "/kylin/api/projects", .handle = handle_kylin_projects},
    {"GET", "/kylin/api/user/authentication", .handle = handle_kylin_authentication},
    {"POST", "/kylin/api/user/authentication", .handle = handle_kylin_authentication},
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
