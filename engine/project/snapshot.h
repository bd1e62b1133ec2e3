/* A bound project and what is built for it: all that a query needs. Immutable, and shared. A new one takes from the
 * previous one all that has not changed. */
#pragma once

#include "engine/project/bound_project.h"
#include "engine/project/coverage.h"
#include "engine/project/state.h"

struct snapshot {
    struct arena *arena; /* shared by its references */
    const struct project_state *state;
    const struct bound_project *bound;
    const struct listing_mark *marks;   /* for each table */
    const struct opened_table **opened; /* likewise */
    /* For each of the bound project's models; NULL where that has none. */
    const struct model_coverage **coverages;

    /* For making the next. */
    struct bindings *bindings;
    const struct covered_model **covered;
    unsigned revisions; /* how many the project has had in this process */
};

struct snapshot_inputs {
    const struct project_state *state; /* it has tables */
    const struct snapshot *previous;   /* or NULL */
    struct instance_settings settings; /* what it points to must outlast the snapshot */
    struct memo_topic project;
    const char *builders_store;
};
/* With each table as it was last opened. It reads no source. */
struct snapshot *snapshot_make(struct snapshot_inputs inputs, struct error *err);
void snapshot_release(struct snapshot *snapshot);                                                   /* accepts NULL */
const struct model_coverage *snapshot_coverage(const struct snapshot *snapshot, const char *model); /* or NULL */
uint64_t snapshot_bindings_serial(const struct snapshot *snapshot); /* differs whenever names may bind otherwise */
