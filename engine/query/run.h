/* One attempt at a query, on one snapshot: bind, plan, execute. Private to the engine. */
#pragma once

#include "engine/plan/plan.h"
#include "engine/query/answer.h"
#include "engine/query/gate.h"

struct run {
    struct arena *arena;
    const struct snapshot *snapshot;
    const char *home_model;
    const struct tokens *tokens;
    struct hints hints;
    const char *indexes_barred; /* a reason to use none, or NULL */
    const struct cancel *cancel;
    struct gate *source_gate, *index_gate;
    struct answer *answer; /* a new one, which it fills */
    struct plan plan;      /* what it did; it has no route if it failed before planning */
    double step_began;
};

bool run_query(struct run *run, struct error *err);
void run_end_step(struct run *run, enum timing step);
/* The members of NAME.plan.json that the planner decides. */
const char *plan_json_keys(struct arena *arena, const struct plan *plan, const char *sql);
