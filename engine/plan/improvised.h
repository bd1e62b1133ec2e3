/* A missed aggregate whose rows another engine groups. A model and an index are made for one block, so that the planner
 * rewrites it as it would any other, and the other engine's partial states take the place of a cuboid. */
#pragma once

#include "engine/model/binding.h"
#include "engine/plan/match.h"
#include "engine/plan/plan.h"

struct improvised {
    struct binding binding;
    struct index index;
    struct candidate candidate;
    exprs filters; /* on the fact table alone: the other engine applies them */
    const struct elsewhere *elsewhere;
};

struct elsewhere {
    void *context;
    bool (*takes_table)(void *context, const struct table *table);
    /* Whether it computes these as we do. NULL for all. What it does not take is computed here, from what it does. */
    bool (*takes_value)(struct improvised *own, struct expr *expr);
    bool (*takes_state)(struct improvised *own, const struct field *state);
    /* Gives Parquet files with the column `present` and the candidate's used fields; none if it failed. */
    strings (*compute)(void *context, struct improvised *own);
};

/* Rewrites each block whose partial states have been computed, and says if there was any. The largest table that is
 * taken is the fact table. */
bool improvised_push_down(struct plan_request request, const struct elsewhere *elsewhere, struct query *statement);
