/* Where to split a block: at a UNION ALL, or between its fact tables. */
#include "engine/plan/split.h"

#include "base/text.h"
#include "engine/plan/match.h"
#include "engine/sql/functions.h"
#include <assert.h>

enum { MOST_BRANCHES = 32 };

static struct query *query_of(const struct input *input) {
    if (!input->from)
        return NULL;
    return input->from->cte ? input->from->cte->query : input->from->query;
}

static void add_branches(struct arena *arena, struct query *query, queries *branches) {
    if (!text_equal(query->set_operation, "UNION ALL") || query->limit || query->offset) {
        PUSH(arena, *branches, query);
        return;
    }
    add_branches(arena, query->left, branches);
    add_branches(arena, query->right, branches);
}

/* None unless some branch lists rows: those that aggregate are matched where they stand. */
static queries branches_of(struct arena *arena, const struct input *input) {
    queries branches = {0};
    if (!input->left && query_of(input))
        add_branches(arena, query_of(input), &branches);
    EACH (branch, branches)
        if (branches.len > 1 && branches.len <= MOST_BRANCHES && query_keeps_rows_apart(arena, *branch))
            return branches;
    return (queries){0};
}

static bool may_differ(void *unused, const struct expr *expr) {
    return (call_traits(expr) & FUNCTION_VOLATILE) || expr_sees_row_order(NULL, expr);
}

/* Whether all that it reads, but for that input, has the same rows each time it is read. */
static bool is_repeatable_without(const struct block *block, size_t input) {
    struct arena *arena = block->call.arena;
    struct block rest = *block;
    rest.inputs.at = arena_copy(arena, block->inputs.at, block->inputs.len * sizeof *block->inputs.at);
    rest.inputs.at[input].from = NULL;
    struct query query = block_query(&rest);
    queries all = query_all(arena, &query);
    for (size_t i = 0; i + 1 < all.len; i++) {
        expr_places places = query_expressions(arena, all.at[i]);
        froms leaves = query_leaves(arena, all.at[i]);
        bool picks = all.at[i]->limit || all.at[i]->offset || all.at[i]->sample || all.at[i]->distinct_on.len;
        EACH (place, places)
            picks |= expr_find(**place, may_differ, NULL) != NULL;
        EACH (leaf, leaves)
            picks |= (*leaf)->sample != NULL;
        if (picks)
            return false;
    }
    return true;
}

struct substitution {
    struct arena *arena;
    size_t input, shift; /* the union's place; how many inputs the branch puts before all the others */
    columns columns;     /* the union's */
    exprs values;        /* the branch's, for each of those */
};

static struct expr *substitute(void *context, struct expr *expr) {
    const struct substitution *substitution = context;
    if (expr->kind == EXPR_COLUMN && expr->relation == FIRST_INPUT + substitution->input) {
        const struct column *column = columns_find(substitution->columns, expr->text);
        assert(column && substitution->values.len);
        return expr_aliased(substitution->arena, substitution->values.at[column - substitution->columns.at],
                            expr->alias);
    }
    struct expr *copy = expr_map(substitution->arena, expr, substitute, context);
    copy->relation += copy->kind == EXPR_COLUMN ? substitution->shift : 0;
    return copy;
}

static void add_substituted(struct substitution *substitution, exprs list, exprs *into) {
    EACH (expr, list)
        PUSH(substitution->arena, *into, substitute(substitution, *expr));
}

