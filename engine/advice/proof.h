/* Planning queries on indexes that are not built, with the real planner. Private to engine/advice. */
#pragma once

#include "engine/advice/workload.h"
#include "engine/plan/plan.h"

/* A model, and how many rows each of its indexes would have. */
struct imagined_model {
    const struct model *model;
    double *index_rows;
    relation_set repeats; /* the joins that repeat fact rows */
};
typedef VEC(struct imagined_model) imagined_models;

/* As if the project had just these models, with all built. It lives in the arena, and borrows the rest. */
const struct snapshot *snapshot_imagine(struct arena *arena, const struct snapshot *real, imagined_models list);

struct verdict {
    const struct demand *demand;
    enum route route; /* none if it does not bind */
    bool reads_tables;
    strings indexes;    /* full names */
    const char *reason; /* why it is not answered from indexes alone; or NULL */
};
typedef VEC(struct verdict) verdicts;
/* The call is on the binder. The query is bound as the real project has it. */
struct verdict demand_plan(struct db_call call, const struct snapshot *real, const struct snapshot *planned,
                           const struct demand *demand);
