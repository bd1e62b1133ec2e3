/* Conditions, choices, text and sketches. Their operands have been converted to the types that they take. */
#include "engine/exec/stages/formula.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define OPERAND(i) formula_plain(evaluation, formula->args.at[i], row)

unsigned passes_of(const char *symbol) {
    return (strchr(symbol, '<') ? LESS : 0) | (strchr(symbol, '=') ? EQUAL : 0) | (strchr(symbol, '>') ? GREATER : 0);
}

struct datum formula_plain(struct evaluation *evaluation, const struct formula *formula, const struct datum *row) {
    struct datum datum = formula_raw(evaluation, formula, row);
    return datum.kind != DATUM_CODE || datum_decode(&datum, &formula->type) ? datum : evaluation_fail(evaluation);
}

bool formula_holds(struct evaluation *evaluation, const struct formula *condition, const struct datum *row) {
    struct datum truth = condition ? formula_plain(evaluation, condition, row) : EXACT_DATUM(1);
    return truth.kind && truth.exact;
}

struct datum evaluate_constant(struct evaluation *evaluation, const struct formula *formula, const struct datum *row) {
    return formula->constant;
}

struct datum evaluate_scalar(struct evaluation *evaluation, const struct formula *formula, const struct datum *row) {
    return evaluation->scalars[formula->position];
}

struct datum evaluate_passed(struct evaluation *evaluation, const struct formula *formula, const struct datum *row) {
    return formula_raw(evaluation, formula->args.at[0], row);
}

struct datum evaluate_decoded(struct evaluation *evaluation, const struct formula *formula, const struct datum *row) {
    return OPERAND(0);
}

struct datum evaluate_grouping(struct evaluation *evaluation, const struct formula *formula, const struct datum *row) {
    return EXACT_DATUM(formula->by_set.at[(size_t)row[formula->position].exact]);
}

static bool passes(const struct formula *formula, int order) {
    return formula->passes & (order < 0 ? LESS : EQUAL << (order > 0));
}

struct datum evaluate_comparison(struct evaluation *evaluation, const struct formula *formula,
                                 const struct datum *row) {
    struct datum a = OPERAND(0), b = OPERAND(1);
    return a.kind && b.kind ? EXACT_DATUM(passes(formula, datum_compare(&a, &b))) : NULL_DATUM;
}

struct datum evaluate_comparand(struct evaluation *evaluation, const struct formula *formula, const struct datum *row) {
    const struct comparand *comparand = &evaluation->comparands[formula->position];
    const struct value_type *type = &formula->args.at[0]->type;
    struct datum value = OPERAND(0), other = EXACT_DATUM(comparand->rank);
    int128 rank = 0;
    if (!value.kind)
        return value;
    if (value.kind == DATUM_TEXT) {
        other.text = comparand->text;
    } else if (value.kind == DATUM_REAL) {
        other.real = strtod(comparand->text.text, NULL);
    } else if (type->family == FAMILY_EXACT) {
        if (type->scale > RANK_SCALE ||
            __builtin_mul_overflow((int128)value.exact, power_of_ten(RANK_SCALE - type->scale), &rank))
            return evaluation_fail(evaluation);
        value.exact = rank;
    }
    return EXACT_DATUM(passes(formula, datum_compare(&value, &other)));
}

struct datum evaluate_is_null(struct evaluation *evaluation, const struct formula *formula, const struct datum *row) {
    return EXACT_DATUM(formula_raw(evaluation, formula->args.at[0], row).kind == DATUM_NULL);
}

struct datum evaluate_distinctness(struct evaluation *evaluation, const struct formula *formula,
                                   const struct datum *row) {
    struct datum a = OPERAND(0), b = OPERAND(1);
    return EXACT_DATUM(passes(formula, !datum_is_same(&a, &b)));
}

struct datum evaluate_not(struct evaluation *evaluation, const struct formula *formula, const struct datum *row) {
    struct datum truth = OPERAND(0);
    return truth.kind ? EXACT_DATUM(!truth.exact) : truth;
}

/* Its constant is the truth value that decides it. */
struct datum evaluate_connective(struct evaluation *evaluation, const struct formula *formula,
                                 const struct datum *row) {
    bool has_null = false;
    for (size_t i = 0; i < formula->args.len; i++) {
        struct datum truth = OPERAND(i);
        if (truth.kind && truth.exact == formula->constant.exact)
            return truth;
        has_null |= !truth.kind;
    }
    return has_null ? NULL_DATUM : EXACT_DATUM(!formula->constant.exact);
}

