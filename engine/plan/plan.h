/* Rewrites a statement to read cuboids wherever that provably gives the same answer. See README.md here. */
#pragma once

#include "engine/plan/summary.h"
#include "engine/project/access.h"
#include "engine/sql/hints.h"
#include "engine/sql/parse.h"

struct scanned {
    const struct table *table;
    source_files files; /* those that the scan is given */
    int64_t rows;       /* of those files, or of their slices that it needs; -1 if the reader may not know */
};

struct plan {
    enum route route;
    strings indexes;
    rejections rejected;
    struct segment_counts segments;
    bool as_built;               /* it answers from cuboids that the source may have left behind */
    const struct table *missed;  /* a table that no index answered for and that is no model's lookup, or NULL */
    VEC(struct scanned) scanned; /* the tables whose files it reads */
};

struct plan_request {
    struct db_call call; /* on the binder, where the statement is known to bind */
    const struct snapshot *snapshot;
    const char *home_model; /* may be NULL */
    struct hints hints;
};

/* A query's columns without asking DuckDB, where it is plain that it binds. False says nothing. */
bool describe_plainly(struct db_call call, const struct bound_project *bound, struct query *query, columns *described);

/* Changes the tree in place. The result lives in the call's arena. */
struct plan plan_statement(struct plan_request request, struct query *statement);
/* The plan of a statement that goes to the source whole, for this reason. */
struct plan plan_pushdown(struct plan_request request, const struct mentions *mentions, struct refusal reason);
/* A copy that lives in the arena. It lacks the executor and the SQL. */
struct plan_summary plan_summarize(struct arena *arena, const struct plan *plan);
