/* A scan's filter, as tests on columns of codes. */
#include "engine/exec/native/compiler.h"

#include "base/text.h"
#include "engine/sql/types.h"

/* The operand of some comparisons. */
struct subject {
    struct expr *expr;
    const char *type;
    ptrdiff_t column; /* once it is needed */
};

static struct subject subject_of(const struct compiler *compiler, struct expr *operand) {
    const char *type = expr_find_kind(operand, EXPR_COLUMN) ? compiler_type(compiler, operand) : NULL;
    if (operand->kind == EXPR_CAST && type_is(type, KIND_TIMESTAMP) &&
        type_is(compiler_type(compiler, operand->args.at[0]), KIND_DATE))
        operand = operand->args.at[0]; /* it has the same ranks, and may be a sort key */
    return (struct subject){.expr = operand, .type = type_is_float(type) ? NULL : type, .column = -1};
}

static bool compile_comparison(struct compiler *compiler, struct subject *subject, unsigned passes,
                               struct expr *constant, struct test *into) {
    const struct expr *literal = subject->type ? comparable_literal(constant, subject->type) : NULL;
    if (literal && subject->column < 0)
        subject->column = compile_column(compiler, subject->expr, COLUMN_CODES);
    if (!literal || subject->column < 0)
        return false;
    *into = (struct test){.operand = (size_t)subject->column,
                          .passes = passes,
                          .constant = constant_from(compiler, literal, subject->type)};
    return true;
}

static unsigned passing(const char *symbol, bool negated, bool reversed) {
    unsigned passes = passes_of(symbol);
    if (reversed)
        passes = (passes & EQUAL) | (passes & LESS ? GREATER : 0) | (passes & GREATER ? LESS : 0);
    return negated ? passes ^ (LESS | EQUAL | GREATER) : passes;
}

static bool compile_list(struct compiler *compiler, struct expr *condition, bool negated, struct test *into) {
    struct expr **args = condition->args.at;
    struct subject subject = subject_of(compiler, args[0]);
    size_t count = condition->args.len - 1;
    for (size_t i = 1; i <= count; i++)
        if (!subject.type || !comparable_literal(args[i], subject.type))
            return false;
    *into = (struct test){.kind = (condition->kind == EXPR_IN) != negated ? TEST_ANY : TEST_ALL,
                          .parts = {.at = NEW_ARRAY(compiler->program->arena, struct test, count), .len = count}};
    for (size_t i = 1; i <= count; i++) {
        const char *end_of_range = i == 1 ? ">=" : "<=", *symbol = condition->kind == EXPR_IN ? "=" : end_of_range;
        if (!compile_comparison(compiler, &subject, passing(symbol, negated, false), args[i], &into->parts.at[i - 1]))
            return false;
    }
    return true;
}

bool compile_test(struct compiler *compiler, struct expr *condition, bool negated, struct test *into) {
    struct expr **args = condition->args.at;
    if (expr_is(condition, EXPR_OPERATOR, "NOT"))
        return compile_test(compiler, args[0], !negated, into);
    if (expr_is(condition, EXPR_OPERATOR, "AND OR")) {
        *into = (struct test){.kind = text_equal(condition->text, "AND") != negated ? TEST_ALL : TEST_ANY};
        EACH (arg, condition->args) {
            struct test part;
            if (!compile_test(compiler, *arg, negated, &part))
                return false;
            PUSH(compiler->program->arena, into->parts, part);
        }
        return true;
    }
    for (size_t side = 0; side < 2 && expr_is(condition, EXPR_OPERATOR, "= <> < <= > >="); side++) {
        struct subject subject = subject_of(compiler, args[side]);
        if (compile_comparison(compiler, &subject, passing(condition->text, negated, side), args[!side], into))
            return true;
    }
    if ((condition->kind == EXPR_IN || condition->kind == EXPR_BETWEEN) &&
        compile_list(compiler, condition, negated, into))
        return true;
    /* Any other condition on a row is a column of its own, NULL unless it holds. */
    bool about_null = condition->kind == EXPR_IS_NULL;
    const char *when_true = negated ? "CASE WHEN NOT $ THEN true END" : "CASE WHEN $ THEN true END";
    ptrdiff_t position =
        compile_column(compiler, about_null ? args[0] : FORM(compiler->arena, when_true, condition), COLUMN_CODES);
    *into = (struct test){.operand = (size_t)position,
                          .passes = about_null && !negated ? IS_NULL : LESS | EQUAL | GREATER,
                          .constant = {.literal = -1}};
    return position >= 0;
}
