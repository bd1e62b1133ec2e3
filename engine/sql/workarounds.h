/* DuckDB 1.4's optimizer changes the answers of a few comparisons, and only in some forms of a query. Printed SQL
 * spells those so that it leaves them alone, which gives every route the answer of DuckDB without its optimizer. */
#pragma once

#include "engine/sql/tree.h"

/* The same node in a safe spelling; NULL if it needs none. */
struct expr *workaround_for_node(struct arena *arena, const struct expr *expr);
/* Whether the statement must be printed, rather than run as it was written. May change it. */
bool workarounds_apply(struct arena *arena, struct query *statement);
