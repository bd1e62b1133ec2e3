/* A join match's clauses, on an index. */
#include "engine/plan/match.h"

#include "base/text.h"
#include "engine/sql/functions.h"
#include "engine/sql/print.h"
#include <assert.h>

static bool is_rewritten_group(const struct candidate *candidate, const struct expr *expr) {
    const char *key = expr_key(candidate->rewriter.arena, expr, NULL);
    EACH (group, candidate->query.groups)
        if (text_equal(expr_key(candidate->rewriter.arena, *group, NULL), key))
            return true;
    return false;
}

/* In grouping sets an expression is NULL wherever its group is left out, so two that differ must stay different. */
static struct expr *keep_distinct(struct candidate *candidate, struct expr *rewritten, const struct expr *written) {
    if (!rewritten || candidate->query.sets.len < 2 || !is_rewritten_group(candidate, rewritten))
        return rewritten;
    return rewrite_fail(&candidate->rewriter, REFUSED_FORM,
                        "in this index %s is the same as another of the grouping sets' columns",
                        print_for_user(candidate->rewriter.arena, written));
}

/* What is computed once for each group. */
static struct expr *rewrite_grouped(void *context, struct expr *expr) {
    struct candidate *candidate = context;
    struct rewriter *rewriter = &candidate->rewriter;
    exprs groups = candidate->match->clauses.groups;
    assert(candidate->query.groups.len == groups.len);
    for (size_t i = 0; i < groups.len && expr->kind != EXPR_LITERAL; i++)
        if (text_equal(groups.at[i]->key, expr->key))
            return candidate->query.groups.at[i];
    expr = measure_split_ranks(rewriter->arena, expr);
    if (call_traits(expr) & FUNCTION_AGGREGATE)
        return rewrite_aggregate(rewriter, expr);
    if (expr->kind == EXPR_COLUMN)
        return rewrite_fail(rewriter, REFUSED_FORM,
                            "%s is neither grouped nor aggregated as written; list it in GROUP BY", expr->text);
    struct expr *rewritten = expr_map(rewriter->arena, expr, rewrite_grouped, candidate);
    if (rewritten && !subquery_takes_columns(rewritten))
        return rewrite_fail(rewriter, REFUSED_FORM, "a subquery takes a group that is no plain dimension");
    return keep_distinct(candidate, rewritten, expr);
}

static bool rewrite_clause(struct candidate *candidate, struct expr **clause) {
    const struct expr *written = *clause;
    if (!written)
        return true;
    bool grouped = candidate->match->block->aggregates && !candidate->rewriter.index->def->detail;
    struct expr *rewritten =
        grouped ? rewrite_grouped(candidate, *clause) : rewrite_value(&candidate->rewriter, *clause);
    *clause = rewritten ? expr_aliased(candidate->rewriter.arena, rewritten, written->alias) : NULL;
    return rewritten;
}

static bool rewrite_list(struct candidate *candidate, exprs *list) {
    *list = exprs_copy(candidate->rewriter.arena, list->at, list->len);
    EACH (expr, *list)
        if (!rewrite_clause(candidate, expr))
            return false;
    return true;
}

static bool rewrite_groups(struct candidate *candidate) {
    struct arena *arena = candidate->rewriter.arena;
    candidate->query.groups = (exprs){0};
    EACH (written, candidate->match->clauses.groups) {
        struct expr *group = keep_distinct(candidate, rewrite_value(&candidate->rewriter, *written), *written);
        if (!group)
            return false;
        if (group->kind == EXPR_LITERAL) /* it must not be taken for an ordinal */
            group = CALL(arena, "coalesce", group);
        PUSH(arena, candidate->query.groups, group);
    }
    return true;
}

/* A condition of WHERE is met when:
 *  (1) it can be put on the index's columns, or the model's filter states it; or
 *  (2) the slices' ranges can judge it, and then only cuboids all of whose rows pass are read.
 *  (3) A reader's row rules must be of the first kind: the ranges are those of hidden rows too. */
