/* Sockets and their addresses. */
#pragma once

#include "base/error.h"

#include <netinet/in.h>

struct listener {
    int socket;          /* the caller closes it */
    const char *address; /* with its port, in the arena */
};
/* On [HOST:]PORT, by default of loopback. Another host is refused unless it `may_be_public`. */
bool listener_open(struct arena *arena, const char *address, bool may_be_public, struct listener *listener,
                   struct error *err);

struct peer {
    char host[INET6_ADDRSTRLEN];
    bool is_loopback;
};
struct peer peer_of(int socket);
void socket_keep_alive(int socket); /* so that a client whose machine is gone is noticed, within two minutes */
