#include "engine/measure/exact_quantile.h"

#include "base/text.h"
#include "engine/sql/types.h"

#include <stdlib.h>

enum { WIDEST_DECIMAL = 18 }; /* past which DuckDB interpolates another way */

bool exact_quantile_fits(const struct expr *call, const char *type) {
    const struct expr *rank = call->args.len > 1 ? call->args.at[1] : NULL;
    if (rank && (rank->kind != EXPR_LITERAL || !type_is_number(rank->type) || !rank->value || rank->value[0] == '-' ||
                 strtod(rank->value, NULL) > 1))
        return false;
    return !call->order && type_precision(type) <= WIDEST_DECIMAL;
}

/* A value in its type's smallest units. The cast fails where a double may have lost one, and the source then answers.
 * Within a CASE, DuckDB would read the counts anew for each mention. */
static struct expr *in_units(struct arena *arena, struct expr *value, const char *type) {
    return FORM(arena, arena_printf(arena, "CAST(CAST(round($ * 1e%d) AS DECIMAL(14,0)) AS DOUBLE)", type_scale(type)),
                value);
}

static struct expr *from_units(struct arena *arena, struct expr *units, const char *type) {
    const char *unit = type_scale(type) ? arena_printf(arena, "0.%0*d", type_scale(type), 1) : "1";
    return FORM(arena, arena_printf(arena, "(CAST(CAST($ AS BIGINT) AS DECIMAL(38,0)) * %s)", unit), units);
}

static struct expr *value_at(struct arena *arena, struct expr *counts, const char *rounding, struct expr *place) {
    return CALL(arena, "cuboidfs_counts_at", counts, CALL(arena, rounding, place));
}

struct expr *exact_quantile_finish(struct arena *arena, const struct expr *call, const char *type,
                                   struct expr *counts) {
    struct expr *total = CALL(arena, "cuboidfs_counts_total", counts);
    struct expr *rank = call->args.len > 1 ? call->args.at[1] : expr_sql(arena, "0.5");
    if (name_listed(call->text, "quantile quantile_disc")) { /* the rank stays a decimal, as it does for DuckDB */
        struct expr *place = FORM(arena, "(greatest(1, $ - floor($ - $ * $)) - 1)", total, total, total, rank);
        struct expr *value = value_at(arena, counts, "floor", place);
        return type_is_float(type) ? value : from_units(arena, in_units(arena, value, type), type);
    }
    struct expr *place = FORM(arena, "(($ - 1) * CAST($ AS DOUBLE))", total, rank);
    struct expr *low = value_at(arena, counts, "floor", place), *high = value_at(arena, counts, "ceil", place);
    struct expr *share = FORM(arena, "($ - floor($))", place, place);
    if (!type_is_decimal(type))
        return FORM(arena, "CASE WHEN $ = 0 THEN $ ELSE $ * (1 - $) + $ * $ END", share, low, low, share, high, share);
    low = in_units(arena, low, type);
    return from_units(arena, FORM(arena, "($ + trunc(($ - $) * $))", low, in_units(arena, high, type), low, share),
                      type);
}
