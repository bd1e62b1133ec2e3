/* The listener. A connection has a thread while it is active. After an idle second it gives that back, with the stack
 * and the allocators' caches that queries have filled, and waits in the listener's epoll set. */
#include "server/postgres/postgres.h"

#include "base/clock.h"
#include "base/log.h"
#include "server/postgres/connection.h"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#define PAUSE_SECONDS 0.05
enum { LOOK_MS = 100, EVENTS_AT_ONCE = 64 };

struct postgres_door {
    const struct doorway *doorway;
    int socket, epoll;
    pthread_t listener;
    atomic_bool is_closing;
    pthread_mutex_t lock; /* for the rest */
    size_t threads;
    pthread_t last_ended; /* each joins the one before, and the listener the last */
    bool has_ended;
};

static bool watch(struct postgres_door *door, int socket, void *connection) {
    return epoll_ctl(door->epoll, EPOLL_CTL_ADD, socket,
                     &(struct epoll_event){.events = EPOLLIN, .data.ptr = connection}) == 0;
}

static void *serve(void *context) {
    struct connection *connection = context;
    struct postgres_door *door = connection->door;
    if (!connection_serve(connection) || !watch(door, connection->wire.socket, connection))
        connection_free(connection);
    pthread_mutex_lock(&door->lock);
    pthread_t before = door->last_ended;
    bool has_ended = door->has_ended;
    door->last_ended = pthread_self();
    door->has_ended = true;
    door->threads--;
    pthread_mutex_unlock(&door->lock);
    if (has_ended)
        pthread_join(before, NULL);
    return NULL;
}

static void give_thread(struct postgres_door *door, struct connection *connection) {
    pthread_t thread;
    pthread_mutex_lock(&door->lock);
    bool has_one = pthread_create(&thread, NULL, serve, connection) == 0;
    door->threads += has_one;
    pthread_mutex_unlock(&door->lock);
    if (has_one)
        return;
    refuse_for_good(connection, "53000", "the server cannot start another thread");
    connection_free(connection);
}

/* A few past the limit are let in far enough to cancel a query, or to be told why not in a way that they understand. */
static void admit(struct postgres_door *door) {
    const struct doorway *doorway = door->doorway;
    int socket = accept4(door->socket, NULL, NULL, SOCK_CLOEXEC);
    if (socket < 0 && errno != EAGAIN && errno != ECONNABORTED && errno != EINTR) {
        log_line(LOG_WARNING, "cannot accept a connection: %s", strerror(errno));
        clock_sleep(PAUSE_SECONDS);
    }
    if (socket < 0)
        return;
    struct connection *connection = connection_new(doorway, socket);
    size_t count = clients_add(doorway->clients, &connection->client);
    connection->door = door;
    connection->is_one_too_many = count > doorway->most_connections;
    if (count <= doorway->most_connections + SPARE_CONNECTIONS) {
        give_thread(door, connection);
        return;
    }
    refuse_for_good(connection, "53300", "too many connections: the limit is max_connections=%zu",
                    doorway->most_connections);
    connection_free(connection);
}

static bool is_over(struct postgres_door *door) {
    pthread_mutex_lock(&door->lock);
    bool is = !door->threads && !clients_count(door->doorway->clients, DOOR_POSTGRES);
    pthread_mutex_unlock(&door->lock);
    return is;
}

static void *listen_to_all(void *context) {
    struct postgres_door *door = context;
    struct epoll_event events[EVENTS_AT_ONCE];
    for (bool accepts = true; accepts || !is_over(door);) {
        int count = epoll_wait(door->epoll, events, EVENTS_AT_ONCE, accepts ? LOOK_MS : 1);
        for (int i = 0; i < count; i++) {
            struct connection *connection = events[i].data.ptr;
            if (!connection) {
                admit(door);
                continue;
            }
            epoll_ctl(door->epoll, EPOLL_CTL_DEL, connection->wire.socket, NULL);
            give_thread(door, connection);
        }
        if (accepts && door->is_closing) {
            epoll_ctl(door->epoll, EPOLL_CTL_DEL, door->socket, NULL);
            accepts = false;
        }
        if (!accepts) /* those that came while the others were drained */
            clients_cut_off(door->doorway->clients);
    }
    if (door->has_ended)
        pthread_join(door->last_ended, NULL);
    return NULL;
}

struct postgres_door *postgres_start(const struct doorway *doorway, int socket, struct error *err) {
    struct postgres_door *door = heap_alloc(sizeof *door);
    *door = (struct postgres_door){
        .doorway = doorway, .socket = socket, .epoll = epoll_create1(EPOLL_CLOEXEC), .lock = PTHREAD_MUTEX_INITIALIZER};
    if (door->epoll >= 0 && watch(door, socket, NULL) &&
        (errno = pthread_create(&door->listener, NULL, listen_to_all, door)) == 0)
        return door;
    error_from_errno(err, "cannot start the listener");
    if (door->epoll >= 0)
        close(door->epoll);
    free(door);
    return NULL;
}

void postgres_stop(struct postgres_door *door) {
    if (!door)
        return;
    door->is_closing = true;
    pthread_join(door->listener, NULL);
    close(door->epoll);
    free(door);
}
