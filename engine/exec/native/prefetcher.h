/* A thread that does small jobs soon, and drops those that it has no time for. Private to the native scan. */
#pragma once

#include "base/cancel.h"

/* A job is an arena and something in it. */
struct prefetch {
    struct arena *arena;
    void (*run)(void *context, const struct cancel *cancel);
    void *context;
};

struct prefetcher *prefetcher_start(void);           /* NULL if it cannot */
void prefetcher_stop(struct prefetcher *prefetcher); /* accepts NULL */
void prefetcher_add(struct prefetcher *prefetcher,
                    struct prefetch job); /* it takes over the arena. Any thread may call it */
