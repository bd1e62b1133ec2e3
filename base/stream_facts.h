/* How far a table that grows has been read, for status files and metrics. */
#pragma once

#include "base/arena.h"

struct stream_facts {
    const char *table;
    int64_t parts;                       /* files of a log, or partitions of a topic */
    int64_t as_of_ms;                    /* all rows from before then are in; 0 if that was never so */
    int64_t lag_messages, waiting_bytes; /* that the broker has and that have not landed; of lines without an end yet */
    int64_t unbuilt_rows;
    int64_t set_aside, lost;
    const char *problem; /* or NULL */
};
typedef VEC(struct stream_facts) stream_facts_list;
