/* Arithmetic, rounding and casts. */
#include "engine/exec/stages/formula.h"

#include "base/text.h"

#include <math.h>

#define EXACT(name, body)                                                                                              \
    static bool name(int128 a, int128 b, int128 *result) {                                                             \
        return body;                                                                                                   \
    }
#define REAL(name, body)                                                                                               \
    static double name(double a, double b) {                                                                           \
        return body;                                                                                                   \
    }
EXACT(add_exact, !__builtin_add_overflow(a, b, result))
EXACT(subtract_exact, !__builtin_sub_overflow(a, b, result))
EXACT(multiply_exact, !__builtin_mul_overflow(a, b, result))
EXACT(divide_exact, (*result = a / b, true))
EXACT(remain_exact, (*result = a % b, true))
EXACT(negate_exact, !__builtin_sub_overflow(0, a, result))
EXACT(abs_exact, !__builtin_mul_overflow(a, a < 0 ? -1 : 1, result))
REAL(add_real, a + b)
REAL(subtract_real, a - b)
REAL(multiply_real, (a * b))
REAL(divide_real, a / b)
REAL(negate_real, -a)
REAL(abs_real, fabs(a))
REAL(sqrt_real, sqrt(a))
REAL(ln_real, log(a))
REAL(log10_real, log10(a))
REAL(log2_real, log2(a))
REAL(exp_real, exp(a))
REAL(power_real, pow(a, b))

static const struct arithmetic arithmetics[] = {
    {"+", 2, add_exact, add_real, false},
    {"-", 2, subtract_exact, subtract_real, false},
    {"*", 2, multiply_exact, multiply_real, false},
    {"/", 2, NULL, divide_real, false},
    {"//", 2, divide_exact, NULL, false},
    {"% mod", 2, remain_exact, NULL, false},
    {"-", 1, negate_exact, negate_real, false},
    {"abs", 1, abs_exact, abs_real, false},
    {"sqrt", 1, NULL, sqrt_real, true},
    {"ln", 1, NULL, ln_real, true},
    {"log log10", 1, NULL, log10_real, true},
    {"log2", 1, NULL, log2_real, true},
    {"exp", 1, NULL, exp_real, true},
    {"pow power ** ^", 2, NULL, power_real, true},
};

const struct arithmetic *arithmetic_named(const char *name, size_t arity) {
    for (size_t i = 0; i < COUNT_OF(arithmetics); i++)
        if (arithmetics[i].arity == arity && name_listed(name, arithmetics[i].names))
            return &arithmetics[i];
    return NULL;
}

struct datum exact_within(struct evaluation *evaluation, int128 value, const struct value_type *type) {
    return value >= type->least && value <= type->most ? EXACT_DATUM(value) : evaluation_fail(evaluation);
}

struct datum evaluate_arithmetic(struct evaluation *evaluation, const struct formula *formula,
                                 const struct datum *row) {
    const struct arithmetic *arithmetic = formula->arithmetic;
    struct datum a = formula_plain(evaluation, formula->args.at[0], row),
                 b = arithmetic->arity > 1 ? formula_plain(evaluation, formula->args.at[1], row) : a;
    if (!a.kind || !b.kind || (!arithmetic->real && !b.exact)) /* an integer divided by zero is NULL */
        return NULL_DATUM;
    if (a.kind == DATUM_REAL) {
        if (!arithmetic->real)
            return evaluation_fail(evaluation);
        double real = arithmetic->real(a.real, b.real);
        return arithmetic->has_a_domain && !isfinite(real) ? evaluation_fail(evaluation) : REAL_DATUM(real);
    }
    int128 exact;
    return arithmetic->exact(a.exact, b.exact, &exact) ? exact_within(evaluation, exact, &formula->type)
                                                       : evaluation_fail(evaluation);
}

static int step_to_nearest(int128 rest, int128 unit) {
    return (rest >= unit - rest) - (-rest >= unit + rest);
}

static int step_down(int128 rest, int128 unit) {
    return -(rest < 0);
}

static int step_up(int128 rest, int128 unit) {
    return rest > 0;
}

static int step_not(int128 rest, int128 unit) {
    return 0;
}

static const struct rounding roundings[] = {{"round", round, step_to_nearest},
                                            {"floor", floor, step_down},
                                            {"ceil ceiling", ceil, step_up},
                                            {"trunc", trunc, step_not}};

const struct rounding *rounding_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(roundings); i++)
        if (name_listed(name, roundings[i].names))
            return &roundings[i];
    return NULL;
}

