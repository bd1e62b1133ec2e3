/* What a query computes from the rows of its cuboid scans: a stage for each SELECT or UNION. See README.md here. */
#pragma once

#include "base/cancel.h"
#include "base/profile.h"
#include "engine/exec/stages/formula.h"
#include "engine/output/result.h"
#include "engine/project/typing.h"
#include "engine/sql/window.h"

typedef VEC(struct datum *) frame; /* rows */

struct aggregate {
    enum {
        AGGREGATE_COUNT,
        AGGREGATE_SUM,
        AGGREGATE_AVERAGE,
        AGGREGATE_LEAST,
        AGGREGATE_MOST,
        AGGREGATE_MERGE,
        AGGREGATE_SKETCH
    } kind;
    const struct sketch_kind *sketch;
    const struct formula *value, *second, *filter; /* the second is a sketch's; the last two may be NULL */
    bool distinct;
    struct value_type type;
};

struct sort_key {
    size_t position;
    bool descending, nulls_first;
};
typedef VEC(struct sort_key) sort_keys;

enum window_kind {
    WINDOW_ROW_NUMBER,
    WINDOW_RANK,
    WINDOW_DENSE_RANK,
    WINDOW_PERCENT_RANK,
    WINDOW_CUME_DIST,
    WINDOW_NTILE,
    WINDOW_LAG,
    WINDOW_LEAD,
    WINDOW_FIRST_VALUE,
    WINDOW_LAST_VALUE,
    WINDOW_AGGREGATE,
};

struct window_step {
    enum window_kind kind;
    formulas keys; /* the partitions, then the order */
    size_t partition_count;
    sort_keys order; /* of all the keys */
    struct aggregate aggregate;
    const struct formula *value, *fallback;
    size_t count; /* of ntile, lag and lead */
    bool by_rows;
    struct row_bound {
        enum frame_edge edge;
        ptrdiff_t distance; /* below 0 for PRECEDING */
    } start, end;
};

struct stage {
    enum { STAGE_OF_NOTHING, STAGE_OF_SCAN, STAGE_OF_STAGE, STAGE_OF_UNION } source;
    size_t input, other; /* a scan's number, or earlier stages' */
    const struct formula *where;

    /* If it has sets, a row is from here on: its set's number, the groups, the aggregates. */
    formulas groups;
    grouping_sets sets;
    VEC(struct aggregate) aggregates;
    const struct formula *having;

    size_t width; /* of a row now; each window adds to it */
    VEC(struct window_step) windows;
    const struct formula *qualify;

    formulas items; /* those that are shown, then those that are only sorted by */
    size_t shown;
    bool distinct, is_scalar;
    sort_keys order;
    ptrdiff_t limit, offset; /* comparands, or -1 */
};
typedef VEC(struct stage) stages; /* the last gives the result */

/* What compiling needs from whoever runs the scans. */
struct stage_host {
    void *context;
    struct arena *arena, *lasting; /* the stages live in the second */
    struct typing *typing;
    /* For a query that reads cuboids: its scan's number and columns, and what remains of it. NULL is a refusal. */
    const struct query *(*add_scan)(void *context, struct query *query, size_t *number, columns *scanned);
    /* A comparand's number, if a value of the type is compared with this constant as with one; else -1. */
    ptrdiff_t (*add_comparand)(void *context, struct expr *constant, const char *type);
    const char *refusal; /* why compiling failed */
};
bool stages_compile(struct stage_host *host, struct query *statement, stages *compiled);

struct stage_run {
    struct evaluation evaluation;
    const frame *scanned; /* for each scan */
    const struct cancel *cancel;
    struct profile *profile;
    size_t most_datums; /* that its frames may still take */
};
/* The result has its columns and limits. False if DuckDB must answer. */
bool stages_run(struct stage_run *run, stages all, struct result *result);
