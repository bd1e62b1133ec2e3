/* A block's FROM clause. */
#include "engine/plan/block.h"

#include "base/text.h"
#include "engine/sql/functions.h"
#include "engine/sql/print.h"
#include "engine/sql/resolve.h"

enum { MOST_INPUTS = 128 };

static size_t count_matches(scope visible, const char *qualifier, const char *name, struct visible **found) {
    size_t count = 0;
    EACH (column, visible) {
        if (((*column->name ^ *name) & ~('a' ^ 'A')) == 0 && name_equal(column->name, name) &&
            (qualifier ? name_equal(column->qualifier, qualifier) : !column->merged)) {
            *found = column;
            count++;
        }
    }
    return count;
}

struct expr *scope_find(struct arena *arena, scope visible, strings names, bool *ambiguous) {
    struct visible *found = NULL;
    size_t used = MIN(names.len, 3), count = 0; /* schema.table.column, table.column, column; the rest are fields */
    for (; used && !(count = count_matches(visible, used > 1 ? names.at[used - 2] : NULL, names.at[used - 1], &found));
         used--)
        ;
    struct visible *other;
    if (used == 3 &&
        (count_matches(visible, names.at[0], names.at[1], &other) || count_matches(visible, NULL, names.at[0], &other)))
        count++;
    *ambiguous = count > 1;
    return count == 1 ? resolve_fields(arena, found->expr, names, used) : NULL;
}

/* The items are its own to change. */
static void offer(struct arena *arena, const struct from *from, exprs items, scope *visible) {
    scope own = {0};
    struct visible *twin;
    bool may_repeat = from->kind != FROM_TABLE || from->column_aliases.len;
    for (size_t i = 0; i < items.len; i++) {
        const char *name =
            from->cte && i < from->cte->column_names.len ? from->cte->column_names.at[i] : items.at[i]->alias;
        const char *base = name = i < from->column_aliases.len ? from->column_aliases.at[i] : name;
        for (int suffix = 1; may_repeat && count_matches(own, NULL, name, &twin); suffix++)
            name = arena_printf(arena, "%s_%d", base, suffix);
        PUSH(
            arena, own,
            (struct visible){.qualifier = from_binding_name(from), .name = name, .expr = items.at[i], .merged = false});
        own.at[i].expr->alias = NULL;
        PUSH(arena, *visible, own.at[i]);
    }
}

static bool describe_leaf(struct block *block, const struct from *from, columns *described) {
    struct arena *arena = block->call.arena;
    struct query whole = {.items = EXPRS(arena, expr_sql(arena, "*")), .from = (struct from *)from};
    if (from->cte && from->cte->recursive)
        return false;
    return describe_leaf_plainly(block->call, block->bound, from, described) ||
           (!block->is_strict &&
            typing_describe(block->bound->typing, block->call, print_query(arena, &whole), described));
}

static bool add_input(struct block *block, const struct from *from, scope *visible) {
    struct arena *arena = block->call.arena;
    struct input input = {
        .from = from, .table = from->kind == FROM_TABLE ? bound_table(block->bound, from->schema, from->name) : NULL};
    if (block->inputs.len == MOST_INPUTS)
        return block_refuse(block, "the query joins more than %d tables", MOST_INPUTS);
    if (from->sample)
        return block_refuse(block, "a sample is drawn from rows, which an index has merged");
    if (input.table && !access_grant(block->bound, input.table))
        return block_refuse(block, "a table is closed");
    if (input.table)
        input.columns = access_grant(block->bound, input.table)->columns;
    else if (!describe_leaf(block, from, &input.columns))
        return block_refuse(block, "a subquery in FROM is recursive, or refers to the tables beside it");
    exprs items = {0};
    EACH (column, input.columns) {
        PUSH(arena, items, expr_column(arena, FIRST_INPUT + block->inputs.len, column->name, column->type));
        items.at[items.len - 1]->alias = column->name;
    }
    PUSH(arena, block->inputs, input);
    offer(arena, from, items, visible);
    return true;
}

/* Whether each of its rows is one row of its FROM, so that it can be dissolved:
 *  (1) it is one SELECT, that neither groups nor picks among its rows;
 *  (2) no item sees other rows, makes rows, or differs each time it is computed. */
bool query_keeps_rows_apart(struct arena *arena, struct query *query) {
    if (query->set_operation || query->distinct || query->limit || query->offset || query->sample || query->qualify ||
        query_aggregates(arena, query)) /* (1) */
        return false;
    EACH (item, query->items)
        if (expr_find_kind(*item, EXPR_WINDOW) ||
            expr_find_trait(*item, FUNCTION_VOLATILE | FUNCTION_UNNESTS)) /* (2) */
            return false;
    return true;
}

/* A bare literal takes its type from where it stands, but a subquery's column does not. */
static void pin_literals(struct arena *arena, exprs items) {
    EACH (item, items)
        if ((*item)->kind == EXPR_LITERAL && (*item)->value)
            *item = expr_aliased(arena, expr_cast(arena, *item, (*item)->type), (*item)->alias);
}

