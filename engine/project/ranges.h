/* A model's fact rows, divided as its slices have them. A stream is divided into the ranges that builds took in, and
 * what has come since; any other file stays whole. */
#pragma once

#include "engine/model/rows.h"

enum { MOST_ROWS_IN_A_RANGE = 2000000 }; /* a query that needs one segment's rows from the source reads whole ranges */

/* What a slice's record has of its file. */
const char *slice_file_key(struct arena *arena, const struct model *model, const struct source_file *file);

struct fact_files {
    source_files files; /* they have each row once. A stream's are in its order */
    strings keys;       /* for each */
};
struct fact_files fact_files_divide(struct arena *arena, const struct model *model, slice_records slices);
