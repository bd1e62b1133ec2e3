/* A text file that only grows, and what has been read of it. One thread at a time reads on; any may ask about places.
 * A log that is cut short or replaced is not mended: another takes its place. */
#pragma once

#include "engine/source/log_range.h"
#include "engine/source/log_sample.h"

struct log {
    struct arena *arena;  /* shared by its references */
    const char *identity; /* of the file, under any name */
    const struct reader *reader;
    uint64_t serial; /* no other log of this process has it */

    /* For the thread that reads on. */
    struct log_place start, end;      /* of its records */
    struct log_place head, recent[2]; /* each look compares the bytes before the first, and from the second on */
    uint32_t first_row_crc;
    int64_t size, mtime_ns; /* at the last look */
    unsigned mismatches;    /* log_range_mismatches() then */
    int64_t saved_offset, waiting_lines;
    struct sampled sampled;
    struct log_sample *sample; /* NULL until it is needed */
    struct arena *sample_arena;
    struct arena *format_arena; /* NULL while the sample has news */
    struct log_format format;

    pthread_mutex_t lock; /* guards the next */
    VEC(struct log_place) milestones;
    struct cache *places; /* others that were asked about */
};

struct log_look {
    struct db_call call;
    const struct table *table;
    const struct part *part;
    const char *scratch, *folder; /* the second is for log_state.c */
};
/* Reads up to the part's size. *log is what the file had at the last look, or NULL; it may be set to another. The
 * call's arena keeps it, even after a failure. */
bool log_read_on(struct log_look look, const char *identity, struct log **log);
/* The place at an offset between two records. `path` is the file's now. False if it has no such place. */
bool log_find_place(struct log *log, const char *path, int64_t offset, struct log_place *place);
/* The first milestone with at least this offset and these lines; false if there is none. */
bool log_next_milestone(struct log *log, struct log_place least, struct log_place *found);

/* log_state.c. What was read is kept in the store, so that the next process reads only new bytes. */
const char *log_state_path(struct arena *arena, struct log_look look, const struct log *log);
void log_save(struct log_look look, struct log *log);
bool log_recall(struct log_look look, struct log *log); /* into a new one, which a failure leaves as it was */
