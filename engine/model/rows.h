/* SQL for a model's rows, as the builder and the planner both read them. */
#pragma once

#include "engine/model/model.h"
#include "meta/cuboids.h"

#define UNDATED "undated"

/* The name of a row's segment, from expressions for the segmenting's `day` and `by`. */
const char *rows_segment_name(struct arena *arena, const struct model *model, const char *day, const char *by);
const char *rows_segment(struct arena *arena, const struct model *model); /* the same, over its relations */

typedef VEC(const struct slice_record *) slice_list;
/* What follows the fact table in FROM, so that a row's segment and the model's filter can be told. */
const char *rows_segmenting_joins(struct arena *arena, const struct model *model);
/* Conditions on those: one that these slices' rows meet, and that lets Parquet skip row groups; and one that
 * keeps just their segments. */
const char *rows_in_bounds(struct arena *arena, const struct model *model, slice_list slices);
const char *rows_in_segments(struct arena *arena, const struct model *model, slice_list slices);

/* The JOIN clauses of the relations in `joined`. sources[n] is relation n's rows, with MATCHED_COLUMN. */
const char *rows_joins(struct arena *arena, const struct model *model, relation_set joined, relation_set inner,
                       const char *const *sources);
const char *rows_of_lookup(struct arena *arena, const char *scan);
/* A value field of a row, or a state field of a group of rows. */
const char *rows_field(struct arena *arena, const struct field *field);
/* A row is in the shard that is this number modulo the count of shards. */
const char *rows_shard_hash(struct arena *arena, const char *value, const struct field *field);
