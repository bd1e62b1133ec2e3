/* Binding without DuckDB. A query is known to bind, and its columns are known, when:
 *  (1) it has only the usual clauses and joins, and its tables have different names;
 *  (2) each name is a column's, or an alias where DuckDB is sure to take one (block.c);
 *  (3) each expression has a type, and each condition is a BOOLEAN;
 *  (4) aggregates and windows stand where they may, and all else that is selected is grouped;
 *  (5) each item has a name that we can tell. */
#include "engine/plan/block.h"

#include "base/grid.h"
#include "base/text.h"
#include "engine/sql/functions.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include <string.h>

static bool joins_plainly(const struct from *from) {
    return !from || from->kind != FROM_JOIN ||
           (!from->natural && from->join != JOIN_RIGHT && joins_plainly(from->left) && joins_plainly(from->right));
}

static bool is_count(const struct expr *expr, size_t least, size_t most) {
    return expr->kind == EXPR_LITERAL && text_equal(expr->type, "INTEGER") && *expr->value != '-' &&
           (size_t)cell_integer(expr->value) >= least && (size_t)cell_integer(expr->value) <= most;
}

static bool is_unusual_name(void *unused, const struct expr *expr) {
    return (expr->kind == EXPR_NAME && expr->names.len > 2) || expr->kind == EXPR_LAMBDA || expr->kind == EXPR_OUTER;
}

/* (1) */
static bool has_usual_form(struct arena *arena, struct query *query) {
    froms leaves = query_leaves(arena, query);
    expr_places places = query_expressions(arena, query);
    strings names = {0};
    EACH (leaf, leaves) {
        const char *name = from_binding_name(*leaf);
        if ((*leaf)->column_aliases.len || (name && names_contain(names, name)))
            return false;
        PUSH(arena, names, name);
    }
    EACH (place, places)
        if (expr_find(**place, is_unusual_name, NULL) ||
            ((**place)->star && ((**place)->star->excluded.len || (**place)->star->replacements.len || !query->from)))
            return false;
    return joins_plainly(query->from) && !query->distinct_on.len && !query->limit_is_percent &&
           (!query->limit || is_count(query->limit, 0, INT32_MAX)) &&
           (!query->offset || is_count(query->offset, 0, INT32_MAX));
}

/* A scalar subquery is typed as a column would be. */
static struct expr *without_subqueries(void *context, struct expr *expr) {
    const struct block *block = context;
    columns described;
    if (expr->kind == EXPR_FORM || (call_traits(expr) & (FUNCTION_UNNESTS | FUNCTION_VOLATILE)))
        return NULL;
    if (expr->kind != EXPR_QUERY)
        return expr->args.len || expr->filter ? expr_map(block->call.arena, expr, without_subqueries, context) : expr;
    if (!describe_plainly(block->call, block->bound, expr->query, &described) || described.len != 1)
        return NULL;
    return expr_column(block->call.arena, 0, "", described.at[0].type);
}

/* (3) */
static const char *type_of(const struct block *block, struct expr *expr) {
    struct expr *plain = without_subqueries((void *)block, expr);
    const char *type = plain ? typing_of(block->bound->typing, block->call.arena, plain) : NULL;
    return type && !strstr(type, "NULL") ? type : NULL; /* outside a subquery, such a column has another */
}

static bool is_past_rows(void *unused, const struct expr *expr) {
    return expr->kind == EXPR_WINDOW || expr_is(expr, EXPR_CALL, "grouping") ||
           (call_traits(expr) & FUNCTION_AGGREGATE);
}

static bool are_conditions_on_rows(const struct block *block, exprs conditions) {
    EACH (condition, conditions)
        if (expr_find(*condition, is_past_rows, NULL) || !type_is(type_of(block, *condition), KIND_BOOLEAN))
            return false;
    return true;
}

struct grouping {
    const struct block *block;
    strings groups; /* as SQL: DuckDB does not take b + a for a + b */
};

static bool is_a_group(const struct grouping *grouping, const struct expr *expr) {
    return grouping->groups.len && expr->kind != EXPR_LITERAL &&
           texts_contain(grouping->groups, print_expr(grouping->block->call.arena, expr));
}

/* (4) */
static bool fits_the_groups(const struct grouping *grouping, const struct expr *expr, bool may_be_a_window) {
    bool is_aggregate = call_traits(expr) & FUNCTION_AGGREGATE, lists_groups = expr_is(expr, EXPR_CALL, "grouping");
    if (!is_aggregate && is_a_group(grouping, expr))
        return true;
    if ((expr->kind == EXPR_WINDOW && !may_be_a_window) || (expr->kind == EXPR_COLUMN && grouping->block->aggregates))
        return false;
    for (size_t i = 0; i < expr_operand_count(expr); i++) {
        const struct expr *operand = *expr_operand(expr, i);
        bool fits = lists_groups && is_a_group(grouping, operand);
        if (is_aggregate)
            fits = !expr_find(operand, is_past_rows, NULL);
        else if (!lists_groups)
            fits = fits_the_groups(grouping, operand, may_be_a_window && expr->kind != EXPR_WINDOW);
        if (!fits)
            return false;
    }
    return true;
}

