#include "engine/exec/native/prefetcher.h"

#include "base/background.h"

#include <stdlib.h>

enum { MOST_WAITING = 8 };

struct prefetcher {
    struct background background; /* its lock guards the rest */
    struct prefetch waiting[MOST_WAITING];
    size_t count;
};

/* It has no arena once all is done and the prefetcher is told to stop. */
static struct prefetch take_latest(struct prefetcher *prefetcher) {
    pthread_mutex_lock(&prefetcher->background.lock);
    while (!prefetcher->count && !cancel_fired(&prefetcher->background.stop))
        pthread_cond_wait(&prefetcher->background.woken, &prefetcher->background.lock);
    struct prefetch job = prefetcher->count ? prefetcher->waiting[--prefetcher->count] : (struct prefetch){0};
    pthread_mutex_unlock(&prefetcher->background.lock);
    return job;
}

static void *serve(void *context) {
    struct prefetcher *prefetcher = context;
    for (struct prefetch job; (job = take_latest(prefetcher)).arena; arena_free(job.arena))
        if (!cancel_fired(&prefetcher->background.stop))
            job.run(job.context, &prefetcher->background.stop);
    return NULL;
}

struct prefetcher *prefetcher_start(void) {
    struct prefetcher *prefetcher = heap_alloc(sizeof *prefetcher);
    *prefetcher = (struct prefetcher){0};
    if (background_start(&prefetcher->background, serve, prefetcher, &(struct error){0}))
        return prefetcher;
    free(prefetcher);
    return NULL;
}

void prefetcher_stop(struct prefetcher *prefetcher) {
    if (!prefetcher)
        return;
    background_stop(&prefetcher->background);
    free(prefetcher);
}

void prefetcher_add(struct prefetcher *prefetcher, struct prefetch job) {
    pthread_mutex_lock(&prefetcher->background.lock);
    bool has_room = prefetcher->count < MOST_WAITING;
    if (has_room)
        prefetcher->waiting[prefetcher->count++] = job;
    pthread_cond_signal(&prefetcher->background.woken);
    pthread_mutex_unlock(&prefetcher->background.lock);
    if (!has_room)
        arena_free(job.arena);
}
