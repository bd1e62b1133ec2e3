#include "engine/measure/measure.h"

#include "base/number.h"
#include "base/text.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include "engine/measure/exact_quantile.h"
#include <string.h>

/* Equal values give equal bytes, whatever the type. The bytes are DuckDB's, so a state that stores or hashes
 * them has the version in its name, to be changed if an upgrade changes them. Without the empty text, the key of a
 * narrow type would be a BIGINT. */
#define AS_IDENTITY "CASE WHEN $ IS NOT NULL THEN create_sort_key($, 'ASC NULLS LAST', '', 'ASC NULLS LAST') END"

const struct state_kind state_rows = {
    .name = "rows", .build = "count_star", .input = "$", .merge = "sum", .type = "BIGINT", .ignores_repeats = false};
const struct state_kind state_count = {
    .name = "count", .build = "count", .input = "$", .merge = "sum", .type = "BIGINT", .ignores_repeats = false};
const struct state_kind state_sum = {
    .name = "sum", .build = "sum", .input = "$", .merge = "sum", .type = NULL, .ignores_repeats = false};
const struct state_kind state_min = {
    .name = "min", .build = "min", .input = "$", .merge = "min", .type = NULL, .ignores_repeats = true};
const struct state_kind state_max = {
    .name = "max", .build = "max", .input = "$", .merge = "max", .type = NULL, .ignores_repeats = true};
static const struct state_kind state_hll = {.name = "hll-1.4",
                                            .build = "cuboidfs_hll",
                                            .input = AS_IDENTITY,
                                            .merge = "cuboidfs_hll_merge",
                                            .type = "BLOB",
                                            .ignores_repeats = true};
const struct state_kind state_quantiles = {.name = "quantiles",
                                           .build = "cuboidfs_quantiles",
                                           .input = "cuboidfs_to_number($)",
                                           .merge = "cuboidfs_quantiles_merge",
                                           .type = "BLOB",
                                           .ignores_repeats = false};
const struct state_kind state_counts = {.name = "counts",
                                        .build = "cuboidfs_counts",
                                        .input = "CAST($ AS DOUBLE)",
                                        .merge = "cuboidfs_counts_merge",
                                        .type = "BLOB",
                                        .ignores_repeats = false};
static const struct state_kind state_all = {
    .name = "all", .build = "bool_and", .input = "$", .merge = "bool_and", .type = "BOOLEAN", .ignores_repeats = true};
static const struct state_kind state_any = {
    .name = "any", .build = "bool_or", .input = "$", .merge = "bool_or", .type = "BOOLEAN", .ignores_repeats = true};
static const struct state_kind state_bit_and = {
    .name = "bit_and", .build = "bit_and", .input = "$", .merge = "bit_and", .type = NULL, .ignores_repeats = true};
static const struct state_kind state_bit_or = {
    .name = "bit_or", .build = "bit_or", .input = "$", .merge = "bit_or", .type = NULL, .ignores_repeats = true};
static const struct state_kind state_integers = {.name = "integers",
                                                 .build = "cuboidfs_integers",
                                                 .input = "CAST($ AS BIGINT)",
                                                 .merge = "cuboidfs_integers_merge",
                                                 .type = "BLOB",
                                                 .ignores_repeats = true};
static const struct state_kind state_values = {.name = "values-1.4",
                                               .build = "cuboidfs_values",
                                               .input = AS_IDENTITY,
                                               .merge = "cuboidfs_values_merge",
                                               .type = "BLOB",
                                               .ignores_repeats = true};
static const struct state_kind state_moments = {.name = "moments",
                                                .build = "cuboidfs_moments",
                                                .input = "CAST($ AS DOUBLE)",
                                                .merge = "cuboidfs_moments_merge",
                                                .type = "BLOB",
                                                .ignores_repeats = false};

static const struct measure_kind distinct_integers = {.names = "count",
                                                      .arity = 1,
                                                      .distinct = true,
                                                      .numbers_only = false,
                                                      .states = {&state_integers},
                                                      .finish = "coalesce(cuboidfs_integers_count($), 0)"};

