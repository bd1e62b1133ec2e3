/* What a plan did, apart from the tables and trees that it was made of: the part of NAME.plan.json that the planner
 * decides. It lasts as long as a cached result does. */
#pragma once

#include "base/arena.h"

#include <jansson.h>

enum route {
    ROUTE_NONE, /* the query failed before it was planned */
    ROUTE_SOURCE,
    ROUTE_INDEX,
    ROUTE_MIXED,
};
const char *route_name(enum route route); /* NULL for none */

enum executor { EXECUTOR_NONE, EXECUTOR_DUCKDB, EXECUTOR_NATIVE, EXECUTOR_SPARK, EXECUTOR_TRINO };
const char *executor_name(enum executor executor); /* likewise */

/* Why an index does not answer. The names are in summary.c, and in docs/matching.md. */
enum refusal_code {
    REFUSED_DISABLED,
    REFUSED_BY_HINT,
    REFUSED_FORM, /* of the SQL */
    REFUSED_FILTER,
    REFUSED_DIMENSION,
    REFUSED_MEASURE,
    REFUSED_UNMERGEABLE,
    REFUSED_NEEDS_ROWS,
    REFUSED_ROW_ORDER,
    REFUSED_ROW_RULE,
    REFUSED_UNBUILT,
    REFUSED_LOOKUP_CHANGED,
    REFUSED_JOIN_REPEATS,
    REFUSED_SLOWER,
    REFUSED_OUTRANKED,
    REFUSED_AFTER_FAILURE,
};

struct refusal {
    enum refusal_code code;
    const char *text; /* for the user; NULL if nothing is refused */
};

struct rejection {
    const char *index;
    struct refusal reason;
};
typedef VEC(struct rejection) rejections;

struct segment_counts {
    size_t read, pruned, from_source;
};

struct scanned_rows {
    const char *table;
    int64_t rows; /* -1 if the reader may not know */
};

struct plan_summary {
    enum route route;
    enum executor executor;
    strings indexes; /* full names */
    bool as_built;
    rejections rejected;
    struct segment_counts segments;
    VEC(struct scanned_rows) scanned;
    size_t native_scans;
    bool is_reused;             /* it was made for an earlier query of the same form */
    const char *native_refusal; /* why DuckDB had a part in reading indexes, or NULL */
    strings sql;                /* as it was run, in pieces; none if the reader may not see it */
};

/* Adds the keys from "route" to "sql" to an object. */
void summary_to_json(const struct plan_summary *summary, json_t *object);
/* The reverse, with "engine" too. The summary borrows the object's texts. False if a key is missing or of another kind.
 */
bool summary_from_json(struct arena *arena, json_t *object, struct plan_summary *summary);
const char *summary_scanned_text(struct arena *arena, const struct plan_summary *summary); /* "sales=1092 stores=3" */
