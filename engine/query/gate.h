/* Lets so many threads through at a time. Heavy queries wait at one, so that light ones always find a core. */
#pragma once

#include "base/cancel.h"

#include <pthread.h>
#include <sys/types.h>

struct gate {
    pthread_mutex_t lock;
    pthread_cond_t freed;
    size_t width;
    uint64_t *inside; /* a user for each thread that is through */
    size_t count;
};

/* One user may take the whole width. There is one more place, which only the others can take. */
void gate_init(struct gate *gate, size_t width);
void gate_destroy(struct gate *gate);
bool gate_enter(struct gate *gate, uint64_t user, const struct cancel *cancel, struct error *err);
void gate_leave(struct gate *gate, uint64_t user);
