/* How many queries a process has answered, and how long they took. */
#pragma once

#include "base/arena.h"

#define QUERY_SECONDS_BOUNDS                                                                                           \
    { 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60 }
enum { QUERY_SECONDS_BUCKETS = 8, MOST_KINDS_OF_QUERY = 32 };

struct query_count {
    const char *door, *route; /* constants; the route of a failure is "error" */
    uint64_t count, cached;
    uint64_t within[QUERY_SECONDS_BUCKETS]; /* those that took no longer than each bound */
    double seconds;
};

struct query_counts {
    struct query_count kinds[MOST_KINDS_OF_QUERY];
    size_t len;
};
