#include "engine/query/gate.h"

#include "base/clock.h"

#include <assert.h>
#include <stdlib.h>

#define CANCEL_CHECK_SECONDS 0.05

void gate_init(struct gate *gate, size_t width) {
    *gate = (struct gate){.lock = PTHREAD_MUTEX_INITIALIZER,
                          .freed = PTHREAD_COND_INITIALIZER,
                          .width = width,
                          .inside = heap_alloc((width + 1) * sizeof(uint64_t)),
                          .count = 0};
}

void gate_destroy(struct gate *gate) {
    free(gate->inside);
}

static bool has_room(const struct gate *gate, uint64_t user) {
    size_t own = 0;
    for (size_t i = 0; i < gate->count; i++)
        own += gate->inside[i] == user;
    return gate->count < gate->width || (gate->count == gate->width && !own);
}

bool gate_enter(struct gate *gate, uint64_t user, const struct cancel *cancel, struct error *err) {
    pthread_mutex_lock(&gate->lock);
    while (!has_room(gate, user) && cancel_allows(cancel, err))
        clock_wait(&gate->freed, &gate->lock, CANCEL_CHECK_SECONDS);
    bool entered = has_room(gate, user);
    if (entered)
        gate->inside[gate->count++] = user;
    pthread_mutex_unlock(&gate->lock);
    return entered;
}

void gate_leave(struct gate *gate, uint64_t user) {
    pthread_mutex_lock(&gate->lock);
    assert(gate->count > 0);
    size_t place = 0;
    while (gate->inside[place] != user)
        place++;
    gate->inside[place] = gate->inside[--gate->count];
    pthread_cond_broadcast(&gate->freed);
    pthread_mutex_unlock(&gate->lock);
}