/* The block with one branch in the union's place, its columns cast as the union casts them. */
static struct block *with_branch(const struct block *whole, size_t input, struct query *branch) {
    struct arena *arena = whole->call.arena;
    struct block *block = NEW(arena, struct block);
    *block = (struct block){.call = whole->call,
                            .bound = whole->bound,
                            .aggregates = true,
                            .clauses = {.sets = whole->clauses.sets, .having = whole->clauses.having}};
    scope visible = {0};
    struct substitution substitution = {.arena = arena, .input = input, .columns = whole->inputs.at[input].columns};
    struct from *from = arena_copy(arena, &(struct from){.kind = FROM_QUERY, .query = branch}, sizeof *from);
    if (!block_add_from(block, from, &visible) || visible.len != substitution.columns.len ||
        !block_conditions_repeat(block))
        return NULL;
    for (size_t i = 0; i < visible.len; i++) {
        const char *type = substitution.columns.at[i].type;
        struct expr *value = visible.at[i].expr;
        bool has_it = text_equal(typing_of(block->bound->typing, arena, value), type) && !expr_is_null(value);
        PUSH(arena, substitution.values, has_it ? value : expr_cast(arena, value, type));
    }
    substitution.shift = block->inputs.len;
    for (size_t i = 0; i < whole->inputs.len; i++) {
        struct input other = i == input ? (struct input){0} : whole->inputs.at[i];
        other.on = (exprs){0};
        add_substituted(&substitution, whole->inputs.at[i].on, &other.on);
        PUSH(arena, block->inputs, other);
    }
    add_substituted(&substitution, whole->conjuncts, &block->conjuncts);
    block_fold_times(block);
    add_substituted(&substitution, whole->clauses.items, &block->clauses.items);
    add_substituted(&substitution, whole->clauses.groups, &block->clauses.groups);
    return block;
}

/* Joins and filters distribute over UNION ALL, so each branch can be aggregated by itself, when:
 *  (1) the union is no optional side, and has no limit;
 *  (2) all else that the block reads is the same for each branch;
 *  (3) the block's aggregates have states, and each branch has a normal form. */
static bool split_union(const struct block *block, size_t input, struct split *split) {
    struct arena *arena = block->call.arena;
    queries branches = branches_of(arena, &block->inputs.at[input]); /* (1) */
    positions all = {0};
    if (!branches.len)
        return false;
    PUSH(arena, all, input);
    for (size_t i = 0; i < block->inputs.len; i++)
        if (i != input)
            PUSH(arena, all, i);
    if (!block_split_groups(block, (input_groups){.at = &all, .len = 1}, split) || /* (3) */
        !is_repeatable_without(split->parts.at[0].block, input))                   /* (2) */
        return false;
    struct split_part whole = split->parts.at[0];
    struct query *chain = NULL;
    split->parts.len = 0;
    EACH (branch, branches) {
        struct split_part part = {.block = with_branch(whole.block, input, *branch), .query = NEW(arena, struct query)};
        if (!part.block) /* (3) */
            return false;
        PUSH(arena, split->parts, part);
        struct query joined = {.set_operation = "UNION ALL", .left = chain, .right = part.query};
        chain = chain ? arena_copy(arena, &joined, sizeof joined) : part.query;
    }
    *whole.query = *chain;
    return true;
}

static bool is_equated(const struct block *block, size_t input, const struct expr *column) {
    exprs conditions = block->inputs.at[input].left ? block->inputs.at[input].on : block->conjuncts;
    EACH (condition, conditions)
        for (size_t side = 0; expr_is(*condition, EXPR_OPERATOR, "=") && side < 2; side++)
            if (expr_is((*condition)->args.at[side], EXPR_COLUMN, column->text) &&
                (*condition)->args.at[side]->relation == FIRST_INPUT + input &&
                expr_find_kind((*condition)->args.at[!side], EXPR_COLUMN))
                return true;
    return false;
}

/* By the key that some model looks it up by, so that there is nothing in it to aggregate. */
static bool is_looked_up(const struct block *block, size_t input) {
    EACH (entry, block->bound->models) {
        for (size_t n = 1; entry->model && n < entry->model->relations.len; n++) {
            const struct relation *relation = &entry->model->relations.at[n];
            bool by_its_key = relation->table == block->inputs.at[input].table;
            EACH (key, relation->keys)
                by_its_key &= key->own->kind == EXPR_COLUMN && is_equated(block, input, key->own);
            if (by_its_key)
                return true;
        }
    }
    return false;
}