static const struct measure_kind kinds[] = {
    {"count_star", 0, .states = {&state_rows}, .finish = "coalesce($, 0)"},
    {"count", 1, .states = {&state_count}, .finish = "coalesce($, 0)"},
    {"sum", 1, .numbers_only = true, .states = {&state_sum}, .finish = "$"},
    {"avg mean", 1, .numbers_only = true, .states = {&state_sum, &state_count}, .finish = "(CAST($ AS DOUBLE) / $)"},
    {"min", 1, .states = {&state_min}, .finish = "$"},
    {"max", 1, .states = {&state_max}, .finish = "$"},
    {"bool_and", 1, .states = {&state_all}, .finish = "$"},
    {"bool_or", 1, .states = {&state_any}, .finish = "$"},
    {"bit_and", 1, .numbers_only = true, .states = {&state_bit_and}, .finish = "$"},
    {"bit_or", 1, .numbers_only = true, .states = {&state_bit_or}, .finish = "$"},
    {"count", 1, .distinct = true, .states = {&state_values}, .finish = "coalesce(cuboidfs_values_count($), 0)"},
    {"approx_count_distinct", 1, .states = {&state_hll}, .finish = "coalesce(cuboidfs_hll_count($), 0)"},
    {"approx_quantile", 1, .takes_rank = true, .states = {&state_quantiles}, .finish = "cuboidfs_quantiles_at($, $)"},
    {"median", 1, .numbers_only = true, .states = {&state_counts}},
    {"quantile quantile_disc quantile_cont", 1, .takes_rank = true, .numbers_only = true, .states = {&state_counts}},
    {"var_samp variance", 1, .numbers_only = true, .states = {&state_moments},
     .finish = "cuboidfs_moments_var_samp($)"},
    {"var_pop", 1, .numbers_only = true, .states = {&state_moments}, .finish = "cuboidfs_moments_var_pop($)"},
    {"stddev_samp stddev", 1, .numbers_only = true, .states = {&state_moments},
     .finish = "sqrt(cuboidfs_moments_var_samp($))"},
    {"stddev_pop", 1, .numbers_only = true, .states = {&state_moments}, .finish = "sqrt(cuboidfs_moments_var_pop($))"},
    {"covar_samp", 2, .numbers_only = true, .states = {&state_moments}, .finish = "cuboidfs_moments_covar_samp($)"},
    {"covar_pop", 2, .numbers_only = true, .states = {&state_moments}, .finish = "cuboidfs_moments_covar_pop($)"},
    {"corr", 2, .numbers_only = true, .states = {&state_moments}, .finish = "cuboidfs_moments_corr($)"},
};

static bool takes(const struct measure_kind *kind, const struct expr *call) {
    bool distinct_matters = !kind->states[0]->ignores_repeats || kind->distinct;
    return name_listed(call->text, kind->names) && call->args.len == kind->arity + kind->takes_rank &&
           (call->distinct == kind->distinct || !distinct_matters);
}

const struct measure_kind *measure_kind_of(const struct expr *call, const char *type) {
    for (size_t i = 0; call->kind == EXPR_CALL && i < COUNT_OF(kinds); i++) {
        const struct measure_kind *kind = &kinds[i];
        if (!takes(kind, call))
            continue;
        if ((kind->numbers_only && !type_is_number(type)) ||
            (kind->arity && !kind->states[0]->type && !type_in_parquet(type)) ||
            (kind->states[0] == &state_counts && !exact_quantile_fits(call, type)))
            return NULL;
        return kind->distinct && type_is_integer(type) && type_integer_bits(type) <= 64 ? &distinct_integers : kind;
    }
    return NULL;
}

exprs measure_state_args(struct arena *arena, const struct measure_kind *kind, const struct expr *call,
                         struct expr *filter) {
    exprs args = exprs_copy(arena, call->args.at, kind->arity);
    if (args.len == 2 && strcmp(expr_key(arena, args.at[0], NULL), expr_key(arena, args.at[1], NULL)) > 0)
        args = EXPRS(arena, args.at[1], args.at[0]); /* all that takes two is symmetric */
    if (filter && !args.len)
        return EXPRS(arena, filter);
    struct expr *null = expr_new(arena, EXPR_LITERAL, "NULL", (exprs){0});
    if (filter)
        args.at[0] = expr_new(arena, EXPR_CASE, NULL, EXPRS(arena, filter, args.at[0], null));
    return args;
}

