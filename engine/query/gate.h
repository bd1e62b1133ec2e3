/* Lets so many threads through at a time. Heavy queries wait at one, so that light ones always find a core. */
#pragma once

#include "base/cancel.h"

#include <pthread.h>

struct gate {
    pthread_mutex_t lock;
    pthread_cond_t freed;
    size_t free;
};

void gate_init(struct gate *gate, size_t width);
bool gate_enter(struct gate *gate, const struct cancel *cancel, struct error *err);
void gate_leave(struct gate *gate);