static bool joins_on_columns(const struct input *input) {
    EACH (condition, input->on)
        EACH (side, (*condition)->args)
            if ((*side)->kind != EXPR_COLUMN)
                return false;
    return true;
}

/* The input and those that the best of its models has joined to it; none if it is no fact table. An optional one keeps
 * only the left joins on its plain columns, which match nothing where it has no match itself. */
static positions with_its_lookups(const struct block *block, const struct snapshot *snapshot, size_t fact, bits taken) {
    struct arena *arena = block->call.arena;
    struct block rest = *block;
    bool is_optional = block->inputs.at[fact].left;
    positions best = {0};
    rest.inputs.at = arena_copy(arena, block->inputs.at, block->inputs.len * sizeof *block->inputs.at);
    rest.inputs.at[fact].left = false;
    for (size_t i = 0; i < rest.inputs.len; i++)
        if (i != fact &&
            (bits_have(taken, i) || (is_optional && !(rest.inputs.at[i].left && joins_on_columns(&rest.inputs.at[i])))))
            rest.inputs.at[i].table = NULL;
    for (size_t m = 0; m < snapshot->bound->models.len; m++) {
        const struct model_coverage *coverage = snapshot->coverages[m];
        if (!coverage || coverage->model->relations.at[0].table != block->inputs.at[fact].table)
            continue;
        const struct join_match *match = join_match_make(&rest, coverage, fact, 0);
        positions members = {0};
        PUSH(arena, members, fact);
        for (size_t i = 0; i < match->outside.len; i++)
            if (i != fact && !match->outside.at[i].from)
                PUSH(arena, members, i);
        best = members.len > best.len ? members : best;
    }
    return best;
}

static ptrdiff_t largest_left_over(const struct block *block, bits taken, bits tried) {
    ptrdiff_t largest = -1;
    for (size_t i = 0; i < block->inputs.len; i++) {
        const struct table *table = block->inputs.at[i].table;
        if (table && !bits_have(taken, i) && !bits_have(tried, i) &&
            (largest < 0 || table_bytes(table) > table_bytes(block->inputs.at[largest].table)))
            largest = (ptrdiff_t)i;
    }
    return largest;
}

/* Each fact table is aggregated with its own lookups, by all that the rest of the block needs of it. */
static bool split_facts(const struct block *block, const struct snapshot *snapshot, struct split *split) {
    struct arena *arena = block->call.arena;
    input_groups groups = {0};
    bits taken = {0}, tried = {0};
    for (ptrdiff_t fact; (fact = largest_left_over(block, taken, tried)) >= 0;) {
        bits_add(arena, &tried, (size_t)fact);
        positions members = groups.len && is_looked_up(block, (size_t)fact)
                                ? (positions){0}
                                : with_its_lookups(block, snapshot, (size_t)fact, taken);
        EACH (member, members)
            bits_add(arena, &taken, *member);
        if (members.len)
            PUSH(arena, groups, members);
    }
    return (groups.len > 1 || (groups.len && block->inputs.at[groups.at[0].at[0]].left)) &&
           block_split_groups(block, groups, split);
}

bool block_split(const struct block *block, const struct snapshot *snapshot, struct split *split) {
    struct arena *arena = block->call.arena;
    if (!block->aggregates && !block_ignores_repeats(block))
        return false;
    struct query whole = block_query(block);
    expr_places places = query_expressions(arena, &whole);
    EACH (place, places)
        if (expr_find_kind(**place, EXPR_OUTER)) /* a part would be a subquery in FROM, which sees no arguments */
            return false;
    for (size_t i = 0; i < block->inputs.len; i++)
        if (split_union(block, i, split))
            return true;
    return block->inputs.len > 1 && split_facts(block, snapshot, split);
}
