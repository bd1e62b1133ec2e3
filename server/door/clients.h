/* The open connections of both doors. One thread watches them: it cancels the query of one that has gone, and cuts off
 * one that is past its deadline. Any thread may call these. */
#pragma once

#include "base/cancel.h"

enum door { DOOR_POSTGRES, DOOR_HTTP, DOOR_COUNT };
extern const char *const door_names[DOOR_COUNT];

/* Its door owns it, and keeps the socket open from clients_add() to clients_remove(). */
struct client {
    enum door door;
    int socket;
    uint32_t id, secret;     /* set when it is added */
    struct cancel cancel;    /* of its query; its door clears that before the next */
    atomic_bool is_busy;     /* with a request: draining waits for it */
    _Atomic double deadline; /* on clock_seconds(), or 0 */
    struct client *previous, *next;
};

struct clients *clients_start(struct error *err);
void clients_stop(struct clients *clients);                         /* none may be left; accepts NULL */
size_t clients_add(struct clients *clients, struct client *client); /* gives the count of its door's, with it */
void clients_remove(struct clients *clients, struct client *client);
size_t clients_count(struct clients *clients, enum door door);
void clients_cancel(struct clients *clients, uint32_t id, uint32_t secret);

void clients_cut_off(struct clients *clients); /* cancels them all, and ends what they can read */
/* Waits until none is busy, for so long at most, and then cuts them off. */
void clients_drain(struct clients *clients, double seconds);
bool clients_are_draining(const struct clients *clients); /* so that no new request is begun */
