/* A view's clauses, on an index. */
#include "engine/plan/match.h"

#include "base/text.h"
#include "engine/sql/functions.h"
#include "engine/sql/print.h"

static bool is_lifted_group(const struct candidate *candidate, const struct expr *expr) {
    const char *key = expr_key(candidate->lifter.arena, expr, NULL);
    EACH (group, candidate->query.groups)
        if (text_equal(expr_key(candidate->lifter.arena, *group, NULL), key))
            return true;
    return false;
}

/* In grouping sets an expression is NULL wherever its group is left out, so two that differ must stay different. */
static struct expr *keep_distinct(struct candidate *candidate, struct expr *lifted, const struct expr *written) {
    if (!lifted || candidate->query.sets.len < 2 || !is_lifted_group(candidate, lifted))
        return lifted;
    return lift_fail(&candidate->lifter, "in this index %s is the same as another of the grouping sets' columns",
                     print_for_user(candidate->lifter.arena, written));
}

/* What is computed once for each group. */
static struct expr *lift_grouped(void *context, struct expr *expr) {
    struct candidate *candidate = context;
    struct lifter *lifter = &candidate->lifter;
    exprs groups = candidate->view->clauses.groups;
    for (size_t i = 0; i < groups.len && expr->kind != EXPR_LITERAL; i++)
        if (text_equal(groups.at[i]->key, expr->key))
            return candidate->query.groups.at[i];
    expr = measure_split_ranks(lifter->arena, expr);
    if (call_traits(expr) & FUNCTION_AGGREGATE)
        return lift_aggregate(lifter, expr);
    if (expr->kind == EXPR_COLUMN)
        return lift_fail(lifter, "%s is neither grouped nor aggregated as written; list it in GROUP BY", expr->text);
    return keep_distinct(candidate, expr_map(lifter->arena, expr, lift_grouped, candidate), expr);
}

static bool lift_clause(struct candidate *candidate, struct expr **clause) {
    const struct expr *written = *clause;
    if (!written)
        return true;
    bool grouped = candidate->view->block->aggregates && !candidate->lifter.index->def->detail;
    struct expr *lifted = grouped ? lift_grouped(candidate, *clause) : lift_value(&candidate->lifter, *clause);
    *clause = lifted ? expr_aliased(candidate->lifter.arena, lifted, written->alias) : NULL;
    return lifted;
}

static bool lift_list(struct candidate *candidate, exprs *list) {
    *list = exprs_copy(candidate->lifter.arena, list->at, list->len);
    EACH (expr, *list)
        if (!lift_clause(candidate, expr))
            return false;
    return true;
}

static bool lift_groups(struct candidate *candidate) {
    struct arena *arena = candidate->lifter.arena;
    candidate->query.groups = (exprs){0};
    EACH (written, candidate->view->clauses.groups) {
        struct expr *group = keep_distinct(candidate, lift_value(&candidate->lifter, *written), *written);
        if (!group)
            return false;
        if (group->kind == EXPR_LITERAL) /* it must not be taken for an ordinal */
            group = CALL(arena, "coalesce", group);
        PUSH(arena, candidate->query.groups, group);
    }
    return true;
}

static bool lift_conditions(struct candidate *candidate) {
    struct lifter *lifter = &candidate->lifter;
    exprs lifted = {0};
    const char *reason = NULL;
    EACH (conjunct, candidate->view->conjuncts) {
        struct expr *condition = lift_value(lifter, *conjunct);
        if (condition) {
            PUSH(lifter->arena, lifted, condition);
        } else if (view_can_judge(candidate->view, *conjunct)) {
            PUSH(lifter->arena, candidate->residual, *conjunct);
            reason = lifter->reason;
        } else {
            return false;
        }
    }
    struct expr *rules = expr_and_all(lifter->arena, candidate->view->rules);
    if (rules && !(candidate->rules = lift_value(lifter, rules)))
        return lift_fail(lifter, "it lacks a column that your row rule tests; an admin can add it");
    candidate->query.where = expr_and_all(lifter->arena, lifted);
    candidate->residual_reason = reason;
    return true;
}

static bool lift_outer_joins(struct candidate *candidate) {
    struct lifter *lifter = &candidate->lifter;
    EACH (input, candidate->view->outside) {
        struct expr *on = input->from && input->left ? expr_and_all(lifter->arena, input->on) : NULL;
        if (on && !(on = lift_value(lifter, on)))
            return false;
        PUSH(lifter->arena, candidate->outer_conditions, on);
    }
    return true;
}

/* DISTINCT removes the repeats that an aggregate index has merged, provided that nothing sees them first. */
static bool ignores_repeats(struct arena *arena, struct query *clauses) {
    expr_places places = query_expressions(arena, clauses);
    EACH (place, places)
        if (expr_find_kind(**place, EXPR_WINDOW))
            return false;
    EACH (ordering, clauses->order)
        if (ordering->expr && ordering->expr->kind != EXPR_LITERAL)
            return false;
    return clauses->distinct && !clauses->distinct_on.len;
}

bool candidate_lift(struct candidate *candidate) {
    struct lifter *lifter = &candidate->lifter;
    struct query *query = &candidate->query;
    *query = candidate->view->clauses;
    if (!lifter->index->def->detail && !candidate->view->block->aggregates && !ignores_repeats(lifter->arena, query))
        return lift_fail(
            lifter, "the query lists rows, which an aggregate index has merged; add a detail index with its columns");
    if (!lift_groups(candidate) || !lift_conditions(candidate) || !lift_outer_joins(candidate) ||
        !lift_list(candidate, &query->items) || !lift_list(candidate, &query->distinct_on) ||
        !lift_clause(candidate, &query->having) || !lift_clause(candidate, &query->qualify))
        return false;
    query->order = (orderings){0};
    EACH (ordering, candidate->view->clauses.order) {
        PUSH(lifter->arena, query->order, *ordering);
        if (!lift_clause(candidate, &query->order.at[query->order.len - 1].expr))
            return false;
    }
    return true;
}
