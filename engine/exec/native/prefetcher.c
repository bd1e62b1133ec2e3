#include "engine/exec/native/prefetcher.h"

#include <pthread.h>
#include <stdlib.h>

enum { MOST_WAITING = 8 };

struct prefetcher {
    struct cancel stop;
    pthread_t thread;
    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t changed;
    struct prefetch waiting[MOST_WAITING];
    size_t count;
};

/* It has no arena once all is done and the prefetcher is told to stop. */
static struct prefetch take_latest(struct prefetcher *prefetcher) {
    pthread_mutex_lock(&prefetcher->lock);
    while (!prefetcher->count && !cancel_fired(&prefetcher->stop))
        pthread_cond_wait(&prefetcher->changed, &prefetcher->lock);
    struct prefetch job = prefetcher->count ? prefetcher->waiting[--prefetcher->count] : (struct prefetch){0};
    pthread_mutex_unlock(&prefetcher->lock);
    return job;
}

static void *serve(void *context) {
    struct prefetcher *prefetcher = context;
    for (struct prefetch job; (job = take_latest(prefetcher)).arena; arena_free(job.arena))
        if (!cancel_fired(&prefetcher->stop))
            job.run(job.context, &prefetcher->stop);
    return NULL;
}

struct prefetcher *prefetcher_start(void) {
    struct prefetcher *prefetcher = heap_alloc(sizeof *prefetcher);
    *prefetcher = (struct prefetcher){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    if (pthread_create(&prefetcher->thread, NULL, serve, prefetcher) == 0)
        return prefetcher;
    free(prefetcher);
    return NULL;
}

void prefetcher_stop(struct prefetcher *prefetcher) {
    if (!prefetcher)
        return;
    pthread_mutex_lock(&prefetcher->lock);
    prefetcher->stop.requested = true;
    pthread_cond_signal(&prefetcher->changed);
    pthread_mutex_unlock(&prefetcher->lock);
    pthread_join(prefetcher->thread, NULL);
    free(prefetcher);
}

void prefetcher_add(struct prefetcher *prefetcher, struct prefetch job) {
    pthread_mutex_lock(&prefetcher->lock);
    bool has_room = prefetcher->count < MOST_WAITING;
    if (has_room)
        prefetcher->waiting[prefetcher->count++] = job;
    pthread_cond_signal(&prefetcher->changed);
    pthread_mutex_unlock(&prefetcher->lock);
    if (!has_room)
        arena_free(job.arena);
}
