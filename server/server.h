/* The daemon's listeners: PostgreSQL's protocol, and HTTP. See README.md here. */
#pragma once

#include "fs/tree/tree.h"

/* Its texts are borrowed for the server's life. */
struct server_options {
    const char *postgres, *http;    /* [HOST:]PORT, or NULL */
    const char *tls_cert, *tls_key; /* PEM files, or NULL */
    const char *users;              /* the path of the accounts */
    bool is_insecure;               /* it may listen beyond loopback without TLS */
    size_t most_connections;        /* for each listener; 0 for the default, as the next */
    double idle_seconds;
};
bool server_takes_option(const char *option); /* of -o */
bool server_read_option(struct server_options *options, const char *option, struct error *err);

struct server;
/* Takes its ports and reads its certificate. It starts no thread, so the process may still fork. */
struct server *server_open(struct server_options options, struct error *err);
const char *server_describe(const struct server *server);                             /* a line for each listener */
bool server_start(struct server *server, const struct tree *tree, struct error *err); /* it borrows the tree */
/* Takes no more connections, gives the requests under way a while to end, and closes all. Accepts NULL. */
void server_close(struct server *server);
