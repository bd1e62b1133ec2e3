/* One request's share of an outcome, and how long it took. engine/api/answer.h has what doors may do with it. */
#pragma once

#include "engine/query/outcome.h"

enum timing { TIMING_PARSE, TIMING_BIND, TIMING_PLAN, TIMING_EXECUTE, TIMING_ENCODE, TIMING_COUNT };
extern const char *const timing_names[TIMING_COUNT];

struct answer {
    struct outcome *outcome; /* it holds a reference */
    bool is_cached;          /* another request made the outcome */
    double seconds[TIMING_COUNT], total_seconds;
    int64_t as_of_ms; /* when its remote tables and streams were last known to be so; 0 without any */
};

struct answer *answer_new(struct outcome *outcome); /* it takes over the reference */