static bool rewrite_conditions(struct candidate *candidate) {
    struct rewriter *rewriter = &candidate->rewriter;
    exprs rewritten = {0};
    struct refusal reason = {0};
    EACH (conjunct, candidate->match->conjuncts) {
        if (match_filter_states(candidate->match, *conjunct)) /* (1) */
            continue;
        struct expr *condition = rewrite_value(rewriter, *conjunct);
        if (condition) { /* (1) */
            PUSH(rewriter->arena, rewritten, condition);
        } else if (match_can_judge(candidate->match, *conjunct)) { /* (2) */
            PUSH(rewriter->arena, candidate->residual, *conjunct);
            reason = rewriter->reason;
        } else {
            return false;
        }
    }
    struct expr *rules = expr_and_all(rewriter->arena, candidate->match->rules);
    if (rules && !(candidate->rules = rewrite_value(rewriter, rules))) /* (3) */
        return rewrite_fail(rewriter, REFUSED_ROW_RULE,
                            "it lacks a column that your row rule tests; an admin can add it");
    candidate->query.where = expr_and_all(rewriter->arena, rewritten);
    candidate->residual_reason = reason;
    return true;
}

static bool rewrite_outer_joins(struct candidate *candidate) {
    struct rewriter *rewriter = &candidate->rewriter;
    EACH (input, candidate->match->outside) {
        struct input rewritten = *input;
        rewritten.on = input->from ? exprs_copy(rewriter->arena, input->on.at, input->on.len) : (exprs){0};
        EACH (condition, rewritten.on)
            if (!(*condition = rewrite_value(rewriter, *condition)))
                return false;
        PUSH(rewriter->arena, candidate->outside, rewritten);
    }
    return true;
}

static bool knows_joins(struct rewriter *rewriter) {
    relation_set unknown = rewriter->match->absorbed & ~rewriter->index->joins;
    if (!unknown)
        return true;
    rewriter->lacking = unknown;
    return rewrite_fail(rewriter, REFUSED_DIMENSION, "it leaves out the join to %s; add that to the index's \"joins\"",
                        rewriter->match->coverage->model->relations.at[__builtin_ctzll(unknown)].alias);
}

/* A block can be put on an index when:
 *  (1) it needs no rows but those that the model's filter keeps; no single rows, or the index keeps them; and the index
 *      can tell which rows each of its joins has matched;
 *  (2) its groups, its conditions and the ON of each join made at run time have values in the index;
 *  (3) all that it computes for a group is a group's value or an aggregate that the states give. */
bool candidate_rewrite(struct candidate *candidate) {
    struct rewriter *rewriter = &candidate->rewriter;
    struct query *query = &candidate->query;
    *query = candidate->match->clauses;
    if (!candidate->match->implies_filter) /* (1) */
        return rewrite_fail(rewriter, REFUSED_FILTER,
                            "its model has a \"filter\", which the query's conditions do not imply");
    if (!rewriter->index->def->detail && !candidate->match->block->aggregates &&
        !block_ignores_repeats(candidate->match->block)) /* (1) */
        return rewrite_fail(
            rewriter, REFUSED_NEEDS_ROWS,
            "the query lists rows, which an aggregate index has merged; add a detail index with its columns");
    if (!knows_joins(rewriter)) /* (1) */
        return false;
    if (!rewrite_groups(candidate) || !rewrite_conditions(candidate) || !rewrite_outer_joins(candidate)) /* (2) */
        return false;
    if (!rewrite_list(candidate, &query->items) || !rewrite_list(candidate, &query->distinct_on) ||
        !rewrite_clause(candidate, &query->having) || !rewrite_clause(candidate, &query->qualify)) /* (3) */
        return false;
    query->order = (orderings){0};
    EACH (ordering, candidate->match->clauses.order) {
        PUSH(rewriter->arena, query->order, *ordering);
        if (!rewrite_clause(candidate, &query->order.at[query->order.len - 1].expr))
            return false;
    }
    return true;
}
