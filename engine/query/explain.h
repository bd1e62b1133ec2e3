/* EXPLAIN: a query's plan as rows, for a client that can only send SQL. */
#pragma once

#include "engine/query/outcome.h"
#include "engine/sql/token.h"

enum explain {
    EXPLAIN_NONE,
    EXPLAIN_PLAN,    /* the query is not run */
    EXPLAIN_ANALYZE, /* it is run, and its rows are dropped */
};

/* Leaves the query's own tokens. The keywords become blanks, so that an error keeps its line and column. */
bool explain_strip(struct arena *arena, struct tokens *tokens, enum explain *explain, struct error *err);
columns explain_columns(struct arena *arena);
/* Puts the plan in place of the rows of an outcome that has not failed and is not shared yet. `refusal` says why the
 * query would not be run, or is NULL. */
void explain_outcome(struct outcome *outcome, enum explain explain, const char *refusal);
