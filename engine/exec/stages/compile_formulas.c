/* From an expression to a formula: its leaves, its types and its conversions. */
#include "engine/exec/stages/compiler.h"

#include "base/text.h"
#include "engine/sql/functions.h"
#include "engine/sql/parse.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include <string.h>

enum { MOST_OPERANDS = 1000, MOST_DEPTH = 1000 };

void *stage_refuse(const struct compiler *compiler, const char *format, ...) {
    va_list args;
    va_start(args, format);
    compiler->host->refusal = arena_vprintf(compiler->host->arena, format, args);
    va_end(args);
    return NULL;
}

struct formula *formula_new(const struct compiler *compiler, evaluator *evaluate, const char *type, formulas args) {
    struct arena *lasting = compiler->host->lasting;
    struct formula formula = {.evaluate = evaluate, .type = value_type_of(arena_text(lasting, type)), .args = args};
    return arena_copy(lasting, &formula, sizeof formula);
}

struct formula *formula_column(const struct compiler *compiler, size_t position, const char *type) {
    struct formula *column = formula_new(compiler, NULL, type, (formulas){0});
    column->position = position;
    return column;
}

formulas formulas_of(const struct compiler *compiler, const struct formula *first, const struct formula *second) {
    formulas list = {0};
    PUSH(compiler->host->lasting, list, first);
    if (second)
        PUSH(compiler->host->lasting, list, second);
    return list;
}

const struct formula *formula_decoded(const struct compiler *compiler, const struct formula *formula) {
    if (formula->type.family == FAMILY_OPAQUE)
        return stage_refuse(compiler, "it does not compute with %s", formula->type.name);
    return formula_new(compiler, evaluate_decoded, formula->type.name, formulas_of(compiler, formula, NULL));
}

const struct formula *formula_as(const struct compiler *compiler, const struct formula *formula, const char *type) {
    if (!formula || text_equal(formula->type.name, type))
        return formula;
    if (formula->type.family == FAMILY_NULL)
        return formula_new(compiler, evaluate_constant, type, (formulas){0});
    struct formula *converted = formula_new(compiler, evaluate_conversion, type, formulas_of(compiler, formula, NULL));
    const struct value_type *from = &formula->type, *to = &converted->type;
    if (!can_convert(from, to))
        return stage_refuse(compiler, "it does not cast %s to %s", from->name, type);
    if (from->family == FAMILY_EXACT && to->family == FAMILY_EXACT && from->scale == to->scale &&
        from->most <= to->most && from->least >= to->least && !to->scale &&
        !formula->evaluate) { /* a column that only changes its name */
        struct value_type wider = *to;
        *converted = *formula;
        converted->type = wider;
    }
    struct evaluation once = {.arena = compiler->host->lasting};
    struct datum value = formula->evaluate == evaluate_constant ? formula_raw(&once, converted, NULL) : NULL_DATUM;
    if (value.kind)
        *converted = (struct formula){.evaluate = evaluate_constant, .type = *to, .constant = value};
    return converted;
}

static bool is_computed(void *unused, const struct expr *expr) {
    return expr->kind == EXPR_COLUMN || expr->kind == EXPR_QUERY || expr->kind == EXPR_WINDOW ||
           (call_traits(expr) & FUNCTION_AGGREGATE);
}

const char *type_with(const struct compiler *compiler, const struct expr *node, const struct formula *const *operands) {
    struct arena *arena = compiler->host->arena;
    struct expr *outline = expr_copy(arena, node);
    for (size_t i = 0; i < expr_operand_count(outline); i++) {
        struct expr **operand = expr_operand(outline, i);
        if (operands[i] && expr_find(*operand, is_computed, NULL))
            *operand = expr_aliased(arena, expr_column(arena, i, "", operands[i]->type.name), (*operand)->alias);
    }
    const char *type = typing_of(compiler->host->typing, arena, outline);
    return type ? type : stage_refuse(compiler, "it cannot tell an expression's type");
}

static const struct formula *compile_literal(const struct compiler *compiler, const struct expr *literal) {
    struct formula *constant =
        formula_new(compiler, evaluate_constant, literal->value ? literal->type : "NULL", (formulas){0});
    struct cell text = cell_of(arena_text(compiler->host->lasting, literal->value));
    struct datum value = {.kind = DATUM_CODE, .dictionary = &(struct dictionary){.distinct = 1, .texts = &text}};
    if (literal->value && !datum_decode(&value, &constant->type))
        return stage_refuse(compiler, "it does not compute with %s", literal->type);
    constant->constant = literal->value ? value : NULL_DATUM;
    return constant;
}

static const struct formula *compile_column(struct clause clause, const struct expr *column) {
    const struct column *found = clause.is_grouped ? NULL : columns_find(clause.input, column->text);
    if (!found)
        return stage_refuse(clause.compiler, "a column is neither grouped nor aggregated");
    return formula_column(clause.compiler, (size_t)(found - clause.input.at), found->type);
}

