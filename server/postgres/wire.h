/* A client's socket, with or without TLS, as messages in and out. For one thread at a time. */
#pragma once

#include "base/rows.h"
#include "server/door/doorway.h"
#include "server/postgres/bytes.h"

struct wire {
    int socket;
    gnutls_session_t tls; /* or NULL */
    struct buf in, out;
    size_t taken;    /* of `in` */
    bool holds_back; /* only wire_flush() sends */
    bool is_broken;  /* nothing more can be sent */
};

void wire_open(struct wire *wire, int socket);
void wire_close(struct wire *wire); /* it sends what is left; the socket stays open */
/* It fails if the client sent more after its request, which TLS would seem to cover. */
bool wire_start_tls(struct wire *wire, gnutls_certificate_credentials_t credentials);

enum arrival {
    ARRIVED,
    ARRIVAL_NONE, /* for a second, nothing at all; the buffers have been freed */
    ARRIVAL_PART, /* some of a message: ask again */
    ARRIVAL_TOO_LONG,
    ARRIVAL_END,
};
/* The body lasts until the next call. Without `type`, it reads a startup message, which has none. What was written is
 * sent before it waits. */
enum arrival wire_receive(struct wire *wire, size_t limit, char *type, struct cell *body);
bool wire_peek(const struct wire *wire, char *type, struct cell *body); /* at the next, if it is here already */

/* A message is written to `out`, between these two. */
size_t wire_begin(struct wire *wire, char type);
void wire_end(struct wire *wire, size_t start);
void wire_send(struct wire *wire, char type); /* one without a body */
/* It waits for the client to take the bytes, and so holds back whoever makes them. False once it is broken. */
bool wire_flush(struct wire *wire);
size_t wire_room(const struct wire *wire); /* how much could be sent now without waiting */
