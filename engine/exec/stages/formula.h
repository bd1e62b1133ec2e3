/* An expression over one row of datums, with DuckDB's meaning. Where DuckDB might raise an error, or where we are not
 * sure of its answer, the evaluation fails. */
#pragma once

#include "engine/exec/stages/datum.h"

struct evaluation {
    struct arena *arena;
    const struct comparand *comparands;
    const struct datum *scalars; /* for each stage that is a scalar subquery */
    bool failed;
};

enum { LESS = 1, EQUAL = 2, GREATER = 4, IS_NULL = 8 }; /* how one value may stand to another */
unsigned passes_of(const char *symbol);                 /* of a comparison */

struct formula;
typedef VEC(const struct formula *) formulas;
typedef struct datum evaluator(struct evaluation *evaluation, const struct formula *formula, const struct datum *row);

struct formula {
    evaluator *evaluate;
    struct value_type type;
    formulas args;
    size_t position; /* of a column in the row, a comparand or a scalar */
    unsigned passes;
    struct datum constant;
    positions by_set; /* the value of GROUPING() */
    const struct arithmetic *arithmetic;
    const struct rounding *rounding;
    const struct sketch_reading *reading;
};

/* The first may give a code; the second gives its value. */
static inline struct datum formula_raw(struct evaluation *evaluation, const struct formula *formula,
                                       const struct datum *row) {
    return formula->evaluate ? formula->evaluate(evaluation, formula, row) : row[formula->position];
}
struct datum formula_plain(struct evaluation *evaluation, const struct formula *formula, const struct datum *row);
bool formula_holds(struct evaluation *evaluation, const struct formula *condition,
                   const struct datum *row); /* accepts NULL */

static inline struct datum evaluation_fail(struct evaluation *evaluation) {
    evaluation->failed = true;
    return NULL_DATUM;
}
struct datum exact_within(struct evaluation *evaluation, int128 value, const struct value_type *type);
void *evaluation_sketch(struct evaluation *evaluation,
                        const struct sketch_kind *kind); /* a new one; the arena frees it */
void evaluation_absorb(struct evaluation *evaluation, void *sketch, struct datum other);

/* evaluators.c. A column has no evaluator. */
evaluator evaluate_constant, evaluate_scalar, evaluate_passed, evaluate_decoded, evaluate_grouping, evaluate_comparison,
    evaluate_comparand, evaluate_is_null, evaluate_distinctness, evaluate_not, evaluate_connective, evaluate_case,
    evaluate_coalesce, evaluate_nullif, evaluate_extreme, evaluate_concatenation, evaluate_reading,
    evaluate_intersection;

/* numbers.c */
struct arithmetic {
    const char *names;
    size_t arity;
    bool (*exact)(int128 a, int128 b, int128 *result); /* false on overflow; NULL if it takes only doubles */
    double (*real)(double a, double b);                /* NULL if it takes only integers */
    bool has_a_domain;                                 /* outside which it is an error, and not infinite */
};
struct rounding {
    const char *names;
    double (*real)(double value);
    int (*step)(int128 rest, int128 unit); /* from the whole part */
};
const struct arithmetic *arithmetic_named(const char *name, size_t arity); /* or NULL, as the next */
const struct rounding *rounding_named(const char *name);
evaluator evaluate_arithmetic, evaluate_rounding, evaluate_sign, evaluate_conversion;
bool can_convert(const struct value_type *from, const struct value_type *to);
