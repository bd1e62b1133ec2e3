/* Subqueries that name the columns of the query around them. What they take from it becomes their arguments, so that
 * each of the two queries can be matched by itself: the outer rewrites the arguments, and the inner sees constants. */
#include "engine/plan/block.h"

#include "base/text.h"
#include "engine/sql/functions.h"
#include "engine/sql/periods.h"

#include <assert.h>

struct correlator {
    struct arena *arena;
    const struct query *inner, *outer;
    scope visible; /* to the inner query, from its own FROM */
    exprs args;
    bool within_aggregate;
};

static bool is_alias_in(const struct query *query, const char *name) {
    EACH (item, query->items)
        if (name_equal((*item)->alias, name))
            return true;
    return false;
}

static bool is_free(const struct correlator *correlator, const struct expr *name) {
    bool ambiguous;
    if (name->kind != EXPR_NAME || call_traits(name) ||
        scope_find(correlator->arena, correlator->visible, name->names, &ambiguous) || ambiguous)
        return false;
    EACH (column, correlator->visible)
        if (name_equal(column->qualifier, name->names.at[0]))
            return false;
    return !is_alias_in(correlator->inner, name->names.at[0]);
}

/* The free name that an expression is, or is a period of: an index may hold the period and not the column. */
static const struct expr *free_name_in(const struct correlator *correlator, const struct expr *expr) {
    for (struct period_use use; (use = period_use_of(expr)).grain;)
        expr = expr->args.at[use.operand];
    assert(expr);
    return is_free(correlator, expr) ? expr : NULL;
}

/* A free name can be an argument when:
 *  (1) it stands in no lambda, aggregate or window: an aggregate of it would belong to the outer query;
 *  (2) it is no alias of the outer query, which a subquery sees by other rules than that query's own clauses do. */
static struct expr *with_arguments(void *context, struct expr *expr) {
    struct correlator *correlator = context;
    const struct expr *name = free_name_in(correlator, expr);
    bool before = correlator->within_aggregate;
    if (!name) {
        correlator->within_aggregate |=
            expr->kind == EXPR_LAMBDA || expr->kind == EXPR_WINDOW || (call_traits(expr) & FUNCTION_AGGREGATE);
        struct expr *mapped = expr_map(correlator->arena, expr, with_arguments, correlator);
        correlator->within_aggregate = before;
        return mapped;
    }
    if (before || is_alias_in(correlator->outer, name->names.at[0])) /* (1), (2) */
        return NULL;
    struct expr *outer = expr_new(correlator->arena, EXPR_OUTER, NULL, (exprs){0});
    outer->relation = correlator->args.len;
    outer->names = name->names;
    outer->alias = expr->alias;
    PUSH(correlator->arena, correlator->args, expr_aliased(correlator->arena, expr, NULL));
    return outer;
}

struct surroundings {
    struct db_call call;
    const struct bound_project *bound;
    const struct query *outer;
};

/* It changes all of the subquery's expressions, or none. */
static bool correlate(void *context, const struct expr *subquery) {
    const struct surroundings *surroundings = context;
    struct arena *arena = surroundings->call.arena;
    struct block scratch = {.call = surroundings->call, .bound = surroundings->bound};
    struct correlator correlator = {.arena = arena, .inner = subquery->query, .outer = surroundings->outer};
    if (!subquery->query || subquery->args.len || subquery->query->set_operation ||
        !block_add_leaves(&scratch, subquery->query, &correlator.visible))
        return false;
    expr_places places = query_expressions(arena, subquery->query);
    exprs mapped = {0};
    EACH (place, places) {
        PUSH(arena, mapped, with_arguments(&correlator, **place));
        if (!mapped.at[mapped.len - 1])
            return false;
    }
    for (size_t i = 0; correlator.args.len && i < places.len; i++)
        *places.at[i] = mapped.at[i];
    ((struct expr *)subquery)->args = correlator.args;
    return false;
}

void correlate_subqueries(struct db_call call, const struct bound_project *bound, struct query *statement) {
    queries all = query_all(call.arena, statement);
    EACH (query, all) {
        expr_places places = query_expressions(call.arena, *query);
        EACH (place, places)
            expr_find(**place, correlate, &(struct surroundings){.call = call, .bound = bound, .outer = *query});
    }
}

bool subquery_takes_columns(const struct expr *subquery) {
    EACH (arg, subquery->args)
        if (subquery->query && (*arg)->kind != EXPR_COLUMN && (*arg)->kind != EXPR_OUTER)
            return false;
    return true;
}
