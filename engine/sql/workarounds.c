#include "engine/sql/workarounds.h"

#include "base/text.h"
#include "engine/sql/periods.h"

static const struct expr *truncation_in(const struct expr *expr) {
    while (expr->kind == EXPR_CAST)
        expr = expr->args.at[0];
    return expr_is(expr, EXPR_CALL, "date_trunc datetrunc") ? expr : NULL;
}

static bool is_constant(const struct expr *expr) {
    return !expr_find_kind(expr, EXPR_COLUMN) && !expr_find_kind(expr, EXPR_NAME) && !expr_find_kind(expr, EXPR_OUTER);
}

static struct expr *opaque(struct arena *arena, struct expr *expr) {
    return FORM(arena, "coalesce($, NULL)", expr);
}

static bool starts_its_period(const struct expr *truncation, const struct expr *constant) {
    struct period_use use = period_use_of(truncation);
    return use.truncates && time_literal(constant) && period_started_by(time_literal(constant)->value) >= use.grain;
}

/* date_trunc(t) <= c takes in the next period's first instant; and where c starts no period, = and <> lose NULLs. */
static bool misjudges(const struct expr *comparison, size_t side) {
    const struct expr *truncation = truncation_in(comparison->args.at[side]);
    if (!truncation || expr_is(comparison, EXPR_OPERATOR, side ? "< <= >" : "> >= <"))
        return false;
    return !expr_is(comparison, EXPR_OPERATOR, "=") || !starts_its_period(truncation, comparison->args.at[!side]);
}

struct expr *workaround_for_node(struct arena *arena, const struct expr *expr) {
    bool is_binary = expr->kind == EXPR_OPERATOR && expr->args.len == 2;
    bool is_distinct = is_binary && text_equal(expr->text, "IS DISTINCT FROM");
    /* Under an OR, it skips the row groups of a Parquet file that hold only NULLs. */
    if (is_distinct && (is_constant(expr->args.at[0]) || is_constant(expr->args.at[1])))
        return FORM(arena, "CASE WHEN $ IS DISTINCT FROM $ THEN true ELSE false END", opaque(arena, expr->args.at[0]),
                    opaque(arena, expr->args.at[1]));
    bool compares =
        expr->kind == EXPR_BETWEEN || expr->kind == EXPR_IN || (is_binary && name_listed(expr->text, "= <> <= >="));
    for (size_t side = 0; compares && side < (is_binary ? 2 : 1); side++) {
        if (misjudges(expr, side)) {
            struct expr *safe = expr_copy(arena, expr);
            safe->args.at[side] = opaque(arena, expr->args.at[side]);
            return safe;
        }
    }
    return NULL;
}

static bool needs_workaround(void *arena, const struct expr *expr) {
    return workaround_for_node(arena, expr);
}

struct renaming {
    struct arena *arena;
    const char *alias;
    bool found;
};

static struct expr *with_opaque_name(void *context, struct expr *expr) {
    struct renaming *renaming = context;
    if (expr->kind != EXPR_NAME || expr->names.len != 1 || !name_equal(expr->names.at[0], renaming->alias))
        return expr_map(renaming->arena, expr, with_opaque_name, renaming);
    renaming->found = true;
    return opaque(renaming->arena, expr);
}

bool workarounds_apply(struct arena *arena, struct query *statement) {
    bool needed = false;
    queries all = query_all(arena, statement);
    EACH (query, all) {
        expr_places places = query_expressions(arena, *query);
        EACH (place, places)
            needed = needed || expr_find(**place, needs_workaround, arena);
        /* WHERE may name an item, which DuckDB then puts in the name's place. */
        EACH (item, (*query)->items) {
            struct renaming renaming = {.arena = arena, .alias = (*item)->alias, .found = false};
            if ((*query)->where && (*item)->alias && truncation_in(*item))
                (*query)->where = with_opaque_name(&renaming, (*query)->where);
            needed |= renaming.found;
        }
    }
    return needed;
}
