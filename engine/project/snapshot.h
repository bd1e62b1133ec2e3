/* A bound project and what is built for it: all that a query needs. Immutable, and shared. A new one takes from the
 * previous one all that has not changed. */
#pragma once

#include "engine/project/bound_project.h"
#include "engine/project/coverage.h"
#include "engine/project/table_set.h"

/* A project's definitions and catalog at one moment, and the tables that go with them. Immutable. */
struct project_state {
    struct arena *arena;             /* shared by its references */
    uint64_t serial;                 /* rises with each state that differs */
    const struct manifest *manifest; /* NULL if the folder is no project any more */
    int64_t revision;                /* of the catalog */
    struct table_set *tables;        /* NULL if the manifest has no definition */
    uint64_t tables_serial;          /* of the state that made the set */
    struct arena *tables_arena;
};

struct snapshot {
    struct arena *arena; /* shared by its references */
    const struct project_state *state;
    const struct bound_project *bound;
    const struct listing_mark *marks; /* for each table */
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
