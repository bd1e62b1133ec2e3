#include "server/postgres/wire.h"

#include "server/door/listen.h"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

enum { READ_SIZE = 8192, FLUSH_SIZE = 1 << 16 };

void wire_open(struct wire *wire, int socket) {
    *wire = (struct wire){.socket = socket};
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 1}, sizeof(struct timeval));
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = (time_t)MESSAGE_SECONDS},
               sizeof(struct timeval));
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    socket_keep_alive(socket);
}

void wire_close(struct wire *wire) {
    if (wire_flush(wire) && wire->tls)
        gnutls_bye(wire->tls, GNUTLS_SHUT_WR);
    if (wire->tls)
        gnutls_deinit(wire->tls);
    buf_free(&wire->in);
    buf_free(&wire->out);
}

bool wire_start_tls(struct wire *wire, gnutls_certificate_credentials_t credentials) {
    int code = GNUTLS_E_AGAIN;
    if (wire->taken < wire->in.len || !wire_flush(wire) ||
        gnutls_init(&wire->tls, GNUTLS_SERVER | GNUTLS_NO_SIGNAL | GNUTLS_NO_TICKETS) < 0 ||
        gnutls_priority_set_direct(wire->tls, TLS_PRIORITIES, NULL) < 0 ||
        gnutls_credentials_set(wire->tls, GNUTLS_CRD_CERTIFICATE, credentials) < 0)
        code = GNUTLS_E_INTERNAL_ERROR;
    else
        gnutls_transport_set_int(wire->tls, wire->socket);
    while (code == GNUTLS_E_AGAIN || code == GNUTLS_E_INTERRUPTED)
        code = gnutls_handshake(wire->tls);
    wire->is_broken |= code < 0;
    return code >= 0;
}

/* Gives how many bytes; 0 if the wait ran out, and -1 at the end. So does the next. */
static ssize_t receive_plain(int socket, char *into, size_t size, int flags) {
    ssize_t got = recv(socket, into, size, flags);
    if (got > 0)
        return got;
    return got < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : -1;
}

static ssize_t receive_some(struct wire *wire, char *into, size_t size) {
    if (!wire->tls)
        return receive_plain(wire->socket, into, size, 0);
    /* GnuTLS must not meet the end of its input: it could then not tell a client that is cut off why. */
    ssize_t waiting = gnutls_record_check_pending(wire->tls) ? 1 : receive_plain(wire->socket, into, 1, MSG_PEEK);
    if (waiting <= 0)
        return waiting;
    ssize_t got = gnutls_record_recv(wire->tls, into, size);
    if (got > 0)
        return got;
    return got == GNUTLS_E_AGAIN || got == GNUTLS_E_INTERRUPTED ? 0 : -1;
}

/* The buffer grows with what has come, and not with what a client claims. */
static ssize_t fill(struct wire *wire) {
    struct buf *in = &wire->in;
    size_t kept = in->len - wire->taken, room = MAX(kept, (size_t)READ_SIZE);
    if (wire->taken)
        memmove(in->bytes, in->bytes + wire->taken, kept);
    wire->taken = 0;
    buf_truncate(in, kept);
    ssize_t got = wire_flush(wire) ? receive_some(wire, buf_extend(in, room), room) : -1;
    buf_truncate(in, kept + (size_t)MAX(got, 0));
    return got;
}

static enum arrival take_message(struct wire *wire, size_t limit, char *type, struct cell *body) {
    struct byte_reader reader = {.at = buf_text(&wire->in) + wire->taken, .left = wire->in.len - wire->taken};
    if (type)
        *type = (char)take_integer(&reader, 1);
    size_t length = (size_t)take_integer(&reader, 4) - sizeof(int32_t);
    if (!reader.is_broken && length > limit)
        return ARRIVAL_TOO_LONG;
    *body = (struct cell){.text = take_bytes(&reader, length), .length = length};
    if (reader.is_broken)
        return ARRIVAL_PART;
    wire->taken = wire->in.len - reader.left;
    return ARRIVED;
}

bool wire_peek(const struct wire *wire, char *type, struct cell *body) {
    struct wire copy = *wire;
    return take_message(&copy, SIZE_MAX / 2, type, body) == ARRIVED;
}

enum arrival wire_receive(struct wire *wire, size_t limit, char *type, struct cell *body) {
    enum arrival arrival = take_message(wire, limit, type, body);
    if (arrival != ARRIVAL_PART)
        return arrival;
    if (fill(wire) < 0)
        return ARRIVAL_END;
    if (wire->in.len)
        return take_message(wire, limit, type, body);
    buf_free(&wire->in);
    buf_free(&wire->out);
    return ARRIVAL_NONE;
}

size_t wire_begin(struct wire *wire, char type) {
    buf_byte(&wire->out, type);
    return begin_counted(&wire->out);
}

void wire_end(struct wire *wire, size_t start) {
    end_counted(&wire->out, start, true);
    if (wire->out.len >= FLUSH_SIZE && !wire->holds_back)
        wire_flush(wire);
}

void wire_send(struct wire *wire, char type) {
    wire_end(wire, wire_begin(wire, type));
}

bool wire_flush(struct wire *wire) {
    for (size_t sent = 0; !wire->is_broken && sent < wire->out.len;) {
        const char *bytes = wire->out.bytes + sent;
        ssize_t count = wire->tls ? gnutls_record_send(wire->tls, bytes, wire->out.len - sent)
                                  : send(wire->socket, bytes, wire->out.len - sent, MSG_NOSIGNAL);
        wire->is_broken = count < 0 && (wire->tls ? count != GNUTLS_E_INTERRUPTED : errno != EINTR);
        sent += (size_t)MAX(count, 0);
    }
    buf_truncate(&wire->out, 0);
    return !wire->is_broken;
}

/* The kernel counts its own records against the buffer's size, for which it allows as much again. */
size_t wire_room(const struct wire *wire) {
    int size = 0, queued = 0;
    if (getsockopt(wire->socket, SOL_SOCKET, SO_SNDBUF, &size, &(socklen_t){sizeof size}) != 0 ||
        ioctl(wire->socket, SIOCOUTQ, &queued) != 0)
        return 0;
    return (size_t)MAX(size / 2 - queued, 0);
}