static const struct formula *compile_scalar(struct clause clause, const struct expr *subquery) {
    size_t number;
    if (subquery->args.len)
        return stage_refuse(clause.compiler, "it runs no subquery that names the outer query");
    if (!compile_query(clause.compiler, subquery->query, &number))
        return NULL;
    struct stage *stage = &clause.compiler->compiled->at[number];
    struct formula *scalar =
        formula_new(clause.compiler, evaluate_scalar, stage->items.at[0]->type.name, (formulas){0});
    stage->is_scalar = true;
    scalar->position = number;
    return scalar;
}

/* BETWEEN and IN, as comparisons. */
static const struct formula *compile_list(struct clause clause, const struct expr *test) {
    formulas parts = {0};
    for (size_t i = 1; i < test->args.len; i++) {
        const char *end_of_range = i == 1 ? ">=" : "<=";
        const struct formula *part =
            compile_comparison(clause, test->args.at[0], test->kind == EXPR_IN ? "=" : end_of_range, test->args.at[i]);
        if (!part)
            return NULL;
        PUSH(clause.compiler->host->lasting, parts, part);
    }
    struct formula *whole = formula_new(clause.compiler, evaluate_connective, "BOOLEAN", parts);
    whole->constant = EXACT_DATUM(test->kind == EXPR_IN);
    return whole;
}

static const struct formula *compile_node(struct clause clause, struct expr *node) {
    formulas operands = {0};
    if (expr_is(node, EXPR_OPERATOR, "= <> < <= > >=") ||
        (node->kind == EXPR_OPERATOR && text_starts(node->text, "IS ")))
        return compile_comparison(clause, node->args.at[0], node->text, node->args.at[1]);
    if (expr_is(node, EXPR_CALL, "cuboidfs_from_number") && node->args.at[1]->kind == EXPR_CAST &&
        type_is_number(node->args.at[1]->type))
        return formula_as(clause.compiler, compile_formula(clause, node->args.at[0]), node->args.at[1]->type);
    if (node->filter || node->order || node->distinct)
        return stage_refuse(clause.compiler, "it has no %s()", node->text);
    clause.is_condition &= expr_is(node, EXPR_OPERATOR, "AND OR NOT"); /* elsewhere a literal may decide a type */
    EACH (arg, node->args) {
        const struct formula *operand = (*arg)->alias ? stage_refuse(clause.compiler, "it takes no named arguments")
                                                      : compile_formula(clause, *arg);
        if (!operand)
            return NULL;
        PUSH(clause.compiler->host->lasting, operands, operand);
    }
    return compile_operation(clause, node, operands);
}

static const struct formula *compile_by_kind(struct clause clause, struct expr *expr) {
    struct expr *spelled_out;
    switch (expr->kind) {
    case EXPR_LITERAL:
        return compile_literal(clause.compiler, expr);
    case EXPR_COLUMN:
        return compile_column(clause, expr);
    case EXPR_QUERY:
        return compile_scalar(clause, expr);
    case EXPR_WINDOW:
        return compile_window(clause, expr);
    case EXPR_BETWEEN:
    case EXPR_IN:
        return compile_list(clause, expr);
    case EXPR_CALL:
        if (text_equal(expr->text, "grouping"))
            return compile_grouping(clause, expr);
        return call_traits(expr) & FUNCTION_AGGREGATE ? compile_aggregate(clause, expr) : compile_node(clause, expr);
    case EXPR_OPERATOR:
    case EXPR_CAST:
    case EXPR_CASE:
    case EXPR_IS_NULL:
        return compile_node(clause, expr);
    case EXPR_FORM:
    case EXPR_SQL:
        if ((spelled_out = parse_form(clause.compiler->host->arena, expr)) && spelled_out->kind != expr->kind)
            return compile_formula(clause, spelled_out);
        return stage_refuse(clause.compiler, expr_find_kind(expr, EXPR_QUERY) ? "it has no IN or EXISTS on a subquery"
                                                                              : "it lacks a form of SQL");
    default:
        return stage_refuse(clause.compiler, "it lacks a form of SQL");
    }
}

const struct formula *compile_formula(struct clause clause, struct expr *expr) {
    struct compiler *compiler = clause.compiler;
    for (size_t i = 0; clause.is_grouped && i < clause.stage->groups.len; i++)
        if (clause.query->groups.at[i]->kind == expr->kind &&
            text_equal(clause.group_keys->at[i], expr_key(compiler->host->arena, expr, NULL)))
            return formula_column(compiler, 1 + i, clause.stage->groups.at[i]->type.name);
    if (expr->args.len > MOST_OPERANDS || compiler->depth == MOST_DEPTH)
        return stage_refuse(compiler, "an expression is too long");
    compiler->depth++;
    const struct formula *formula = compile_by_kind(clause, expr);
    compiler->depth--;
    return formula;
}

const struct formula *compile_condition(struct clause clause, struct expr *expr) {
    const struct formula *condition = compile_formula(clause, expr);
    if (condition && condition->type.family != FAMILY_TRUTH && condition->type.family != FAMILY_NULL)
        return stage_refuse(clause.compiler, "a condition is no BOOLEAN");
    return condition;
}
