/* One attempt at a query, on one snapshot: bind, plan, execute. Private to the engine. */
#pragma once

#include "engine/exec/native/native.h"
#include "engine/query/answer.h"
#include "engine/query/explain.h"
#include "engine/query/gate.h"

struct run {
    struct arena *arena;
    const struct snapshot *snapshot;
    const char *home_model;
    uint64_t user;       /* a principal_number() */
    const char *context; /* all but its text and its streams that the answer depends on */
    uint64_t streams_version;
    struct native *native;
    struct sparks *sparks;
    struct cluster *cluster; /* or NULL */
    const struct tokens *tokens;
    struct hints hints;
    size_t row_limit; /* as in struct execution */
    enum explain explain;
    bool is_rehearsal;             /* as in struct query_request */
    struct refusal indexes_barred; /* if it has a text, none is used */
    const struct cancel *cancel;
    struct gate *source_gate, *index_gate;
    struct answer *answer;     /* it fills the outcome, which has no rows yet, and adds to the timings */
    struct plan plan;          /* what it did; it has no route if it failed before planning */
    const char *route_refusal; /* under EXPLAIN_PLAN: why it would not be run, or NULL */
    bool lacks_cuboids;        /* it has failed since the plan's could not be fetched */
    bool has_closed_a_pivot;   /* so its plan holds only for these values */
    int64_t asked_at_ms;
    double step_began;
};

bool run_query(struct run *run, struct error *err);
void run_end_step(struct run *run, enum timing step);