/* A subquery becomes part of the block when:
 *  (1) it keeps its rows apart, is not sampled, and has a normal form itself;
 *  (2) on the optional side of a join, it is plain columns of one table: anything else must turn NULL without a match.
 *      Its conditions then belong to the join's ON.
 */
static bool dissolve(struct block *block, const struct from *from, bool nullable, scope *visible) {
    struct query *query = from->cte ? from->cte->query : from->query, clauses;
    size_t first = block->inputs.len, conjuncts = block->conjuncts.len;
    bool ok = query && !block->is_strict && !from->sample && query_keeps_rows_apart(block->call.arena, query) &&
              block_add_query(block, query, true, &clauses); /* (1) */
    if (ok && nullable) {                                    /* (2) */
        ok = block->inputs.len == first + 1 && !block->inputs.at[first].left;
        EACH (item, clauses.items)
            ok &= (*item)->kind == EXPR_COLUMN;
        for (size_t i = conjuncts; ok && i < block->conjuncts.len; i++) {
            ok = !expr_find_kind(block->conjuncts.at[i], EXPR_QUERY); /* DuckDB takes few in an outer join */
            PUSH(block->call.arena, block->inputs.at[first].on, block->conjuncts.at[i]);
        }
        block->conjuncts.len = conjuncts;
    }
    if (ok) {
        pin_literals(block->call.arena, clauses.items);
        offer(block->call.arena, from, clauses.items, visible);
    } else {
        block->inputs.len = first;
        block->conjuncts.len = conjuncts;
    }
    return ok;
}

static bool add_leaf(struct block *block, const struct from *from, bool nullable, scope *visible) {
    if (from->kind == FROM_JOIN)
        return block_refuse(block, "an outer join's optional side is itself a join");
    return dissolve(block, from, nullable, visible) || add_input(block, from, visible);
}

static bool join_by_names(struct block *block, const struct from *join, scope left, scope right, exprs *conditions) {
    struct arena *arena = block->call.arena;
    strings names = join->natural ? (strings){0} : join->using_columns;
    struct visible *a, *b;
    EACH (column, right)
        if (join->natural && !column->merged && count_matches(left, NULL, column->name, &a))
            PUSH(arena, names, column->name);
    EACH (name, names) {
        if (count_matches(left, NULL, *name, &a) != 1 || count_matches(right, NULL, *name, &b) != 1)
            return block_refuse(block, "USING (%s) is ambiguous", *name);
        PUSH(arena, *conditions, OPERATOR(arena, "=", a->expr, b->expr));
        b->merged = true;
    }
    return true;
}

/* The side that is kept whole comes first among the inputs. */
static bool add_sides(struct block *block, const struct from *join, scope *left, scope *right) {
    if (join->join == JOIN_RIGHT)
        return block_add_from(block, join->right, right) && add_leaf(block, join->left, true, left);
    if (join->join == JOIN_LEFT)
        return block_add_from(block, join->left, left) && add_leaf(block, join->right, true, right);
    return block_add_from(block, join->left, left) && block_add_from(block, join->right, right);
}

static bool add_join(struct block *block, const struct from *join, scope *visible) {
    struct arena *arena = block->call.arena;
    scope left = {0}, right = {0}, both = {0};
    if (join->join == JOIN_OTHER || join->alias || join->sample || (join->join == JOIN_RIGHT && !join->on))
        return block_refuse(block, "this %s cannot be matched; use JOIN or LEFT JOIN", join->join_words);
    bool ok = add_sides(block, join, &left, &right);
    exprs conditions = {0};
    if (!ok || !join_by_names(block, join, left, right, &conditions))
        return false;
    EACH (column, left)
        PUSH(arena, both, *column);
    EACH (column, right)
        PUSH(arena, both, *column);
    EACH (column, both)
        PUSH(arena, *visible, *column);
    struct expr *on = join->on ? block_resolve_condition(block, both, join->on) : NULL;
    expr_conjuncts(arena, on, &conditions);
    if (join->join == JOIN_INNER) {
        expr_conjuncts(arena, expr_and_all(arena, conditions), &block->conjuncts);
    } else {
        block->inputs.at[block->inputs.len - 1].left = true;
        EACH (condition, conditions)
            PUSH(arena, block->inputs.at[block->inputs.len - 1].on, *condition);
    }
    return on || !join->on;
}

bool block_add_from(struct block *block, const struct from *from, scope *visible) {
    return from->kind == FROM_JOIN ? add_join(block, from, visible) : add_leaf(block, from, false, visible);
}

static bool hides_its_tables(const struct from *from) {
    return from && from->kind == FROM_JOIN &&
           (from->alias || from->join == JOIN_OTHER || hides_its_tables(from->left) || hides_its_tables(from->right));
}

bool block_add_leaves(struct block *block, const struct query *query, scope *visible) {
    froms leaves = query_leaves(block->call.arena, query);
    EACH (leaf, leaves)
        if (!add_input(block, *leaf, visible))
            return false;
    return !hides_its_tables(query->from);
}
