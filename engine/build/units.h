/* What a build has to make. A unit is the rows of one batch, new or old, and the indexes that it lacks. */
#pragma once

#include "engine/build/layout.h"

struct rollup {
    const struct index *index;
    const struct cuboid *parent;
};

struct unit {
    const char *segment;
    const struct batch *batch; /* NULL for a new one */
    positions slices;
    int64_t rows;
    positions from_source; /* indexes */
    VEC(struct rollup) rollups;
};
typedef VEC(struct unit) units;

units units_plan(const struct layout *layout, const struct model_coverage *coverage, const struct command *command);
bool index_rolls_up_from(const struct index *index, const struct index *parent);
