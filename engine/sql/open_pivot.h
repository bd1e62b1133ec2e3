/* A PIVOT that takes its columns from the data. Once their values are known it can be written with them, and then it
 * has a tree like any query. All results live in the arena. */
#pragma once

#include "engine/sql/token.h"

struct open_column {
    const char *values_sql; /* a query for its values as text, in the order of their columns */
    size_t end;             /* in the text: where IN (...) would stand */
    strings values;         /* for the caller to fill */
};
typedef VEC(struct open_column) open_columns;

/* None unless the statement has just one PIVOT, in the form PIVOT source ON ..., whose source binds by itself. */
open_columns open_pivot_columns(struct arena *arena, const struct tokens *tokens);
const char *open_pivot_closed(struct arena *arena, const struct tokens *tokens, open_columns list);
