/* Lets one thread stop another's work. All zeroes never fires. */
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>

struct cancel {
    atomic_bool requested;
    _Atomic double deadline;     /* on clock_seconds(), or 0 */
    const struct cancel *parent; /* this one fires when that one does */
};

bool cancel_fired(const struct cancel *cancel); /* accepts NULL */
/* False, with ECANCELED or ETIMEDOUT in err, once it has fired. */
bool cancel_allows(const struct cancel *cancel, struct error *err);
/* Takes the lock, unless it fires first. */
bool cancel_lock(const struct cancel *cancel, pthread_mutex_t *lock, struct error *err);
