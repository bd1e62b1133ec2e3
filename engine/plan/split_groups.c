/* Aggregating some of a block's inputs before they are joined to the others. */
#include "engine/plan/split.h"

#include "base/text.h"
#include "engine/sql/functions.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

struct draft_part {
    struct block *block;
    size_t place; /* among the outer block's inputs */
    bool left;
    columns columns;
    struct map known; /* an item's key -> the outer block's column for it */
};

struct splitter {
    struct arena *arena;
    const struct block *block;
    VEC(struct draft_part) parts;
    struct draft_part **part_of; /* for each input; NULL if it stays outside */
    exprs groups;                /* the outer block's */
};

static const char *type_of(const struct splitter *splitter, struct expr *expr) {
    return typing_of(splitter->block->bound->typing, splitter->arena, expr);
}

struct ownership {
    const struct splitter *splitter;
    struct draft_part *part;
};

static bool has_another_owner(void *context, const struct expr *expr) {
    struct ownership *ownership = context;
    if (expr->kind != EXPR_COLUMN)
        return false;
    struct draft_part *own = ownership->splitter->part_of[expr->relation - FIRST_INPUT];
    ownership->part = ownership->part ? ownership->part : own;
    return !own || own != ownership->part;
}

/* The part that has all of its columns; NULL if there is none, or it has no column. */
static struct draft_part *owner_of(const struct splitter *splitter, const struct expr *expr) {
    struct ownership ownership = {.splitter = splitter};
    return expr_find(expr, has_another_owner, &ownership) ? NULL : ownership.part;
}

/* Whether it is sure to be NULL where all its columns are. */
static bool is_strict(const struct expr *expr) {
    struct period_use use = period_use_of(expr);
    if (use.grain || expr->kind == EXPR_CAST)
        return is_strict(expr->args.at[use.operand]);
    EACH (arg, expr->args)
        if (expr_is(expr, EXPR_OPERATOR, "+ - * / // % = <> < <= > >= NOT") && is_strict(*arg))
            return true;
    return expr->kind == EXPR_COLUMN;
}

static struct expr *add_item(struct splitter *splitter, struct draft_part *part, struct expr *item, const char *type) {
    struct arena *arena = splitter->arena;
    struct query *clauses = &part->block->clauses;
    const char *key = arena_printf(arena, "%zu %s", item->state, expr_key(arena, item, NULL)),
               *name = arena_printf(arena, "#%zu", clauses->items.len);
    if (map_get(&part->known, key))
        return map_get(&part->known, key);
    PUSH(arena, clauses->items, expr_aliased(arena, item, name));
    PUSH(arena, part->columns, (struct column){.name = name, .type = type});
    if (!item->state)
        PUSH(arena, clauses->groups, expr_aliased(arena, item, NULL));
    map_put(&part->known, key, expr_column(arena, FIRST_INPUT + part->place, name, type));
    return map_get(&part->known, key);
}

static bool stays_outside(void *unused, const struct expr *expr) {
    return expr->query || expr->kind == EXPR_FORM || expr->kind == EXPR_WINDOW || expr->kind == EXPR_SQL ||
           (call_traits(expr) & FUNCTION_UNNESTS);
}

/* A row's value, in the outer block. As much of it as can be becomes a key of its part:
 *  (1) what has only that part's columns, and is a plain value by itself;
 *  (2) on the optional side of a join, only what turns NULL without a match. */
static struct expr *lift(void *context, struct expr *expr) {
    struct splitter *splitter = context;
    struct draft_part *part = expr_find(expr, stays_outside, NULL) ? NULL : owner_of(splitter, expr); /* (1) */
    const char *type = part && (!part->left || is_strict(expr)) ? type_of(splitter, expr) : NULL;     /* (2) */
    if (call_traits(expr) & FUNCTION_VOLATILE)
        return NULL;
    if (type && !expr_find_trait(expr, FUNCTION_VOLATILE) &&
        (expr->kind == EXPR_COLUMN || type_equality_is_identity(type)))
        return add_item(splitter, part, expr, type);
    return expr_map(splitter->arena, expr, lift, splitter);
}

static struct expr *rows_of(struct splitter *splitter, struct draft_part *part) {
    struct expr *count = expr_new(splitter->arena, EXPR_CALL, "count_star", (exprs){0});
    count->state = 1;
    return add_item(splitter, part, count, state_rows.type);
}

static struct expr *with_nulls(void *arena, struct expr *expr) {
    return expr->kind == EXPR_COLUMN ? expr_cast(arena, expr_sql(arena, "NULL"), expr->type)
                                     : expr_map(arena, expr, with_nulls, arena);
}

static bool adds_up(const struct state_kind *state) {
    return state == &state_rows || state == &state_count || state == &state_sum;
}