static bool read_groups(struct grouping *grouping) {
    const struct block *block = grouping->block;
    EACH (group, block->clauses.groups) {
        if (!expr_find_kind(*group, EXPR_COLUMN) || expr_find(*group, is_past_rows, NULL) ||
            expr_find_kind(*group, EXPR_QUERY) || !type_of(block, *group))
            return false;
        PUSH(block->call.arena, grouping->groups, print_expr(block->call.arena, *group));
    }
    return true;
}

static bool has_window(exprs list) {
    EACH (expr, list)
        if (expr_find_kind(*expr, EXPR_WINDOW))
            return true;
    return false;
}

static bool later_clauses_bind(const struct grouping *grouping, const struct query *written) {
    const struct block *block = grouping->block;
    const struct query *clauses = &block->clauses;
    for (size_t i = 0; !clauses->order_all && i < clauses->order.len; i++) {
        struct expr *key = clauses->order.at[i].expr, *as_written = written->order.at[i].expr;
        if (as_written->kind == EXPR_LITERAL && !is_count(as_written, 1, clauses->items.len))
            return false;
        if (key->kind != EXPR_LITERAL &&
            (clauses->distinct || !fits_the_groups(grouping, key, true) || !type_of(block, key)))
            return false;
    }
    if (clauses->having &&
        !(fits_the_groups(grouping, clauses->having, false) && type_is(type_of(block, clauses->having), KIND_BOOLEAN)))
        return false;
    return !clauses->qualify ||
           (!written->group_all && (has_window(clauses->items) || expr_find_kind(clauses->qualify, EXPR_WINDOW)) &&
            fits_the_groups(grouping, clauses->qualify, true) &&
            type_is(type_of(block, clauses->qualify), KIND_BOOLEAN));
}

/* (5) A column keeps its own letter case, and so must have been written in it. */
static bool names_are_sure(const struct block *block, const struct query *written) {
    EACH (item, written->items) {
        const char *name =
            (*item)->kind == EXPR_NAME && !(*item)->alias ? (*item)->names.at[(*item)->names.len - 1] : NULL;
        for (size_t i = 0; name && i < block->inputs.len; i++) {
            const struct column *column = columns_find(block->inputs.at[i].columns, name);
            if (column && !text_equal(column->name, name))
                return false;
        }
    }
    return true;
}

static bool describe_select(struct db_call call, const struct bound_project *bound, struct query *query,
                            columns *described) {
    struct block block = {.call = call, .bound = bound, .is_strict = true};
    struct grouping grouping = {.block = &block};
    if (!has_usual_form(call.arena, query) || !block_add_query(&block, query, true, &block.clauses)) /* (2) */
        return false;
    block.aggregates = query_aggregates(call.arena, &block.clauses);
    EACH (input, block.inputs)
        if (!are_conditions_on_rows(&block, input->on))
            return false;
    if (!are_conditions_on_rows(&block, block.conjuncts) || !read_groups(&grouping))
        return false;
    EACH (item, block.clauses.items) {
        const char *type = fits_the_groups(&grouping, *item, true) ? type_of(&block, *item) : NULL;
        if (!type)
            return false;
        PUSH(call.arena, *described, (struct column){.name = (*item)->alias, .type = type});
    }
    return later_clauses_bind(&grouping, query) && names_are_sure(&block, query);
}

static bool describe_union(struct db_call call, const struct bound_project *bound, struct query *query,
                           columns *described) {
    columns right;
    if (strstr(query->set_operation, "BY NAME") || !has_usual_form(call.arena, query) ||
        !describe_plainly(call, bound, query->left, described) ||
        !describe_plainly(call, bound, query->right, &right) || right.len != described->len)
        return false;
    for (size_t i = 0; i < right.len; i++)
        if (!text_equal(right.at[i].type, described->at[i].type))
            return false;
    EACH (ordering, query->order)
        if (ordering->expr && !is_count(ordering->expr, 1, right.len))
            return false;
    return true;
}

bool describe_plainly(struct db_call call, const struct bound_project *bound, struct query *query, columns *described) {
    struct error ignored;
    call.err = &ignored;
    call.error_offset = NULL;
    *described = (columns){0};
    return !cancel_fired(call.cancel) &&
           (query->set_operation ? describe_union : describe_select)(call, bound, query, described);
}

bool describe_leaf_plainly(struct db_call call, const struct bound_project *bound, const struct from *leaf,
                           columns *described) {
    struct cte *cte = leaf->cte;
    if (leaf->column_aliases.len || (cte ? cte->column_names.len > 0 : !leaf->query))
        return false;
    if (cte && cte->is_described) { /* a chain of them, each read twice, would take for ever */
        *described = cte->described;
        return described->len;
    }
    bool ok = describe_plainly(call, bound, cte ? cte->query : leaf->query, described);
    for (size_t i = 0; ok && i < described->len; i++)
        ok = columns_find(*described, described->at[i].name) == &described->at[i];
    if (cte) {
        cte->is_described = true;
        cte->described = ok ? *described : (columns){0};
    }
    return ok;
}
