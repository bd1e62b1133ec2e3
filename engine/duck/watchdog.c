#include "engine/duck/watchdog.h"

#include "base/clock.h"

#define TICK_SECONDS 0.01
enum { IDLE_TICKS_BEFORE_EXIT = 100 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct watched *watching; /* under lock */
static bool running;             /* under lock */

static void *patrol(void *unused) {
    pthread_mutex_lock(&lock);
    for (int idle = 0; idle < IDLE_TICKS_BEFORE_EXIT; idle = watching ? 0 : idle + 1) {
        pthread_mutex_unlock(&lock);
        clock_sleep(TICK_SECONDS);
        pthread_mutex_lock(&lock);
        /* Again at every tick: DuckDB forgets an interrupt when its next statement starts. */
        for (struct watched *watched = watching; watched; watched = watched->next)
            if (cancel_fired(watched->cancel))
                duckdb_interrupt(watched->connection);
    }
    running = false;
    pthread_mutex_unlock(&lock);
    return NULL;
}

void watchdog_add(struct watched *watched) {
    pthread_mutex_lock(&lock);
    watched->next = watching;
    watching = watched;
    pthread_t thread;
    if (!running && (running = pthread_create(&thread, NULL, patrol, NULL) == 0))
        pthread_detach(thread);
    pthread_mutex_unlock(&lock);
}

void watchdog_remove(struct watched *watched) {
    pthread_mutex_lock(&lock);
    struct watched **link = &watching;
    while (*link != watched)
        link = &(*link)->next;
    *link = watched->next;
    pthread_mutex_unlock(&lock);
}
