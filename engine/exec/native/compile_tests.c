/* Conditions, and which of their literals may vary. One may when it was written once in the block, is still there
 * after the rewrite, and is only compared with a value: then no choice of the planner's depended on it, but for
 * whether a time starts a period, which is checked again for each query. */
#include "engine/exec/native/compiler.h"

#include "base/text.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include <stdlib.h>
#include <string.h>

static const char *offset_key(struct arena *arena, const struct expr *literal) {
    return arena_printf(arena, "%td", literal->offset);
}

static bool count_literal(void *context, const struct expr *expr) {
    struct compiler *compiler = context;
    if (expr->kind != EXPR_LITERAL)
        return false;
    size_t *count = map_get(&compiler->uses, offset_key(compiler->arena, expr));
    if (!count)
        map_put(&compiler->uses, offset_key(compiler->arena, expr), count = NEW(compiler->arena, size_t));
    ++*count;
    return false;
}

void compile_count_literals(struct compiler *compiler) {
    const struct block *block = compiler->candidate->match->block;
    struct query clauses = block->clauses;
    expr_places places = query_expressions(compiler->arena, &clauses);
    EACH (place, places)
        expr_find(**place, count_literal, compiler);
    EACH (conjunct, block->conjuncts)
        expr_find(*conjunct, count_literal, compiler);
    EACH (input, block->inputs)
        EACH (condition, input->on)
            expr_find(*condition, count_literal, compiler);
}

static int compare_start(const void *start, const void *token) {
    const char *other = (*(const struct token *const *)token)->start;
    return ((const char *)start > other) - ((const char *)start < other);
}

static struct constant constant_from(struct compiler *compiler, struct expr *literal, enum domain domain,
                                     bool may_vary) {
    const struct compilation *source = compiler->source;
    struct constant constant = {.value = arena_text(compiler->program->arena, literal->value),
                                .literal = -1,
                                .domain = domain,
                                .starts = domain == DOMAIN_TIME ? period_started_by(literal->value) : GRAIN_NONE};
    const size_t *uses = map_get(&compiler->uses, offset_key(compiler->arena, literal));
    if (!may_vary || !compiler->general || !source->translation || literal->offset < 0 || !uses || *uses != 1 ||
        !source->query_template->literals.len)
        return constant;
    const char *start =
        source->tokens->text + translation_original_offset(source->translation, (size_t)literal->offset);
    const struct token **token = bsearch(start, source->query_template->literals.at,
                                         source->query_template->literals.len, sizeof(void *), compare_start);
    if (token && text_equal(token_value(compiler->arena, *token), literal->value)) {
        constant.literal = token - source->query_template->literals.at;
        compiler->varying.at[constant.literal] = literal;
    }
    return constant;
}

bool compile_row_count(struct compiler *compiler, struct expr *count, struct constant *into) {
    *into = (struct constant){.literal = -1};
    if (count && count->kind == EXPR_LITERAL && count->value && type_is_integer(count->type))
        *into = constant_from(compiler, count, DOMAIN_NUMBER, true);
    return !count || into->value;
}

/* The literal, if we compare such a constant with such a value exactly as DuckDB does. */
static struct expr *comparable(struct expr *constant, const char *type) {
    enum domain domain = type_is_float(type) ? DOMAIN_NUMBER : domain_of(type);
    struct expr *literal = domain == DOMAIN_TIME ? (struct expr *)time_literal(constant) : constant;
    int128 rank;
    if (!domain || !literal || literal->kind != EXPR_LITERAL || !literal->value)
        return NULL;
    if (domain == DOMAIN_TEXT)
        return type_is(literal->type, KIND_VARCHAR) ? literal : NULL;
    /* Text that becomes a DATE loses its time. */
    bool as_date = type_is(constant->kind == EXPR_CAST ? constant->type : type, KIND_DATE);
    return (domain == DOMAIN_TIME ? !as_date || period_started_by(literal->value) >= GRAIN_DAY
                                  : type_is_exact_number(literal->type)) &&
                   rank_read(domain, (struct cell){literal->value, strlen(literal->value)}, &rank)
               ? literal
               : NULL;
}

struct clause {
    struct compiler *compiler;
    bool of_groups;
};

static ptrdiff_t compile_operand(const struct clause *clause, struct expr *expr) {
    return clause->of_groups ? compile_value(clause->compiler, expr)
                             : compile_column(clause->compiler, expr, COLUMN_CODES);
}

static bool truncates_oddly(void *unused, const struct expr *expr) {
    return expr_is(expr, EXPR_CALL, "date_trunc datetrunc") && !period_use_of(expr).truncates;
}

static bool block_truncates_oddly(const struct block *block) {
    EACH (conjunct, block->conjuncts)
        if (expr_find(*conjunct, truncates_oddly, NULL))
            return true;
    return expr_find(block->clauses.having, truncates_oddly, NULL);
}

