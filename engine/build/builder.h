/* The steps of one build; private to engine/build. */
#pragma once

#include "engine/build/job.h"
#include "engine/build/units.h"

#define UNIT_COLUMN "\"#unit\""
#define STAGE "\"#stage\""

struct lookup {
    const char *table; /* the builder's copy, with a code column for each field in `coded` */
    bool repeats_keys;
};

struct builder {
    struct db_call call; /* on an instance of the builder's own */
    struct job *job;
    const struct store *store;
    struct lookup *lookups; /* for each relation, once they have been read */
    bits coded;             /* the fields that are grouped as dictionary codes */
    bool saw_unmatched;
    int64_t rows_done, rows_in_all;
};

/* Units that lack the same indexes, and are read from the source together. */
struct wave {
    struct arena *arena;
    units units;
    int64_t rows;
    batch_records batches; /* what has been made: one for each unit */
};

/* Records which segments each unsurveyed file has rows in. */
bool builder_survey(struct builder *builder);
/* Leaves the wave's joined rows in STAGE, and what was learned about the joins in its batches. */
bool builder_stage(struct builder *builder, struct wave *wave);
const char *stage_argument(struct arena *arena, const struct field *state, size_t i); /* a column of STAGE */
/* Writes the wave's cuboids from STAGE. */
bool builder_aggregate(struct builder *builder, struct wave *wave);
bool builder_roll_up(struct builder *builder, struct arena *arena, struct rollup rollup, struct batch_record *batch);

/* An index's keys, then each join's matched flag. */
fields cuboid_keys(struct arena *arena, const struct model *model, const struct index *index);
/* Writes and syncs the rows of `relation` (SQL, with columns named as stored), and adds the cuboid to the batch. */
bool builder_write(struct builder *builder, struct arena *arena, const struct index *index, const char *relation,
                   int64_t rows, struct batch_record *batch);
void builder_show_progress(struct builder *builder, int64_t rows_in_hand);
