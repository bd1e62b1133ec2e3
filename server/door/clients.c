#include "server/door/clients.h"

#include "base/background.h"
#include "base/clock.h"
#include "base/scram.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define LOOK_SECONDS 0.1
#define FAREWELL_SECONDS 1.0

const char *const door_names[DOOR_COUNT] = {[DOOR_POSTGRES] = "postgres", [DOOR_HTTP] = "http"};

struct clients {
    atomic_bool are_draining;
    struct background background;
    pthread_mutex_t lock; /* for the rest */
    struct client *first;
    size_t counts[DOOR_COUNT];
    uint32_t last_id;
};

static void look_at(struct client *client, double now) {
    struct pollfd event = {.fd = client->socket, .events = POLLRDHUP};
    double deadline = client->deadline;
    if (deadline > 0 && now > deadline) /* its door first gets a moment to say why */
        shutdown(client->socket, now > deadline + FAREWELL_SECONDS ? SHUT_RDWR : SHUT_RD);
    if (client->is_busy && poll(&event, 1, 0) > 0)
        client->cancel.requested = true;
}

static void *watch(void *context) {
    struct clients *clients = context;
    while (background_rest(&clients->background, LOOK_SECONDS)) {
        pthread_mutex_lock(&clients->lock);
        double now = clock_seconds();
        for (struct client *client = clients->first; client; client = client->next)
            look_at(client, now);
        pthread_mutex_unlock(&clients->lock);
    }
    return NULL;
}

struct clients *clients_start(struct error *err) {
    struct clients *clients = heap_alloc(sizeof *clients);
    *clients = (struct clients){.lock = PTHREAD_MUTEX_INITIALIZER};
    if (background_start(&clients->background, watch, clients, err))
        return clients;
    free(clients);
    return NULL;
}

void clients_stop(struct clients *clients) {
    if (!clients)
        return;
    background_stop(&clients->background);
    free(clients);
}

size_t clients_add(struct clients *clients, struct client *client) {
    struct scram_key random = scram_random();
    memcpy(&client->secret, random.bytes, sizeof client->secret);
    pthread_mutex_lock(&clients->lock);
    client->id = clients->last_id = clients->last_id % INT32_MAX + 1;
    client->previous = NULL;
    if ((client->next = clients->first))
        client->next->previous = client;
    clients->first = client;
    size_t count = ++clients->counts[client->door];
    pthread_mutex_unlock(&clients->lock);
    return count;
}

void clients_remove(struct clients *clients, struct client *client) {
    pthread_mutex_lock(&clients->lock);
    *(client->previous ? &client->previous->next : &clients->first) = client->next;
    if (client->next)
        client->next->previous = client->previous;
    clients->counts[client->door]--;
    pthread_mutex_unlock(&clients->lock);
}

size_t clients_count(struct clients *clients, enum door door) {
    pthread_mutex_lock(&clients->lock);
    size_t count = clients->counts[door];
    pthread_mutex_unlock(&clients->lock);
    return count;
}

void clients_cancel(struct clients *clients, uint32_t id, uint32_t secret) {
    pthread_mutex_lock(&clients->lock);
    for (struct client *client = clients->first; client; client = client->next)
        if (client->id == id && client->secret == secret && client->is_busy)
            client->cancel.requested = true;
    pthread_mutex_unlock(&clients->lock);
}

static bool is_any_busy(struct clients *clients) {
    bool is = false;
    pthread_mutex_lock(&clients->lock);
    for (const struct client *client = clients->first; client; client = client->next)
        is |= client->is_busy;
    pthread_mutex_unlock(&clients->lock);
    return is;
}

static void wait_until_idle(struct clients *clients, double seconds) {
    for (double until = clock_seconds() + seconds; is_any_busy(clients) && clock_seconds() < until;)
        clock_sleep(LOOK_SECONDS / 10);
}

void clients_cut_off(struct clients *clients) {
    double now = clock_seconds();
    pthread_mutex_lock(&clients->lock);
    for (struct client *client = clients->first; client; client = client->next) {
        client->cancel.requested = true;
        client->deadline = client->deadline > 0 ? MIN(client->deadline, now) : now;
        shutdown(client->socket, SHUT_RD);
    }
    pthread_mutex_unlock(&clients->lock);
}

void clients_drain(struct clients *clients, double seconds) {
    clients->are_draining = true;
    wait_until_idle(clients, seconds);
    clients_cut_off(clients);
    wait_until_idle(clients, FAREWELL_SECONDS);
}

bool clients_are_draining(const struct clients *clients) {
    return clients->are_draining;
}
