/* Where the execution of a query spent its time. */
#pragma once

#include "base/arena.h"

struct operator_time {
    const char *name;
    unsigned depth; /* it feeds the nearest one before it that is less deep */
    double seconds; /* its own, added up over all threads */
    int64_t rows;   /* that it gave; -1 if the reader may not know */
};

struct profile {
    struct arena *arena;
    VEC(struct operator_time) operators;
    double last_ended; /* on clock_seconds() */
};

/* For operators that run one after another: this one has taken the time since the last. It borrows the name. */
void profile_note(struct profile *profile, const char *name, size_t rows);