/* The state of a single row; NULL for a kind that has no expression for it. `arg` is NULL for count(*). */
static struct expr *state_of_one_row(struct arena *arena, const struct state_kind *state, struct expr *arg,
                                     const char *type) {
    if (state == &state_rows)
        return arg ? FORM(arena, "CASE WHEN $ THEN 1 END", arg) : expr_sql(arena, "1");
    if (state == &state_count)
        return FORM(arena, "CASE WHEN $ IS NOT NULL THEN 1 END", arg);
    return state == &state_sum || state == &state_min || state == &state_max ? expr_cast(arena, arg, type) : NULL;
}

/* An aggregate's state in one row of the outer block, which stands for many. It can be had when:
 *  (1) the aggregate is over one part, which then computes it; where that has no match, the one row of NULLs that the
 *      join makes counts for nothing, or its state can be written out;
 *  (2) or else it is over keys and other inputs, and the state of a single row can be written out;
 *  (3) the rows of the other parts repeat it, so it ignores repeats or is a number that their counts multiply. */
static struct expr *state_of(struct splitter *splitter, const struct measure_kind *kind, struct expr *call, size_t i,
                             const char *argument_type) {
    struct arena *arena = splitter->arena;
    const struct state_kind *state = kind->states[i];
    const char *type = state_type(arena, state, argument_type);
    exprs args = measure_state_args(arena, kind, call, call->filter);
    struct draft_part *owner = owner_of(splitter, call);
    struct expr *value = NULL, *arg = args.len ? args.at[0] : NULL;
    if (owner) { /* (1) */
        struct expr *item = expr_copy(arena, call), *padded;
        item->state = i + 1;
        value = add_item(splitter, owner, item, type);
        if (owner->left && !is_strict(call->args.len ? call->args.at[0] : call->filter))
            value = (padded = state_of_one_row(arena, state, with_nulls(arena, arg), type))
                        ? FORM(arena, "CASE WHEN $ IS NULL THEN $ ELSE $ END", rows_of(splitter, owner), padded, value)
                        : NULL;
    } else if (!arg || (arg = lift(splitter, arg))) { /* (2) */
        value = state_of_one_row(arena, state, arg, type);
    }
    EACH (other, splitter->parts) { /* (3) */
        if (value && other != owner && !state->ignores_repeats)
            value = adds_up(state) ? FORM(arena, "($ * coalesce($, 1))", value, rows_of(splitter, other)) : NULL;
    }
    return value;
}

static struct expr *split_aggregate(struct splitter *splitter, struct expr *written) {
    struct arena *arena = splitter->arena;
    struct expr *call = measure_plainly(arena, written);
    const char *type = call->args.len ? type_of(splitter, call->args.at[0]) : NULL,
               *result = type_of(splitter, written);
    const struct measure_kind *kind = measure_kind_of(call, type);
    if (!result || expr_find_trait(call, FUNCTION_VOLATILE))
        return NULL;
    if ((call->distinct && !kind) || (kind && kind->states[0]->ignores_repeats && !owner_of(splitter, call)))
        return expr_map(arena, call, lift, splitter);
    exprs merged = {0};
    for (size_t i = 0; kind && i < MOST_STATES && kind->states[i]; i++) {
        struct expr *state = state_of(splitter, kind, call, i, type);
        if (!state)
            return NULL;
        PUSH(arena, merged, state_merge(arena, kind->states[i], state, NULL));
    }
    if (!kind)
        return NULL;
    struct expr *finished = measure_finish(arena, kind, call, type, merged);
    return kind->states[0] == &state_quantiles ? finished : expr_cast(arena, finished, result);
}

/* What is computed once for each group. */
static struct expr *split_grouped(void *context, struct expr *expr) {
    struct splitter *splitter = context;
    struct arena *arena = splitter->arena;
    exprs groups = splitter->block->clauses.groups;
    for (size_t i = 0; i < groups.len && expr->kind != EXPR_LITERAL; i++)
        if (text_equal(expr_key(arena, groups.at[i], NULL), expr_key(arena, expr, NULL)))
            return splitter->groups.at[i];
    expr = measure_split_ranks(arena, expr);
    if (call_traits(expr) & FUNCTION_AGGREGATE)
        return split_aggregate(splitter, expr);
    struct expr *mapped = expr->kind == EXPR_COLUMN ? NULL : expr_map(arena, expr, split_grouped, splitter);
    return mapped && subquery_takes_columns(mapped) ? mapped : NULL;
}

static bool split_groups(struct splitter *splitter) {
    struct arena *arena = splitter->arena;
    strings keys = {0};
    EACH (written, splitter->block->clauses.groups) {
        struct expr *group = lift(splitter, *written);
        /* In grouping sets, two groups that differ must stay different. */
        if (!group || (splitter->block->clauses.sets.len > 1 && texts_contain(keys, expr_key(arena, group, NULL))))
            return false;
        PUSH(arena, keys, expr_key(arena, group, NULL));
        PUSH(arena, splitter->groups, group->kind == EXPR_LITERAL ? CALL(arena, "coalesce", group) : group);
    }
    return true;
}

