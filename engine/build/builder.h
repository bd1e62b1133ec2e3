/* The steps of one build; private to engine/build. */
#pragma once

#include "engine/build/job.h"
#include "engine/build/units.h"
#include "engine/project/project.h"

#define UNIT_COLUMN "\"#unit\""
#define STAGE "\"#stage\""

struct lookup {
    const char *table; /* the builder's copy, with a code column for each field in `coded` */
    bool repeats_keys;
    struct kept_lookup *kept; /* as the last wave had it in an array, or NULL */
};

struct builder {
    struct db_call call; /* on an instance of the builder's own */
    struct job *job;
    const struct workspace *workspace;
    const struct spark_settings *spark; /* NULL for a local build */
    const struct model_coverage *coverage;
    struct lookup *lookups; /* for each relation, once they have been read */
    bits coded;             /* the fields that are grouped as dictionary codes */
    size_t memory;
    bool saw_unmatched, cannot_pack, has_sink;
    struct packed_aggregate *packed; /* the one under way */
    int64_t rows_done, rows_in_all;
};

/* One index of a wave. */
struct grouped {
    const struct index *index;
    const char *table; /* that holds its groups; NULL once it is dropped */
    /* If builder_aggregate_packed() filled the table: queries that decode it, in no order and in that of the keys. */
    const char *decoded, *sorted;
    int64_t rows;
};

/* Units that lack the same indexes, and are read from the source together. */
struct wave {
    struct arena *arena;
    units units;
    int64_t rows;
    VEC(struct grouped) groupings; /* parents first */
    batch_records batches;         /* what has been made: one for each unit */
};

bool builder_open(struct builder *builder,
                  const struct bound_project *bound); /* its instance, which the caller closes */
/* Each makes the cuboids that the wave needs from the source, and syncs them. */
bool builder_read_source(struct builder *builder, struct wave *wave);
bool builder_on_spark(struct builder *builder, struct wave *wave);

/* Records which segments each unsurveyed file has rows in. */
bool builder_survey(struct builder *builder);
bool builder_fuse_ranges(struct builder *builder);          /* of streams, as far as the kept cuboids allow */
bool builder_segmenting_unchanged(struct builder *builder); /* the lookups that tell which rows a slice has */
void builder_order_groupings(struct builder *builder, struct wave *wave);
/* The smallest so far that it can be rolled up from, or NULL. */
const struct grouped *grouping_parent(const struct wave *wave, const struct grouped *own);
/* Groups the joined rows, of which there were *rows, or fewer if some had no inner match, for each index without a
 * parent. False if it cannot. */
bool builder_aggregate_packed(struct builder *builder, struct wave *wave, const char *fact, bool inner, int64_t *rows);
const char *builder_joins(const struct builder *builder, struct arena *arena, relation_set relations, bool inner);
/* Aggregates the wave's joined rows or leaves them in STAGE, and puts what was learned about the joins in its batches.
 */
bool builder_stage(struct builder *builder, struct wave *wave);
const char *stage_argument(struct arena *arena, const struct field *state, size_t i); /* a column of STAGE */
/* Writes the wave's cuboids from STAGE. */
bool builder_aggregate(struct builder *builder, struct wave *wave);
bool builder_roll_up(struct builder *builder, struct arena *arena, struct rollup rollup, struct batch_record *batch);

/* An index's keys, then the matched flags of its joins. */
fields cuboid_keys(struct arena *arena, const struct model *model, const struct index *index);
/* Writes and syncs the rows of `relation` (SQL, with columns named as stored), and adds the cuboid to the batch. */
bool builder_write(struct builder *builder, struct arena *arena, const struct index *index, const char *relation,
                   int64_t rows, bool is_sorted, struct batch_record *batch);
struct remote_call builder_remote_call(const struct builder *builder, struct arena *arena);
void builder_show_progress(struct builder *builder, int64_t rows_in_hand);
