/* Conditions that every branch of an OR has, such as a join's. */
#include "engine/plan/block.h"

#include "base/map.h"
#include "engine/sql/print.h"

static bool is_a_join(const struct expr *condition) {
    return expr_is(condition, EXPR_OPERATOR, "=") && condition->args.at[0]->kind == EXPR_COLUMN &&
           condition->args.at[1]->kind == EXPR_COLUMN;
}

static struct map joins_in_all(struct arena *arena, const struct expr *alternatives, exprs *found) {
    struct map shared = {.arena = arena};
    EACH (branch, alternatives->args) {
        struct map kept = {.arena = arena};
        exprs conjuncts = {0};
        expr_conjuncts(arena, *branch, &conjuncts);
        found->len = 0;
        EACH (conjunct, conjuncts) {
            const char *key = is_a_join(*conjunct) ? expr_key(arena, *conjunct, NULL) : NULL;
            if (key && !map_get(&kept, key) && (branch == alternatives->args.at || map_get(&shared, key))) {
                map_put(&kept, key, *conjunct);
                PUSH(arena, *found, *conjunct);
            }
        }
        shared = kept;
    }
    return shared;
}

/* (j AND a) OR (j AND b) is j AND (a OR b), with NULLs too. It is taken apart when:
 *  (1) j equates two columns, and is a conjunct of every branch;
 *  (2) every branch has more. */
static void add_factored(struct arena *arena, struct expr *condition, exprs *conjuncts) {
    exprs joins = {0}, branches = {0};
    struct map shared =
        expr_is(condition, EXPR_OPERATOR, "OR") ? joins_in_all(arena, condition, &joins) : (struct map){0}; /* (1) */
    for (size_t i = 0; joins.len && i < condition->args.len; i++) {
        exprs own = {0}, rest = {0};
        expr_conjuncts(arena, condition->args.at[i], &own);
        EACH (conjunct, own)
            if (!is_a_join(*conjunct) || !map_get(&shared, expr_key(arena, *conjunct, NULL)))
                PUSH(arena, rest, *conjunct);
        joins.len = rest.len ? joins.len : 0; /* (2) */
        PUSH(arena, branches, rest.len > 1 ? expr_new(arena, EXPR_OPERATOR, "AND", rest) : expr_and_all(arena, rest));
    }
    EACH (join, joins)
        PUSH(arena, *conjuncts, *join);
    PUSH(arena, *conjuncts, joins.len ? expr_new(arena, EXPR_OPERATOR, "OR", branches) : condition);
}

void block_factor_alternatives(struct block *block) {
    exprs written = block->conjuncts;
    block->conjuncts = (exprs){0};
    EACH (conjunct, written)
        add_factored(block->call.arena, *conjunct, &block->conjuncts);
}
