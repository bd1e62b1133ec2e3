/* Matching a block's joins to a model's. */
#include "engine/plan/match.h"

#include "base/text.h"
#include "engine/sql/functions.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include <assert.h>

struct renumbering {
    const struct block *block;
    size_t *numbers; /* for each input */
};

static struct expr *renumber(void *context, struct expr *expr) {
    const struct renumbering *renumbering = context;
    if (expr_is_idle_cast(expr))
        return expr_aliased(renumbering->block->call.arena, renumber(context, expr->args.at[0]), expr->alias);
    if (expr->kind == EXPR_LITERAL)
        return expr;
    struct expr *copy = expr_map(renumbering->block->call.arena, expr, renumber, context);
    if (copy->kind == EXPR_COLUMN)
        copy->relation = renumbering->numbers[copy->relation - FIRST_INPUT];
    return copy;
}

static bool varies(void *unused, const struct expr *expr) {
    return call_traits(expr) & (FUNCTION_AGGREGATE | FUNCTION_VOLATILE | FUNCTION_UNNESTS);
}

/* Such as (SELECT since FROM parameters), where that is a CTE of constants. */
static bool reads_only_constants(struct arena *arena, const struct expr *subquery) {
    queries all = query_all(arena, subquery->query);
    EACH (query, all) {
        froms leaves = query_leaves(arena, *query);
        expr_places places = query_expressions(arena, *query);
        EACH (leaf, leaves)
            if ((*leaf)->kind == FROM_TABLE || ((*leaf)->form && (*leaf)->name) || (*leaf)->sample ||
                ((*leaf)->cte && (*leaf)->cte->recursive))
                return false;
        EACH (place, places)
            if (expr_find(**place, varies, NULL))
                return false;
        if ((*query)->sample)
            return false;
    }
    return subquery->query->reading == READ_AS_ROWS && !subquery->args.len;
}

static bool is_not_constant(void *arena, const struct expr *expr) {
    return expr->kind == EXPR_COLUMN || expr->kind == EXPR_OUTER || varies(NULL, expr) ||
           (expr->kind == EXPR_SQL && !call_traits(expr)) || (expr->query && !reads_only_constants(arena, expr));
}

/* A computed point in time, such as current_date - 7, becomes a literal, so that it can prune and meet a day's edge. */
static struct expr *fold_times(void *context, struct expr *expr) {
    const struct block *block = context;
    struct arena *arena = block->call.arena;
    if (expr->kind == EXPR_LITERAL || time_literal(expr))
        return expr;
    if (expr_find(expr, is_not_constant, arena))
        return expr_map(arena, expr, fold_times, context);
    const char *type = typing_of(block->bound->typing, arena, expr);
    grid value;
    const char *sql = print_query(arena, &(struct query){.items = EXPRS(arena, expr)});
    bool may_change = expr_find_trait(expr, FUNCTION_CLOCK) || expr_find_kind(expr, EXPR_QUERY);
    if (!type_is_time_point(type) ||
        !(may_change ? db_query(block->call, sql, &value)
                     : typing_evaluate(block->bound->typing, block->call, sql, 1, &value)) ||
        !value.at[0][0])
        return expr;
    return expr_cast(arena, expr_text(arena, value.at[0][0]), type);
}

void block_fold_times(struct block *block) {
    block->conjuncts = exprs_copy(block->call.arena, block->conjuncts.at, block->conjuncts.len);
    EACH (conjunct, block->conjuncts)
        *conjunct = fold_times(block, *conjunct);
}

static struct expr *keyed(struct renumbering *renumbering, struct expr *expr) {
    expr = renumber(renumbering, expr);
    expr_keep_keys(renumbering->block->call.arena, expr);
    return expr;
}

/* Finds each of the relation's keys among the conditions, and gives those that are left over. */
static bool take_keys(struct renumbering *renumbering, const struct relation *relation, exprs conditions, exprs *rest) {
    struct arena *arena = renumbering->block->call.arena;
    strings wanted = {0}, found = {0};
    EACH (key, relation->keys)
        PUSH(arena, wanted, expr_key(arena, OPERATOR(arena, "=", key->outer, key->own), NULL));
    EACH (condition, conditions) {
        const char *key = expr_is(*condition, EXPR_OPERATOR, "=") ? keyed(renumbering, *condition)->key : "";
        if (texts_contain(wanted, key))
            PUSH(arena, found, key);
        else
            PUSH(arena, *rest, *condition);
    }
    EACH (key, wanted)
        if (!texts_contain(found, *key))
            return false;
    return true;
}

/* An input is the model's relation n, joined already, when:
 *  (1) it is that table, and no other relation has taken it;
 *  (2) the query equates all of the model's keys for it;
 *  (3) for a left join, it has no further condition and no row rule: either changes which rows match. */
