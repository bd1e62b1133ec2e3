/* Operators and functions. DuckDB tells a node's type, and its operands are converted to suit that. */
#include "engine/exec/stages/compiler.h"

#include "base/grid.h"
#include "base/text.h"
#include "engine/sql/types.h"

#include <math.h>

struct operation {
    const struct compiler *compiler;
    const struct expr *node;
    formulas operands;
    const char *type;
};

static const struct formula *lack(const struct operation *operation) {
    const struct expr *node = operation->node;
    return stage_refuse(operation->compiler, "it has no %s%s of %s", node->text ? node->text : "CASE",
                        node->kind == EXPR_CALL ? "()" : "",
                        operation->operands.len ? operation->operands.at[0]->type.name : "nothing");
}

static struct formula *over_converted(const struct operation *operation, evaluator *evaluate,
                                      const char *operand_type) {
    EACH (operand, operation->operands)
        if (!(*operand = formula_as(operation->compiler, *operand, operand_type)))
            return NULL;
    struct formula *formula = formula_new(operation->compiler, evaluate, operation->type, operation->operands);
    return formula->type.family == FAMILY_OPAQUE ? (struct formula *)lack(operation) : formula;
}

static bool are_numbers(formulas operands) {
    EACH (operand, operands)
        if ((*operand)->type.family != FAMILY_EXACT && (*operand)->type.family != FAMILY_REAL)
            return false;
    return true;
}

static const struct formula *compile_arithmetic(const struct operation *operation,
                                                const struct arithmetic *arithmetic) {
    struct value_type type = value_type_of(operation->type);
    const struct formula *const *operands = operation->operands.at;
    struct formula *formula;
    if (!are_numbers(operation->operands) ||
        !(type.family == FAMILY_REAL
              ? arithmetic->real != NULL
              : type.family == FAMILY_EXACT && arithmetic->exact && (arithmetic->real || type_is_integer(type.name))))
        return lack(operation);
    if (type.family == FAMILY_EXACT && text_equal(arithmetic->names, "*")) { /* the scales add up */
        if (operands[0]->type.family != FAMILY_EXACT || operands[1]->type.family != FAMILY_EXACT ||
            operands[0]->type.scale + operands[1]->type.scale != type.scale)
            return lack(operation);
        formula = formula_new(operation->compiler, evaluate_arithmetic, type.name, operation->operands);
    } else if (!(formula = over_converted(operation, evaluate_arithmetic, type.name))) {
        return NULL;
    }
    formula->arithmetic = arithmetic;
    return formula;
}

static const struct formula *compile_rounding(struct operation *operation, const struct rounding *rounding) {
    const struct expr *places = operation->operands.len == 2 ? operation->node->args.at[1] : NULL;
    const struct value_type *own = &operation->operands.at[0]->type;
    int count = places && places->kind == EXPR_LITERAL && text_equal(places->type, "INTEGER")
                    ? (int)cell_integer(places->value)
                    : -1;
    bool is_real = type_is(operation->type, KIND_DOUBLE);
    if (!are_numbers(operation->operands) ||
        (places && (count < 0 || count > RANK_SCALE || !name_equal(rounding->names, "round"))) ||
        (!is_real && (own->family != FAMILY_EXACT || type_scale(operation->type) != MIN(own->scale, MAX(count, 0)))))
        return lack(operation);
    operation->operands.len = 1;
    struct formula *formula = over_converted(operation, evaluate_rounding, is_real ? operation->type : own->name);
    if (formula) {
        formula->rounding = rounding;
        formula->constant = REAL_DATUM(pow(10, MAX(count, 0)));
    }
    return formula;
}

static const struct formula *compile_case(const struct operation *operation) {
    formulas operands = operation->operands;
    for (size_t i = 0; i < operands.len; i++) {
        bool is_condition = i % 2 == 0 && i + 1 < operands.len;
        if (!(operands.at[i] =
                  formula_as(operation->compiler, operands.at[i], is_condition ? "BOOLEAN" : operation->type)))
            return NULL;
    }
    const struct formula *formula = formula_new(operation->compiler, evaluate_case, operation->type, operands);
    return formula->type.family == FAMILY_OPAQUE ? lack(operation) : formula;
}

static const struct formula *compile_of_sketch(const struct operation *operation) {
    struct arena *arena = operation->compiler->host->arena;
    formulas operands = operation->operands;
    for (const struct sketch_kind *const *kind = sketch_kinds; *kind; kind++) {
        const char *prefix = CONCAT(arena, "cuboidfs_", (*kind)->name, "_"), *name = operation->node->text;
        if (text_equal(name, CONCAT(arena, prefix, "common")))
            return formula_new(operation->compiler, evaluate_intersection, operation->type, operands);
        for (const struct sketch_reading *reading = (*kind)->readings; text_starts(name, prefix) && reading->name;
             reading++) {
            if (!text_equal(name, CONCAT(arena, prefix, reading->name)))
                continue;
            if (reading->takes_rank && !(operands.at[1] = formula_as(operation->compiler, operands.at[1], "DOUBLE")))
                return NULL;
            struct formula *formula = formula_new(operation->compiler, evaluate_reading, operation->type, operands);
            formula->reading = reading;
            return formula;
        }
    }
    return lack(operation);
}