struct expr *measure_finish(struct arena *arena, const struct measure_kind *kind, const struct expr *call,
                            const char *type, exprs merged) {
    if (kind->states[0] == &state_quantiles) {
        struct expr *number = FORM(arena, kind->finish, merged.at[0], call->args.at[1]);
        return CALL(arena, "cuboidfs_from_number", number,
                    type ? expr_cast(arena, expr_sql(arena, "NULL"), type) : CALL(arena, "min", call->args.at[0]));
    }
    if (kind->states[0] == &state_counts)
        return exact_quantile_finish(arena, call, type, merged.at[0]);
    if (kind->states[1] && type_scale(type) && type_scale(type) <= 9) {
        /* One rounding, as in DuckDB's own average of decimals. */
        struct expr *unit = expr_sql(arena, arena_printf(arena, "%lld", (long long)power_of_ten(type_scale(type))));
        return FORM(arena, "(CAST(CAST($ * $ AS HUGEINT) AS DOUBLE) / ($ * $))", merged.at[0], unit, merged.at[1],
                    unit);
    }
    return expr_new(arena, EXPR_FORM, kind->finish, merged);
}

struct expr *measure_intersection(struct arena *arena, const struct measure_kind *kind, exprs merged_sets) {
    struct expr *common = merged_sets.at[0];
    for (size_t i = 1; i < merged_sets.len; i++)
        common = CALL(arena, arena_printf(arena, "%s_common", kind->states[0]->build), common, merged_sets.at[i]);
    return FORM(arena, kind->finish, common);
}

const char *state_key(struct arena *arena, const struct state_kind *kind, exprs args, const char *const *relations) {
    strings parts = {0};
    PUSH(arena, parts, kind->name);
    EACH (arg, args)
        PUSH(arena, parts, expr_key(arena, *arg, relations));
    return text_join(arena, parts, " ");
}

const char *state_type(struct arena *arena, const struct state_kind *kind, const char *argument_type) {
    if (kind != &state_sum)
        return kind->type ? kind->type : argument_type;
    /* DuckDB sums integers as HUGEINT, which Parquet cannot hold. */
    bool exact = type_is_exact_number(argument_type) && !text_equal(argument_type, "UHUGEINT");
    return exact ? arena_printf(arena, "DECIMAL(38,%d)", type_scale(argument_type)) : "DOUBLE";
}

struct expr *state_prepare(struct arena *arena, const struct state_kind *kind, struct expr *arg) {
    return FORM(arena, kind->input, arg, arg);
}

struct expr *state_build(struct arena *arena, const struct state_kind *kind, exprs args, struct expr *filter) {
    exprs prepared = {0};
    EACH (arg, args)
        PUSH(arena, prepared, state_prepare(arena, kind, *arg));
    return state_build_prepared(arena, kind, prepared, filter);
}

struct expr *state_build_prepared(struct arena *arena, const struct state_kind *kind, exprs args, struct expr *filter) {
    struct expr *call = expr_new(arena, EXPR_CALL, kind->build, (exprs){0});
    call->filter = filter;
    if (kind == &state_rows) { /* its one argument, if any, is a condition */
        call->filter = expr_and(arena, filter, args.len ? args.at[0] : NULL);
        return call;
    }
    EACH (arg, args)
        PUSH(arena, call->args, *arg);
    if (kind == &state_moments && args.len == 1)
        PUSH(arena, call->args, call->args.at[0]);
    if (kind == &state_counts && args.len == 1) /* how many rows each stands for */
        PUSH(arena, call->args, expr_sql(arena, "1"));
    return call;
}

