#include "server/door/listen.h"

#include "base/number.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

static struct peer describe(const struct sockaddr_storage *address) {
    struct peer peer = {0};
    const struct in_addr *four = &((const struct sockaddr_in *)address)->sin_addr;
    const struct in6_addr *six = &((const struct sockaddr_in6 *)address)->sin6_addr;
    if (address->ss_family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(six)) {
        inet_ntop(AF_INET6, six, peer.host, sizeof peer.host);
        peer.is_loopback = IN6_IS_ADDR_LOOPBACK(six);
    } else if (address->ss_family == AF_INET || address->ss_family == AF_INET6) {
        uint32_t number = address->ss_family == AF_INET ? four->s_addr : six->s6_addr32[3];
        inet_ntop(AF_INET, &number, peer.host, sizeof peer.host);
        peer.is_loopback = ntohl(number) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    }
    return peer;
}

struct peer peer_of(int socket) {
    struct sockaddr_storage address = {0};
    getpeername(socket, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    return describe(&address);
}

static bool resolve(struct arena *arena, const char *written, struct sockaddr_storage *address, socklen_t *size,
                    struct error *err) {
    const char *colon = strrchr(written, ':'), *port = colon ? colon + 1 : written,
               *host = colon ? arena_slice(arena, written, (size_t)(colon - written)) : "127.0.0.1";
    struct addrinfo *found;
    int128 number;
    if (!*host || !number_parse(port, strlen(port), 0, &number) || number < 0 || number > UINT16_MAX)
        return fail(err, EINVAL, "\"%s\" is no [HOST:]PORT, such as 5433 or 0.0.0.0:5433", written);
    if (*host == '[' && colon && colon[-1] == ']')
        host = arena_slice(arena, host + 1, strlen(host) - 2);
    int code =
        getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, &found);
    if (code || !found)
        return fail(err, EINVAL, "cannot listen on %s: %s", written, gai_strerror(code));
    const struct addrinfo *chosen = found;
    for (const struct addrinfo *other = found; other; other = other->ai_next) /* every client tries that one */
        chosen = other->ai_family == AF_INET && chosen->ai_family != AF_INET ? other : chosen;
    memcpy(address, chosen->ai_addr, *size = chosen->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

bool listener_open(struct arena *arena, const char *written, bool may_be_public, struct listener *listener,
                   struct error *err) {
    struct sockaddr_storage address = {0};
    socklen_t size;
    if (!resolve(arena, written, &address, &size, err))
        return false;
    struct peer own = describe(&address);
    if (!own.is_loopback && !may_be_public) {
        error_set(err, EINVAL, "%s is not loopback, so passwords and results would cross the network in plain text",
                  written);
        error_hint(err, "add -o tls_cert=FILE,tls_key=FILE; or -o insecure, behind a proxy that has TLS");
        return false;
    }
    int fd = socket(address.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, (struct sockaddr *)&address, size) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) != 0) {
        error_from_errno(err, "cannot listen on %s", written);
        if (fd >= 0)
            close(fd);
        return false;
    }
    unsigned port = ntohs(((struct sockaddr_in *)&address)->sin_port); /* both families have it there */
    *listener = (struct listener){.socket = fd,
                                  .address = strchr(own.host, ':') ? arena_printf(arena, "[%s]:%u", own.host, port)
                                                                   : arena_printf(arena, "%s:%u", own.host, port)};
    return true;
}

void socket_keep_alive(int socket) {
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &(int){60}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &(int){10}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPCNT, &(int){5}, sizeof(int));
}
