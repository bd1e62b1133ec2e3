/* Whether a block's conditions imply its model's filter. We pick the values to try, and DuckDB tests them. */
#include "engine/plan/match.h"

#include "base/text.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

enum bound { BOUND_EXACT, BOUND_LOWER, BOUND_UPPER };

/* What a condition says of one value: that it is one of some constants, or no less or no more than one. */
struct limit {
    struct expr *subject; /* NULL if it says nothing of the kind */
    enum bound bound;
    exprs constants;
};

static bool is_written_out(const struct expr *expr) {
    return expr->kind == EXPR_LITERAL || (expr->kind == EXPR_CAST && expr->args.at[0]->kind == EXPR_LITERAL);
}

/* The constant can be cast to the subject's type without changing which values pass: the subject is not converted to
 * text, a float or another zone on the way. */
static bool compares_as_subject(const char *subject, const struct expr *constant) {
    if (constant->kind == EXPR_LITERAL && type_is(constant->type, KIND_VARCHAR))
        return type_equality_is_identity(subject);
    if (type_is_exact_number(subject))
        return type_is_exact_number(constant->type);
    bool is_local = type_is(constant->type, KIND_DATE) || type_is(constant->type, KIND_TIMESTAMP);
    return (is_local && (type_is(subject, KIND_DATE) || type_is(subject, KIND_TIMESTAMP))) ||
           (text_equal(subject, constant->type) && type_equality_is_identity(subject));
}

static struct limit limit_of(const struct block *block, const struct expr *condition) {
    struct arena *arena = block->call.arena;
    if (condition->kind != EXPR_IN && !(expr_is(condition, EXPR_OPERATOR, "= < <= > >=") && condition->args.len == 2))
        return (struct limit){0};
    size_t side = condition->kind != EXPR_IN && is_written_out(condition->args.at[0]);
    struct limit limit = {.subject = condition->args.at[side], .bound = BOUND_EXACT};
    if (expr_is(condition, EXPR_OPERATOR, "< <= > >="))
        limit.bound = (condition->text[0] == '>') != side ? BOUND_LOWER : BOUND_UPPER;
    const char *type =
        expr_reaches_outside(limit.subject) ? NULL : typing_of(block->bound->typing, arena, limit.subject);
    for (size_t i = 0; i < condition->args.len; i++) {
        struct expr *constant = condition->args.at[i];
        if (i != side && !(is_written_out(constant) && compares_as_subject(type, constant)))
            return (struct limit){0};
        if (i != side)
            PUSH(arena, limit.constants, expr_cast(arena, constant, type));
    }
    return limit;
}

struct trial {
    struct arena *arena;
    const char *subject; /* its key */
    struct expr *value;
};

/* NULL if it depends on any other column. */
static struct expr *with_value(void *context, struct expr *expr) {
    const struct trial *trial = context;
    if (text_equal(expr_key(trial->arena, expr, NULL), trial->subject))
        return trial->value;
    return expr->kind == EXPR_COLUMN ? NULL : expr_map(trial->arena, expr, with_value, context);
}

/* One condition implies another when:
 *  (1) it limits a value to some constants, or to one side of a constant;
 *  (2) for a side, the other limits that value to the same side, or only asks that it is there;
 *  (3) the other depends on that value alone, and holds for each of the constants. */
static bool limit_implies(const struct block *block, const struct expr *condition, struct expr *wanted) {
    struct arena *arena = block->call.arena;
    struct limit given = limit_of(block, condition), asked = limit_of(block, wanted);
    if (!given.subject) /* (1) */
        return false;
    struct trial trial = {.arena = arena, .subject = expr_key(arena, given.subject, NULL)};
    if (expr_is(wanted, EXPR_OPERATOR, "NOT") && wanted->args.at[0]->kind == EXPR_IS_NULL)
        asked = (struct limit){.subject = wanted->args.at[0]->args.at[0], .bound = given.bound};
    if (given.bound != BOUND_EXACT &&
        (asked.bound != given.bound || !text_equal(expr_key(arena, asked.subject, NULL), trial.subject))) /* (2) */
        return false;
    exprs tests = {0};
    EACH (constant, given.constants) {
        trial.value = *constant;
        PUSH(arena, tests, with_value(&trial, wanted));
        if (!tests.at[tests.len - 1]) /* (3) */
            return false;
    }
    grid holds;
    return db_query(block->call, arena_printf(arena, "SELECT %s", print_expr(arena, expr_and_all(arena, tests))),
                    &holds) &&
           cell_true(holds.at[0][0]); /* (3) */
}

static struct expr *without_between(struct arena *arena, struct expr *condition) {
    struct expr **args = condition->args.at;
    if (condition->kind != EXPR_BETWEEN || args[1]->kind != args[2]->kind || !text_equal(args[1]->type, args[2]->type))
        return condition;
    return expr_and(arena, OPERATOR(arena, ">=", args[0], args[1]), OPERATOR(arena, "<=", args[0], args[2]));
}

static bool implies(const struct block *block, struct expr *given, struct expr *wanted);

/* How many of the operands of `given`, or else of `wanted`, take part in an implication. */
static size_t count_implying(const struct block *block, struct expr *given, struct expr *wanted, bool of_given) {
    exprs operands = of_given ? given->args : wanted->args;
    size_t count = 0;
    EACH (operand, operands)
        count += of_given ? implies(block, *operand, wanted) : implies(block, given, *operand);
    return count;
}

static bool implies(const struct block *block, struct expr *given, struct expr *wanted) {
    struct arena *arena = block->call.arena;
    if (text_equal(expr_key(arena, given, NULL), expr_key(arena, wanted, NULL)))
        return true;
    given = without_between(arena, given);
    wanted = without_between(arena, wanted);
    if (expr_is(wanted, EXPR_OPERATOR, "AND"))
        return count_implying(block, given, wanted, false) == wanted->args.len;
    if (expr_is(given, EXPR_OPERATOR, "AND OR"))
        return count_implying(block, given, wanted, true) >= (given->text[0] == 'A' ? 1 : given->args.len);
    return limit_implies(block, given, wanted) ||
           (expr_is(wanted, EXPR_OPERATOR, "OR") && count_implying(block, given, wanted, false));
}

static exprs filter_conjuncts(const struct join_match *match) {
    exprs conjuncts = {0};
    expr_conjuncts(match->block->call.arena, match->coverage->model->filter, &conjuncts);
    return conjuncts;
}

bool match_implies_filter(const struct join_match *match) {
    exprs wanted = filter_conjuncts(match), given = {0};
    EACH (conjunct, match->conjuncts) /* rows from the source meet only these before they are merged */
        if (wanted.len && !expr_reaches_outside(*conjunct))
            PUSH(match->block->call.arena, given, *conjunct);
    EACH (conjunct, wanted)
        if (!given.len || !implies(match->block, expr_and_all(match->block->call.arena, given), *conjunct))
            return false;
    return true;
}

bool match_filter_states(const struct join_match *match, const struct expr *conjunct) {
    exprs stated = filter_conjuncts(match);
    EACH (each, stated)
        if (text_equal(expr_key(match->block->call.arena, *each, NULL), conjunct->key))
            return true;
    return false;
}
