/* A thread that works and rests until it is stopped. Its owner embeds it, zeroed but for stop.parent. */
#pragma once

#include "base/cancel.h"

struct background {
    struct cancel stop;   /* for the thread's work to heed. A parent that fires does not end a rest */
    pthread_mutex_t lock; /* the owner may guard its own data with it, once the thread is started */
    pthread_cond_t woken; /* a signal ends a rest early */
    pthread_t thread;
};

bool background_start(struct background *background, void *(*serve)(void *context), void *context, struct error *err);
/* For the thread itself, without the lock. False once it is to stop, and then it does not wait. */
bool background_rest(struct background *background, double seconds);
/* Fires `stop` and wakes the thread, without waiting for it: several can then end at once. */
void background_interrupt(struct background *background);
void background_stop(struct background *background); /* interrupts it, and waits for its end */
