/* What a build has to make. A unit is the rows of one batch, new or old, and the indexes that it lacks. */
#pragma once

#include "engine/build/layout.h"

struct rollup {
    const struct index *index;
    cuboid_list parents; /* they have the unit's rows between them */
};

struct unit {
    const char *segment;
    const struct batch *batch;        /* NULL for a new one */
    VEC(const struct batch *) pieces; /* of a new one: built batches that have just its rows between them, if any do */
    positions slices;
    int64_t rows;
    positions from_source; /* indexes */
    VEC(struct rollup) rollups;
};
typedef VEC(struct unit) units;

units units_plan(const struct layout *layout, const struct model_coverage *coverage, const struct command *command);
bool index_rolls_up_from(const struct index *index, const struct index *parent);
