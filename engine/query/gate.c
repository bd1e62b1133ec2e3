#include "engine/query/gate.h"

#include "base/clock.h"

#define CANCEL_CHECK_SECONDS 0.05

void gate_init(struct gate *gate, size_t width) {
    *gate = (struct gate){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, width};
}

bool gate_enter(struct gate *gate, const struct cancel *cancel, struct error *err) {
    pthread_mutex_lock(&gate->lock);
    while (!gate->free && cancel_allows(cancel, err))
        clock_wait(&gate->freed, &gate->lock, CANCEL_CHECK_SECONDS);
    bool entered = gate->free > 0;
    gate->free -= entered;
    pthread_mutex_unlock(&gate->lock);
    return entered;
}

void gate_leave(struct gate *gate) {
    pthread_mutex_lock(&gate->lock);
    gate->free++;
    pthread_cond_signal(&gate->freed);
    pthread_mutex_unlock(&gate->lock);
}