static struct datum rescale(struct evaluation *evaluation, int128 value, int scale, const struct value_type *to,
                            const struct rounding *rounding) {
    if (to->scale > scale && __builtin_mul_overflow(value, power_of_ten(to->scale - scale), &value))
        return evaluation_fail(evaluation);
    if (to->scale < scale) {
        int128 unit = power_of_ten(scale - to->scale);
        value = value / unit + rounding->step(value % unit, unit);
    }
    return exact_within(evaluation, value, to);
}

/* For a double, its constant is 10 to the power of the places that stay. */
struct datum evaluate_rounding(struct evaluation *evaluation, const struct formula *formula, const struct datum *row) {
    struct datum value = formula_plain(evaluation, formula->args.at[0], row);
    if (value.kind == DATUM_EXACT)
        return rescale(evaluation, value.exact, formula->args.at[0]->type.scale, &formula->type, formula->rounding);
    double unit = formula->constant.real,
           rounded = value.kind ? formula->rounding->real(value.real * unit) / unit : NAN;
    return isfinite(rounded) ? REAL_DATUM(rounded) : value;
}

struct datum evaluate_sign(struct evaluation *evaluation, const struct formula *formula, const struct datum *row) {
    struct datum value = formula_plain(evaluation, formula->args.at[0], row);
    if (value.kind == DATUM_REAL)
        return EXACT_DATUM((value.real > 0) - (value.real < 0));
    return value.kind ? EXACT_DATUM((value.exact > 0) - (value.exact < 0)) : value;
}

bool can_convert(const struct value_type *from, const struct value_type *to) {
    static const unsigned numbers = 1 << FAMILY_EXACT | 1 << FAMILY_REAL | 1 << FAMILY_TRUTH,
                          times = 1 << FAMILY_DATE | 1 << FAMILY_TIMESTAMP | 1 << FAMILY_TEXT;
    static const unsigned sources[] = {[FAMILY_EXACT] = numbers, [FAMILY_REAL] = numbers,
                                       [FAMILY_TEXT] = ~0U,      [FAMILY_TRUTH] = 1 << FAMILY_TRUTH | 1 << FAMILY_TEXT,
                                       [FAMILY_DATE] = times,    [FAMILY_TIMESTAMP] = times};
    return sources[to->family] >> from->family & 1;
}

static struct datum from_real(struct evaluation *evaluation, double real, const struct value_type *to) {
    bool is_decimal = *to->name == 'D';
    double rounded = is_decimal ? round(real * (double)power_of_ten(to->scale)) : nearbyint(real);
    return fabs(rounded) < 1e18 && to->scale < RANK_SCALE ? exact_within(evaluation, (int64_t)rounded, to)
                                                          : evaluation_fail(evaluation);
}

static struct datum from_text(struct evaluation *evaluation, struct cell text, const struct value_type *to) {
    int128 microseconds;
    if (to->family == FAMILY_TRUTH)
        return text.length == 1 && (*text.text == 't' || *text.text == 'f') ? EXACT_DATUM(*text.text == 't')
                                                                            : evaluation_fail(evaluation);
    if (!rank_read(DOMAIN_TIME, text, &microseconds) || (to->family == FAMILY_DATE && microseconds % DAY_MICROSECONDS))
        return evaluation_fail(evaluation);
    return EXACT_DATUM(microseconds);
}

static struct datum as_text(struct evaluation *evaluation, struct datum value, const struct value_type *from) {
    char room[NUMBER_TEXT_SIZE];
    struct cell text = datum_spell(&value, from, room);
    if (text.text == room)
        text.text = arena_slice(evaluation->arena, room, text.length);
    return text.text ? (struct datum){.kind = DATUM_TEXT, .text = text} : NULL_DATUM;
}

struct datum evaluate_conversion(struct evaluation *evaluation, const struct formula *formula,
                                 const struct datum *row) {
    const struct formula *operand = formula->args.at[0];
    const struct value_type *from = &operand->type, *to = &formula->type;
    if (to->family == FAMILY_TEXT)
        return as_text(evaluation, formula_raw(evaluation, operand, row), from);
    struct datum value = formula_plain(evaluation, operand, row);
    if (value.kind == DATUM_TEXT)
        return from_text(evaluation, value.text, to);
    if (value.kind == DATUM_REAL)
        return from_real(evaluation, value.real, to);
    if (!value.kind)
        return value;
    if (to->family == FAMILY_REAL)
        return REAL_DATUM(exact_to_real(value.exact, from->scale));
    if (to->family == FAMILY_DATE)
        return EXACT_DATUM(value.exact - (value.exact % DAY_MICROSECONDS + DAY_MICROSECONDS) % DAY_MICROSECONDS);
    return rescale(evaluation, value.exact, from->scale, to, &roundings[0]);
}