/* Two values are compared in one type, or as two times. */
static const struct formula *compare(const struct compiler *compiler, const struct formula *a, unsigned passes,
                                     const struct formula *b, evaluator *evaluate) {
    enum family lower = MIN(a->type.family, b->type.family), higher = MAX(a->type.family, b->type.family);
    const char *common = NULL;
    if (lower == FAMILY_EXACT && higher == FAMILY_REAL)
        common = "DOUBLE";
    else if (lower == FAMILY_EXACT && higher == FAMILY_EXACT && a->type.scale != b->type.scale)
        common = arena_printf(compiler->host->arena, "DECIMAL(38,%d)", MAX(a->type.scale, b->type.scale));
    else if (lower == FAMILY_TEXT && higher >= FAMILY_DATE)
        common = higher == FAMILY_DATE ? "DATE" : "TIMESTAMP";
    else if (lower == FAMILY_OPAQUE || (lower != higher && lower != FAMILY_NULL && lower != FAMILY_DATE))
        return stage_refuse(compiler, "it does not compare %s with %s", a->type.name, b->type.name);
    if (common && (!(a = formula_as(compiler, a, common)) || !(b = formula_as(compiler, b, common))))
        return NULL;
    struct formula *formula = formula_new(compiler, evaluate, "BOOLEAN", formulas_of(compiler, a, b));
    formula->passes = passes;
    return formula;
}

const struct formula *compile_comparison(struct clause clause, struct expr *left, const char *symbol,
                                         struct expr *right) {
    const struct stage_host *host = clause.compiler->host;
    bool takes_nulls = text_starts(symbol, "IS "), may_vary = clause.is_condition && !takes_nulls;
    clause.is_condition = false;
    const struct formula *a = compile_formula(clause, left), *b;
    ptrdiff_t comparand = a && may_vary && a->type.family != FAMILY_OPAQUE && a->evaluate != evaluate_constant
                              ? host->add_comparand(host->context, right, a->type.name)
                              : -1;
    if (comparand >= 0) {
        struct formula *formula =
            formula_new(clause.compiler, evaluate_comparand, "BOOLEAN", formulas_of(clause.compiler, a, NULL));
        formula->position = (size_t)comparand;
        formula->passes = passes_of(symbol);
        return formula;
    }
    if (!a || !(b = compile_formula(clause, right)))
        return NULL;
    if (takes_nulls)
        return compare(clause.compiler, a, text_starts(symbol, "IS NOT") ? EQUAL : GREATER, b, evaluate_distinctness);
    return compare(clause.compiler, a, passes_of(symbol), b, evaluate_comparison);
}

static const struct formula *compile_nullif(const struct operation *operation) {
    const struct compiler *compiler = operation->compiler;
    const struct formula *const *operands = operation->operands.at;
    const struct formula *is_equal = compare(compiler, operands[0], EQUAL, operands[1], evaluate_comparison),
                         *value = is_equal ? formula_as(compiler, operands[0], operation->type) : NULL;
    return value ? formula_new(compiler, evaluate_nullif, operation->type, formulas_of(compiler, value, is_equal))
                 : NULL;
}

/* Those whose operands all take the result's type. */
static const struct formula *compile_uniform(const struct operation *operation) {
    static const struct {
        const char *names;
        evaluator *evaluate;
        unsigned passes;
        enum family only; /* or any, for FAMILY_OPAQUE */
    } uniform[] = {
        {"AND OR", evaluate_connective, 0, FAMILY_TRUTH},
        {"NOT", evaluate_not, 0, FAMILY_TRUTH},
        {"coalesce", evaluate_coalesce, 0, FAMILY_OPAQUE},
        {"greatest", evaluate_extreme, GREATER, FAMILY_OPAQUE},
        {"least", evaluate_extreme, LESS, FAMILY_OPAQUE},
        {"||", evaluate_concatenation, 0, FAMILY_TEXT},
        {"concat", evaluate_concatenation, IS_NULL, FAMILY_TEXT},
    };
    for (size_t i = 0; i < COUNT_OF(uniform); i++) {
        if (!name_listed(operation->node->text, uniform[i].names) ||
            (uniform[i].only && value_type_of(operation->type).family != uniform[i].only))
            continue;
        struct formula *formula = over_converted(operation, uniform[i].evaluate, operation->type);
        if (formula) {
            formula->passes = uniform[i].passes;
            formula->constant = EXACT_DATUM(text_equal(operation->node->text, "OR"));
        }
        return formula;
    }
    return lack(operation);
}

const struct formula *compile_operation(struct clause clause, struct expr *node, formulas operands) {
    const struct compiler *compiler = clause.compiler;
    if (node->kind == EXPR_CAST) /* where TRY_CAST gives NULL, it fails too */
        return formula_as(compiler, operands.at[0], node->type);
    if (node->kind == EXPR_IS_NULL)
        return formula_new(compiler, evaluate_is_null, "BOOLEAN", operands);
    struct operation operation = {.compiler = compiler, .node = node, .operands = operands};
    if (!operands.len)
        return lack(&operation);
    if (!(operation.type = type_with(compiler, node, operands.at)))
        return NULL;
    if (node->kind == EXPR_CASE)
        return compile_case(&operation);
    const struct arithmetic *arithmetic = arithmetic_named(node->text, operands.len);
    if (arithmetic)
        return compile_arithmetic(&operation, arithmetic);
    if (rounding_named(node->text))
        return compile_rounding(&operation, rounding_named(node->text));
    if (text_equal(node->text, "sign") && are_numbers(operands))
        return formula_new(compiler, evaluate_sign, operation.type, operands);
    if (text_equal(node->text, "nullif"))
        return compile_nullif(&operation);
    return text_starts(node->text, "cuboidfs_") ? compile_of_sketch(&operation) : compile_uniform(&operation);
}