struct expr *state_merge(struct arena *arena, const struct state_kind *kind, struct expr *states, struct expr *filter) {
    struct expr *call = CALL(arena, kind->merge, states);
    call->filter = filter;
    return call;
}

struct expr *measure_split_ranks(struct arena *arena, struct expr *expr) {
    if (!expr_is(expr, EXPR_CALL, "approx_quantile quantile quantile_disc quantile_cont") || expr->args.len != 2 ||
        !expr_is(expr->args.at[1], EXPR_CALL, "list_value"))
        return expr;
    struct expr *list = expr_aliased(arena, expr->args.at[1], expr->alias);
    EACH (rank, list->args) {
        struct expr *single = expr_aliased(arena, expr, NULL);
        single->args.at[1] = *rank;
        *rank = single;
    }
    if (name_equal(expr->text, "approx_quantile") || !list->args.len)
        return list;
    return expr_aliased(
        arena, FORM(arena, "CASE WHEN $ IS NOT NULL THEN $ END", list->args.at[0], expr_aliased(arena, list, NULL)),
        expr->alias);
}

struct expr *measure_plainly(struct arena *arena, struct expr *expr) {
    if (expr->kind != EXPR_CALL || expr->distinct || expr->args.len != 1)
        return expr;
    struct expr *plain = expr_copy(arena, expr), *arg = expr->args.at[0];
    if (name_listed(expr->text, "count_if countif")) {
        plain->text = "sum";
        plain->args.at[0] = expr_cast(arena, expr_cast(arena, arg, "BOOLEAN"), "INTEGER");
    } else if (name_listed(expr->text, "quantile_disc quantile_cont") && expr->order &&
               text_equal(expr->order->text, " ORDER BY $")) {
        plain->args = EXPRS(arena, expr->order->args.at[0], arg);
        plain->order = NULL;
    } else if (name_equal(expr->text, "count") && arg->kind == EXPR_LITERAL && arg->value) {
        plain->text = "count_star";
        plain->args.len = 0;
    }
    return plain;
}

struct expr *measure_distinct_count(struct arena *arena, struct expr *value) {
    struct expr *count = CALL(arena, "count", value);
    count->distinct = true;
    return count;
}

struct sketcher {
    struct arena *arena;
    bool changed;
};

/* Our aggregates cannot be window functions, so there the exact ones stand in. */
static struct expr *exact_window(struct arena *arena, struct expr *window) {
    bool counts = name_equal(window->value, "approx_count_distinct");
    window->args.at[0] = expr_sql(arena, counts ? "count" : "quantile_disc");
    if (counts && !text_starts(window->text, "$(DISTINCT"))
        window->text = arena_printf(arena, "$(DISTINCT %s", window->text + strlen("$("));
    return window;
}

static struct expr *with_sketches(void *context, struct expr *expr) {
    static const char approximate[] = "approx_count_distinct approx_quantile";
    struct sketcher *sketcher = context;
    struct arena *arena = sketcher->arena;
    expr = expr_is(expr, EXPR_CALL, approximate) ? measure_split_ranks(arena, expr) : expr;
    expr = expr_map(arena, expr, with_sketches, sketcher);
    if (expr->kind == EXPR_WINDOW && name_listed(expr->value, approximate)) {
        sketcher->changed = true;
        return exact_window(arena, expr);
    }
    const struct measure_kind *kind = expr_is(expr, EXPR_CALL, approximate) ? measure_kind_of(expr, NULL) : NULL;
    if (!kind)
        return expr;
    sketcher->changed = true;
    struct expr *state = state_build(arena, kind->states[0], measure_state_args(arena, kind, expr, NULL), expr->filter);
    return expr_aliased(arena, measure_finish(arena, kind, expr, NULL, EXPRS(arena, state)), expr->alias);
}

bool measure_use_sketches(struct arena *arena, struct query *statement) {
    struct sketcher sketcher = {.arena = arena, .changed = false};
    queries all = query_all(arena, statement);
    EACH (query, all) {
        expr_places places = query_expressions(arena, *query);
        EACH (place, places)
            **place = with_sketches(&sketcher, **place);
    }
    return sketcher.changed;
}
