/* One request and its reply. Private to this folder. All of it lives in its arena, until the reply has been sent. */
#pragma once

#include "base/document.h"
#include "server/door/doorway.h"
#include "server/http/tickets.h"

#include <jansson.h>
#include <microhttpd.h>

#define JSON_TYPE "application/json"
#define TEXT_TYPE "text/plain; charset=utf-8"

struct header {
    const char *name, *value;
};

/* Its body is the first of these three that it has. */
struct reply {
    unsigned status; /* 0 until there is one */
    VEC(struct header) headers;
    const struct spool *spool;
    /* Appends to `text` each time that has been sent; nothing at the end. False cuts the reply off. */
    bool (*more)(void *context, struct buf *text);
    void *context;
    struct buf text;
    bool is_a_page; /* of our own, with headers of its own for caches and scripts */
};

struct exchange {
    struct arena *arena;
    const struct doorway *doorway;
    struct MHD_Connection *connection;
    struct client *client;
    const char *method, *path; /* HEAD counts as GET; the path is decoded */
    const char *rest;          /* what a route's star stands for */
    struct principal principal;
    struct tickets *tickets;
    struct buf body;
    struct new_file *upload; /* if it is set, the body goes there */
    struct reply reply;
};

/* reply.c */
const char *request_header(const struct exchange *exchange, const char *name); /* or NULL */
bool request_arguments(struct exchange *exchange,
                       parameter_list *arguments); /* of its URL; false once it has refused */
void add_header(struct exchange *exchange, const char *name, const char *value);
void reply_text(struct exchange *exchange, const char *type, const char *text);
void reply_json(struct exchange *exchange, json_t *json); /* it takes over the reference */
void reply_bytes(struct exchange *exchange, const char *type, const struct spool *bytes);
void tell_route(struct exchange *exchange, const struct answer *answer); /* in headers */
const char *media_type(const char *name);                                /* by its suffix */
/* Both are false. The second takes its status from the error's code. */
bool reply_refusal(struct exchange *exchange, unsigned status, const char *format, ...) PRINTF_LIKE(3, 4);
bool reply_error(struct exchange *exchange, const struct error *err);
json_t *error_to_json(const struct error *err); /* a new reference */
/* The body as an object with only these keys; an empty body has none. A mistake fails the document. */
struct place request_document(struct exchange *exchange, const char *keys);
bool request_is_sound(struct exchange *exchange, struct place root);          /* false once it has refused */
void keep_answer(struct exchange *exchange, struct answer *answer);           /* it is freed with the arena */
struct session *open_project(struct exchange *exchange, const char *project); /* NULL once it has refused */

/* parameters.c. A mistake fails the document. */
struct parameter parameter_from_json(struct place place); /* one plain value, without a name */
parameter_list parameters_from_json(struct place place);  /* an object by name, or an array */

/* routes.c. A route's handler makes the reply. */
struct route {
    const char *method, *path;
    void (*handle)(struct exchange *exchange);
    bool is_open;                             /* without a login */
    void (*begin)(struct exchange *exchange); /* before the body comes; or NULL */
};
const struct route *route_find(struct exchange *exchange); /* if there is none, one that says so */

/* login.c. Both are false once they have refused. */
bool check_login(struct exchange *exchange); /* sets the principal */
bool check_site(struct exchange *exchange);

void handle_login(struct exchange *exchange);
void handle_logout(struct exchange *exchange);
void handle_whoami(struct exchange *exchange);
void handle_asset(struct exchange *exchange);
void handle_catalog(struct exchange *exchange);
void handle_describe(struct exchange *exchange);
void handle_ask(struct exchange *exchange);
void handle_check(struct exchange *exchange);
void handle_tune(struct exchange *exchange);
void handle_init(struct exchange *exchange);
void begin_upload(struct exchange *exchange);
void handle_upload(struct exchange *exchange);
void handle_query(struct exchange *exchange);
void handle_get_file(struct exchange *exchange);
void handle_put_file(struct exchange *exchange);
void handle_delete_file(struct exchange *exchange);
void handle_metrics(struct exchange *exchange);
void handle_kylin_query(struct exchange *exchange);
void handle_kylin_tables_and_columns(struct exchange *exchange);
void handle_kylin_tables(struct exchange *exchange);
void handle_kylin_projects(struct exchange *exchange);
void handle_kylin_authentication(struct exchange *exchange);
