/* The door for PostgreSQL's protocol. */
#pragma once

#include "server/door/doorway.h"

/* It borrows the doorway, and the socket, which listens and does not block. */
struct postgres_door *postgres_start(const struct doorway *doorway, int socket, struct error *err);
void postgres_stop(struct postgres_door *door); /* once the clients are drained; accepts NULL */
