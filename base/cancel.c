#include "base/cancel.h"

#include "base/clock.h"

static int reason(const struct cancel *cancel) {
    for (; cancel; cancel = cancel->parent) {
        if (cancel->requested)
            return ECANCELED;
        if (cancel->deadline > 0 && clock_seconds() > cancel->deadline)
            return ETIMEDOUT;
    }
    return 0;
}

bool cancel_fired(const struct cancel *cancel) {
    return reason(cancel) != 0;
}

bool cancel_allows(const struct cancel *cancel, struct error *err) {
    int code = reason(cancel);
    return !code || fail(err, code, code == ECANCELED ? "cancelled" : "the query ran past timeout_seconds");
}

bool cancel_lock(const struct cancel *cancel, pthread_mutex_t *lock, struct error *err) {
    enum { CHECK_MS = 50 };
    for (bool taken = pthread_mutex_trylock(lock) == 0; !taken;) {
        int64_t until = clock_unix_ms() + CHECK_MS;
        taken = pthread_mutex_timedlock(lock, &(struct timespec){until / 1000, until % 1000 * 1000000}) == 0;
        if (!taken && !cancel_allows(cancel, err))
            return false;
    }
    return true;
}
