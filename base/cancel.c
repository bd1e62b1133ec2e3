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
