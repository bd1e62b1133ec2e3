/* Some fresh rows, grouped as an index groups them: a small cuboid that lives only in memory. Private to
 * engine/exec/native. Any thread may use one. */
#pragma once

#include "engine/exec/native/program.h"

#include <pthread.h>

struct delta {
    struct arena *arena; /* shared by its references */
    portions portions;   /* of the source, no two of which touch */
    int64_t source_rows;
    size_t rows, bytes;
    struct loaded_column **columns; /* as the fresh program lists them */
    double used_at;                 /* its keeper's */

    pthread_mutex_t lock; /* guards the next, and the arena */
    struct map computed;  /* a scan column's key -> that column */
};
typedef VEC(struct delta *) delta_list;

struct delta_call {
    struct column_load load;           /* its call has an arena and the sprinter; it needs no table */
    const struct bound_project *bound; /* as an admin sees it */
    const struct scan_program *scan;
};
/* Each gives one for the caller to free by its arena, or NULL. */
struct delta *delta_read(struct delta_call call, portions wanted);
struct delta *delta_merge(struct delta_call call, delta_list parts);
/* The columns that the scan needs, over the delta's rows; the call's arena keeps them. NULL on failure. */
const struct loaded_column **delta_columns(struct delta_call call, struct delta *delta);