static bool split_clauses(struct splitter *splitter, struct query *clauses) {
    struct arena *arena = splitter->arena;
    clauses->groups = (exprs){0};
    clauses->items = exprs_copy(arena, clauses->items.at, clauses->items.len);
    clauses->distinct_on = exprs_copy(arena, clauses->distinct_on.at, clauses->distinct_on.len);
    clauses->order.at = arena_copy(arena, clauses->order.at, clauses->order.len * sizeof *clauses->order.at);
    expr_places places = query_expressions(arena, clauses);
    EACH (place, places) {
        struct expr *split = (splitter->block->aggregates ? split_grouped : lift)(splitter, **place);
        if (!split)
            return false;
        **place = expr_aliased(arena, split, (**place)->alias);
    }
    clauses->groups = splitter->groups;
    return true;
}

/* A condition goes to its part if that is `joined`, whose ON it is in; or, from WHERE, if that is an inner part. */
static bool split_conditions(struct splitter *splitter, const struct draft_part *joined, bool of_a_join,
                             exprs *conditions) {
    exprs written = *conditions;
    *conditions = (exprs){0};
    EACH (condition, written) {
        struct draft_part *owner = owner_of(splitter, *condition);
        bool goes = owner && (of_a_join ? owner == joined : !owner->left);
        struct expr *kept = goes ? *condition : lift(splitter, *condition);
        if (!kept)
            return false;
        PUSH(splitter->arena, *(goes ? &owner->block->conjuncts : conditions), kept);
    }
    return true;
}

static void begin_part(struct splitter *splitter, positions members, struct block *outer) {
    const struct block *block = splitter->block;
    struct arena *arena = splitter->arena;
    struct draft_part *part = &splitter->parts.at[splitter->parts.len++];
    *part = (struct draft_part){.block = NEW(arena, struct block),
                                .place = members.at[0],
                                .left = block->inputs.at[members.at[0]].left,
                                .known.arena = arena};
    *part->block =
        (struct block){.call = block->call, .bound = block->bound, .aggregates = true, .is_aggregated_early = true};
    size_t count = block->inputs.len;
    part->block->inputs = (inputs){.at = NEW_ARRAY(arena, struct input, count), .len = count, .cap = count};
    EACH (member, members) {
        splitter->part_of[*member] = part;
        part->block->inputs.at[*member] = block->inputs.at[*member];
        outer->inputs.at[*member] = (struct input){0};
    }
    outer->inputs.at[part->place] = (struct input){.left = part->left, .on = block->inputs.at[part->place].on};
    part->block->inputs.at[part->place].left = false;
    part->block->inputs.at[part->place].on = (exprs){0};
}

static struct split_part end_part(struct splitter *splitter, struct draft_part *part, struct block *outer) {
    struct arena *arena = splitter->arena;
    struct query *clauses = &part->block->clauses, *query = NEW(arena, struct query);
    positions set = {0};
    if (!clauses->items.len)
        rows_of(splitter, part);
    for (size_t i = 0; i < clauses->groups.len; i++)
        PUSH(arena, set, i);
    if (set.len)
        PUSH(arena, clauses->sets, set);
    else /* an aggregate of no rows is a row, and would find a match */
        clauses->having = FORM(arena, "($ > 0)", expr_new(arena, EXPR_CALL, "count_star", (exprs){0}));
    outer->inputs.at[part->place].columns = part->columns;
    outer->inputs.at[part->place].from =
        arena_copy(arena, &(struct from){.kind = FROM_QUERY, .query = query}, sizeof(struct from));
    return (struct split_part){.block = part->block, .query = query};
}

bool block_split_groups(const struct block *block, input_groups groups, struct split *split) {
    struct arena *arena = block->call.arena;
    struct splitter splitter = {.arena = arena,
                                .block = block,
                                .parts.at = NEW_ARRAY(arena, struct draft_part, groups.len),
                                .part_of = NEW_ARRAY(arena, struct draft_part *, block->inputs.len)};
    struct block *outer = &split->outer;
    *split = (struct split){.outer = *block};
    outer->inputs.at = arena_copy(arena, block->inputs.at, block->inputs.len * sizeof *block->inputs.at);
    EACH (members, groups)
        begin_part(&splitter, *members, outer);
    for (size_t i = 0; i < outer->inputs.len; i++)
        if (!split_conditions(&splitter, splitter.part_of[i], true, &outer->inputs.at[i].on))
            return false;
    if (!split_conditions(&splitter, NULL, false, &outer->conjuncts) || !split_groups(&splitter) ||
        !split_clauses(&splitter, &outer->clauses))
        return false;
    EACH (part, splitter.parts)
        PUSH(arena, split->parts, end_part(&splitter, part, outer));
    return true;
}
