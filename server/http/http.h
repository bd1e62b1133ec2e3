/* The door for HTTP. */
#pragma once

#include "server/door/doorway.h"

/* It borrows the doorway, and the socket, which listens and does not block. */
struct http_door *http_start(const struct doorway *doorway, int socket, struct error *err);
void http_stop(struct http_door *door); /* once the clients are drained; accepts NULL */