static bool compile_comparison(const struct clause *clause, struct expr *operand, unsigned passes,
                               struct expr *constant, struct test *into) {
    struct compiler *compiler = clause->compiler;
    const char *type = expr_find_kind(operand, EXPR_COLUMN) ? compiler_type(compiler, operand) : NULL;
    struct expr *literal = type && (clause->of_groups || !type_is_float(type)) ? comparable(constant, type) : NULL;
    if (!clause->of_groups && operand->kind == EXPR_CAST && type_is(type, KIND_TIMESTAMP) &&
        type_is(compiler_type(compiler, operand->args.at[0]), KIND_DATE))
        operand = operand->args.at[0]; /* it has the same ranks, and may be a sort key */
    ptrdiff_t position = literal ? compile_operand(clause, operand) : -1;
    if (position < 0)
        return false;
    enum domain domain = type_is_float(type) ? DOMAIN_NUMBER : domain_of(type);
    /* The planner wants a constant beside date_trunc() to start its period, and we cannot check that for weeks. */
    bool may_vary = !(domain == DOMAIN_TIME && block_truncates_oddly(compiler->candidate->match->block));
    *into = (struct test){
        .operand = (size_t)position, .passes = passes, .constant = constant_from(compiler, literal, domain, may_vary)};
    return true;
}

static unsigned passes_of(const char *symbol, bool negated, bool reversed) {
    unsigned passes = (strchr(symbol, reversed ? '>' : '<') ? LESS : 0) | (strchr(symbol, '=') ? EQUAL : 0) |
                      (strchr(symbol, reversed ? '<' : '>') ? GREATER : 0);
    return negated ? passes ^ (LESS | EQUAL | GREATER) : passes;
}

static bool compile_list(const struct clause *clause, struct expr *condition, bool negated, struct test *into) {
    struct expr **args = condition->args.at;
    const char *type = compiler_type(clause->compiler, args[0]);
    for (size_t i = 1; i < condition->args.len; i++)
        if (!comparable(args[i], type))
            return false;
    *into = (struct test){.kind = (condition->kind == EXPR_IN) != negated ? TEST_ANY : TEST_ALL};
    for (size_t i = 1; i < condition->args.len; i++) {
        struct test part;
        const char *end_of_range = i == 1 ? ">=" : "<=", *symbol = condition->kind == EXPR_IN ? "=" : end_of_range;
        if (!compile_comparison(clause, args[0], passes_of(symbol, negated, false), args[i], &part))
            return false;
        PUSH(clause->compiler->program->arena, into->parts, part);
    }
    return true;
}

static bool is_group(const struct compiler *compiler, const struct expr *expr) {
    EACH (group, compiler->groups)
        if (text_equal(expr_key(compiler->arena, *group, NULL), expr_key(compiler->arena, expr, NULL)))
            return true;
    return false;
}

static bool compile_test(const struct clause *clause, struct expr *condition, bool negated, struct test *into) {
    struct expr **args = condition->args.at;
    if (clause->of_groups && is_group(clause->compiler, condition))
        return false;
    if (expr_is(condition, EXPR_OPERATOR, "NOT"))
        return compile_test(clause, args[0], !negated, into);
    if (expr_is(condition, EXPR_OPERATOR, "AND OR")) {
        *into = (struct test){.kind = text_equal(condition->text, "AND") != negated ? TEST_ALL : TEST_ANY};
        EACH (arg, condition->args) {
            struct test part;
            if (!compile_test(clause, *arg, negated, &part))
                return false;
            PUSH(clause->compiler->program->arena, into->parts, part);
        }
        return true;
    }
    if (expr_is(condition, EXPR_OPERATOR, "= <> < <= > >=") &&
        (compile_comparison(clause, args[0], passes_of(condition->text, negated, false), args[1], into) ||
         compile_comparison(clause, args[1], passes_of(condition->text, negated, true), args[0], into)))
        return true;
    if ((condition->kind == EXPR_IN || condition->kind == EXPR_BETWEEN) &&
        compile_list(clause, condition, negated, into))
        return true;
    /* Any other condition on a row is a column of its own, NULL unless it holds. */
    struct arena *arena = clause->compiler->arena;
    bool about_null = condition->kind == EXPR_IS_NULL;
    const char *when_true = negated ? "CASE WHEN NOT $ THEN true END" : "CASE WHEN $ THEN true END";
    ptrdiff_t position = -1;
    if (about_null)
        position = compile_operand(clause, args[0]);
    else if (!clause->of_groups)
        position = compile_operand(clause, FORM(arena, when_true, condition));
    *into = (struct test){.operand = (size_t)position,
                          .passes = about_null && !negated ? IS_NULL : LESS | EQUAL | GREATER,
                          .constant = {.literal = -1}};
    return position >= 0;
}

bool compile_where(struct compiler *compiler, struct expr *condition, struct test *into) {
    *into = (struct test){.kind = TEST_ALL};
    return !condition ||
           compile_test(&(struct clause){.compiler = compiler, .of_groups = false}, condition, false, into);
}

bool compile_having(struct compiler *compiler, struct expr *condition, struct test *into) {
    *into = (struct test){.kind = TEST_ALL};
    return !condition ||
           compile_test(&(struct clause){.compiler = compiler, .of_groups = true}, condition, false, into);
}
