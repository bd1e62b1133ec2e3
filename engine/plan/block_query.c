/* From a block back to a query. */
#include "engine/plan/block.h"

static struct from *joined(struct arena *arena, struct from *before, const struct input *input, size_t relation) {
    struct from *leaf = arena_copy(arena, input->from, sizeof *leaf), *join = NEW(arena, struct from);
    leaf->relation = relation;
    leaf->column_aliases = column_names(arena, input->columns);
    *join =
        (struct from){.kind = FROM_JOIN,
                      .left = before,
                      .right = leaf,
                      .join = input->left ? JOIN_LEFT : JOIN_INNER,
                      .join_words = input->left ? "LEFT JOIN" : "CROSS JOIN",
                      .on = input->left && !input->on.len ? expr_sql(arena, "true") : expr_and_all(arena, input->on)};
    if (!before && input->left) /* its left side was a row of constants */
        join->left =
            arena_copy(arena, &(struct from){.kind = FROM_FORM, .form = expr_sql(arena, "(SELECT 1)")}, sizeof *join);
    return join->left ? join : leaf;
}

struct from *inputs_joined(struct arena *arena, struct from *first, inputs list) {
    for (int left = 0; left <= 1; left++)
        for (size_t i = 0; i < list.len; i++)
            if (list.at[i].from && list.at[i].left == left)
                first = joined(arena, first, &list.at[i], FIRST_INPUT + i);
    return first;
}

/* A state that a split block wants of an aggregate is built from the rows. */
static struct expr *with_state_built(const struct block *block, struct expr *item) {
    struct arena *arena = block->call.arena;
    if (!item->state)
        return item;
    const char *type = item->args.len ? typing_of(block->bound->typing, arena, item->args.at[0]) : NULL;
    const struct measure_kind *kind = measure_kind_of(item, type);
    const struct state_kind *state = kind->states[item->state - 1];
    struct expr *built = state_build(arena, state, measure_state_args(arena, kind, item, NULL), item->filter);
    return expr_aliased(arena, expr_cast(arena, built, state_type(arena, state, type)), item->alias);
}

struct query block_query(const struct block *block) {
    struct arena *arena = block->call.arena;
    struct query query = block->clauses;
    query.items = exprs_copy(arena, query.items.at, query.items.len);
    EACH (item, query.items)
        *item = with_state_built(block, *item);
    query.from = inputs_joined(arena, NULL, block->inputs);
    query.where = expr_and_all(arena, block->conjuncts);
    return query;
}