static void absorb(struct join_match *match, struct renumbering *renumbering, size_t n) {
    const struct relation *relation = &match->coverage->model->relations.at[n];
    for (size_t i = 0; i < match->outside.len; i++) {
        struct input *input = &match->outside.at[i];
        if (!input->from || input->table != relation->table) /* (1) */
            continue;
        if (input->left && access_grant(match->block->bound, input->table)->rows) /* (3) */
            continue;
        exprs rest = {0};
        renumbering->numbers[i] = n;
        bool has_keys = take_keys(renumbering, relation, input->left ? input->on : match->conjuncts, &rest); /* (2) */
        if (has_keys && !(input->left && rest.len)) {                                                        /* (3) */
            match->conjuncts = input->left ? match->conjuncts : rest;
            match->absorbed |= RELATION(n);
            match->inner |= input->left ? 0 : RELATION(n);
            input->from = NULL;
            return;
        }
        renumbering->numbers[i] = FIRST_INPUT + i;
    }
}

static exprs all_keyed(struct renumbering *renumbering, exprs list) {
    exprs copy = exprs_copy(renumbering->block->call.arena, list.at, list.len);
    EACH (expr, copy)
        *expr = keyed(renumbering, *expr);
    return copy;
}

static void renumber_clauses(struct renumbering *renumbering, struct query *clauses) {
    struct arena *arena = renumbering->block->call.arena;
    orderings order = {0};
    EACH (ordering, clauses->order)
        PUSH(arena, order,
             (struct ordering){.expr = ordering->expr ? keyed(renumbering, ordering->expr) : NULL,
                               .descending = ordering->descending,
                               .nulls_first = ordering->nulls_first});
    clauses->order = order;
    clauses->items = all_keyed(renumbering, clauses->items);
    clauses->groups = all_keyed(renumbering, clauses->groups);
    clauses->distinct_on = all_keyed(renumbering, clauses->distinct_on);
    clauses->having = clauses->having ? keyed(renumbering, clauses->having) : NULL;
    clauses->qualify = clauses->qualify ? keyed(renumbering, clauses->qualify) : NULL;
}

struct move {
    struct arena *arena;
    size_t relation;
};

static struct expr *move_to(void *context, struct expr *expr) {
    const struct move *move = context;
    struct expr *copy = expr_map(move->arena, expr, move_to, context);
    copy->relation = move->relation;
    return copy;
}

static void add_rules(struct join_match *match) {
    struct arena *arena = match->block->call.arena;
    const struct model *model = match->coverage->model;
    for (size_t n = 0; n < model->relations.len; n++) {
        struct expr *rule = match->absorbed & RELATION(n)
                                ? access_grant(match->block->bound, model->relations.at[n].table)->rows
                                : NULL;
        if (rule) {
            PUSH(arena, match->rules, move_to(&(struct move){.arena = arena, .relation = n}, rule));
            expr_keep_keys(arena, match->rules.at[match->rules.len - 1]);
        }
    }
}

struct join_match *join_match_make(const struct block *block, const struct model_coverage *coverage, size_t fact_input,
                                   relation_set kept_out) {
    struct arena *arena = block->call.arena;
    assert(block->inputs.at[fact_input].table == coverage->model->relations.at[0].table);
    assert(!block->inputs.at[fact_input].left);
    struct join_match *match = NEW(arena, struct join_match);
    *match = (struct join_match){.block = block,
                                 .coverage = coverage,
                                 .absorbed = FACT,
                                 .conjuncts = block->conjuncts,
                                 .clauses = block->clauses};
    struct renumbering renumbering = {.block = block, .numbers = NEW_ARRAY(arena, size_t, block->inputs.len)};
    for (size_t i = 0; i < block->inputs.len; i++) {
        PUSH(arena, match->outside, block->inputs.at[i]);
        renumbering.numbers[i] = i == fact_input ? 0 : FIRST_INPUT + i;
        match->outside.at[i].from = i == fact_input ? NULL : match->outside.at[i].from;
    }
    for (size_t n = 1; n < coverage->model->relations.len; n++)
        if (!(kept_out & RELATION(n)) && (coverage->model->relations.at[n].needs & ~match->absorbed) == RELATION(n))
            absorb(match, &renumbering, n);

    match->conjuncts = exprs_copy(arena, match->conjuncts.at, match->conjuncts.len);
    EACH (conjunct, match->conjuncts)
        *conjunct = keyed(&renumbering, *conjunct);
    EACH (input, match->outside)
        input->on = all_keyed(&renumbering, input->on);
    renumber_clauses(&renumbering, &match->clauses);
    add_rules(match);
    match->implies_filter = match_implies_filter(match);
    return match;
}
