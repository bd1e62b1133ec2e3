/* median, quantile_cont and quantile_disc from counts by value, digit for digit as DuckDB computes them. */
#pragma once

#include "engine/sql/tree.h"

/* Whether the call's rank is written out and ascends, and doubles can carry values of this type. */
bool exact_quantile_fits(const struct expr *call, const char *type);
/* Its value, from the merged counts. It raises an error for a number that a double does not hold exactly. */
struct expr *exact_quantile_finish(struct arena *arena, const struct expr *call, const char *type, struct expr *counts);