struct datum evaluate_case(struct evaluation *evaluation, const struct formula *formula, const struct datum *row) {
    size_t i = 0;
    while (i + 1 < formula->args.len && !formula_holds(evaluation, formula->args.at[i], row))
        i += 2;
    return OPERAND(MIN(i + 1, formula->args.len - 1));
}

struct datum evaluate_coalesce(struct evaluation *evaluation, const struct formula *formula, const struct datum *row) {
    struct datum value = NULL_DATUM;
    for (size_t i = 0; !value.kind && i < formula->args.len; i++)
        value = OPERAND(i);
    return value;
}

/* Its operands are the value, and whether that equals the other. */
struct datum evaluate_nullif(struct evaluation *evaluation, const struct formula *formula, const struct datum *row) {
    return formula_holds(evaluation, formula->args.at[1], row) ? NULL_DATUM : OPERAND(0);
}

struct datum evaluate_extreme(struct evaluation *evaluation, const struct formula *formula, const struct datum *row) {
    struct datum best = NULL_DATUM;
    for (size_t i = 0; i < formula->args.len; i++) {
        struct datum value = OPERAND(i);
        if (value.kind && (!best.kind || passes(formula, datum_compare(&value, &best))))
            best = value;
    }
    return best;
}

struct datum evaluate_concatenation(struct evaluation *evaluation, const struct formula *formula,
                                    const struct datum *row) {
    enum { MOST_BYTES = 64 << 20 }; /* of all the texts of a query */
    struct buf text = {.arena = evaluation->arena};
    for (size_t i = 0; i < formula->args.len; i++) {
        struct datum part = OPERAND(i);
        if (!part.kind && !(formula->passes & IS_NULL))
            return part;
        if (arena_size(evaluation->arena) > MOST_BYTES)
            return evaluation_fail(evaluation);
        buf_append(&text, part.text.text, part.kind ? part.text.length : 0);
    }
    return (struct datum){.kind = DATUM_TEXT, .text = {buf_text(&text), text.len}};
}

static void free_sketch(void *datum) {
    sketch_free(((struct datum *)datum)->sketch_kind, ((struct datum *)datum)->sketch);
}

void *evaluation_sketch(struct evaluation *evaluation, const struct sketch_kind *kind) {
    struct datum owned = {.sketch_kind = kind, .sketch = sketch_new(kind)};
    arena_defer(evaluation->arena, free_sketch, arena_copy(evaluation->arena, &owned, sizeof owned));
    return owned.sketch;
}

void evaluation_absorb(struct evaluation *evaluation, void *sketch, struct datum other) {
    evaluation->failed |= other.kind != DATUM_SKETCH || !sketch_merge(other.sketch_kind, sketch, other.sketch);
}

struct datum evaluate_reading(struct evaluation *evaluation, const struct formula *formula, const struct datum *row) {
    struct datum state = OPERAND(0), rank = formula->reading->takes_rank ? OPERAND(1) : REAL_DATUM(0);
    double value = 0;
    if (!state.kind || !rank.kind)
        return NULL_DATUM;
    if (state.kind != DATUM_SKETCH)
        return evaluation_fail(evaluation);
    if (!formula->reading->read(state.sketch, rank.real, &value))
        return NULL_DATUM;
    if (isinf(value))
        return evaluation_fail(evaluation);
    return formula->reading->is_count ? EXACT_DATUM((int64_t)value) : REAL_DATUM(value);
}

struct datum evaluate_intersection(struct evaluation *evaluation, const struct formula *formula,
                                   const struct datum *row) {
    struct datum a = OPERAND(0), b = OPERAND(1), common = a;
    if (a.kind != DATUM_SKETCH || b.kind != DATUM_SKETCH)
        return a.kind && b.kind ? evaluation_fail(evaluation) : NULL_DATUM;
    common.sketch = evaluation_sketch(evaluation, a.sketch_kind);
    evaluation_absorb(evaluation, common.sketch, a);
    return a.sketch_kind->intersect(common.sketch, b.sketch) ? common : evaluation_fail(evaluation);
}
