/* One run of a query: its result or its error, and how it came about. Shared by counting references. */
#pragma once

#include "engine/output/format.h"

#include <pthread.h>

enum timing { TIMING_PARSE, TIMING_BIND, TIMING_PLAN, TIMING_EXECUTE, TIMING_ENCODE, TIMING_COUNT };
extern const char *const timing_names[TIMING_COUNT];

struct encoding {
    struct spool bytes;
    struct error *problem;
    atomic_bool made;
};

struct answer {
    atomic_int references;
    struct arena *arena;
    struct answer *original; /* whose result this one shares, if a cache answered */
    struct error *failure;   /* or NULL */
    struct result result;
    bool truncated, varies;
    const char *route, *engine;
    const char *indexes; /* full names, a line each */
    const char *scanned; /* as plan_scanned_text() gives them */
    /* The planner's part of the plan, as plan_write_json() gives it: the text itself, or what `explain` takes. */
    const void *explanation;
    void (*explain)(const void *explanation, struct buf *out);
    double seconds[TIMING_COUNT], total_seconds;

    pthread_mutex_t lock; /* guards these, and the arena */
    struct encoding encodings[FORMAT_COUNT];
};

struct answer *answer_new(const char *scratch_folder);
struct answer *answer_retain(struct answer *answer);
void answer_release(struct answer *answer); /* accepts NULL */
void answer_discard_rows(struct answer *answer);
void answer_fail(struct answer *answer, const struct error *err);
/* Names the result's columns, giving repeated names _1, _2. */
void answer_set_columns(struct answer *answer, columns described);

/* Encodes it on first use. The bytes last as long as the answer. Fails as the query did. */
const struct spool *answer_bytes(struct answer *answer, const struct format *format, struct error *err);
const struct spool *answer_bytes_if_made(struct answer *answer, const struct format *format);
void answer_write_explanation(const struct answer *answer, struct buf *out);
void answer_write_plan(const struct answer *answer, struct buf *out);
/* The query's error, or that of a format which could not hold its result; nothing if there is neither. */
void answer_write_error(struct answer *answer, struct buf *out);
