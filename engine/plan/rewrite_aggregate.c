/* Aggregates, from an index's states. A state that is not stored is derived, where an identity allows it:
 * each derivation gives the state of one cuboid row, and those are then merged as stored ones are. */
#include "engine/plan/match.h"

#include "base/text.h"
#include "engine/sql/functions.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include <assert.h>

static struct expr *derive(struct rewriter *rewriter, const struct state_kind *kind, struct expr *arg);

static struct expr *stored(struct rewriter *rewriter, const struct state_kind *kind, exprs args) {
    const struct field *field =
        map_get(&rewriter->match->coverage->model->fields, state_key(rewriter->arena, kind, args, NULL));
    return field && bits_have(rewriter->index->holds, field->id) ? rewrite_field(rewriter, field) : NULL;
}

static struct expr *row_count(struct rewriter *rewriter) {
    return rewrite_field(rewriter, rewriter->match->coverage->model->row_count);
}

static bool is_extreme(const struct state_kind *kind) {
    return kind == &state_min || kind == &state_max;
}

static int whole_digits(const char *type) {
    return type_is_decimal(type) ? type_precision(type) - type_scale(type) : type_integer_bits(type) * 3 / 10 + 1;
}

/* Converting each value and aggregating equals aggregating and converting when:
 *  (1) the state is a sum, a count or an extreme, of numbers;
 *  (2) the new type holds every value of the old; or it is DOUBLE, whose sums are inexact anyway. */
static bool converts_freely(const struct state_kind *kind, const char *from, const char *to) {
    if (!from || !to || text_equal(from, to))
        return from && to;
    if ((kind != &state_sum && kind != &state_count && !is_extreme(kind)) || !type_is_number(from)) /* (1) */
        return false;
    if (type_is_integer(from) && type_is_integer(to)) /* (2) */
        return to[0] != 'U' && type_integer_bits(to) >= type_integer_bits(from);
    return type_is(to, KIND_DOUBLE) || (type_is_decimal(to) && type_is_exact_number(from) &&
                                        type_scale(to) >= type_scale(from) && whole_digits(to) >= whole_digits(from));
}

static struct expr *derive_as(struct rewriter *rewriter, const struct state_kind *kind, struct expr *arg,
                              const char *type) {
    struct arena *arena = rewriter->arena;
    if (expr_is_null(arg))
        return arg;
    struct expr *value = rewrite_value(rewriter, arg), *state = NULL;
    if (value)
        state = derive(rewriter, kind, expr_cast(arena, arg, type));
    else if (converts_freely(kind, rewrite_type(rewriter, arg), type))
        state = derive(rewriter, kind, arg);
    return state ? expr_cast(arena, state, state_type(arena, kind, type)) : NULL;
}

/* A key has one value in all the rows of a cuboid row: its count is theirs, its sum is that many times it, and it is
 * its own extreme. */
static struct expr *from_key(struct rewriter *rewriter, const struct state_kind *kind, struct expr *arg,
                             struct expr *value) {
    struct arena *arena = rewriter->arena;
    if (kind == &state_count)
        return FORM(arena, "CASE WHEN $ IS NOT NULL THEN $ END", value, row_count(rewriter));
    if (kind == &state_sum)
        return OPERATOR(arena, "*", expr_cast(arena, value, state_type(arena, kind, rewrite_type(rewriter, arg))),
                        row_count(rewriter));
    return is_extreme(kind) ? value : NULL;
}

/* An aggregate of a CASE is a CASE of states when:
 *  (1) each condition is the same in all the rows of a cuboid row;
 *  (2) each branch's state can be had, in the type of the whole. */
static struct expr *from_case(struct rewriter *rewriter, const struct state_kind *kind, struct expr *arg) {
    const char *type = rewrite_type(rewriter, arg);
    struct expr *chosen = expr_copy(rewriter->arena, arg);
    for (size_t i = 0; type && i < arg->args.len; i++) {
        bool is_condition = i % 2 == 0 && i + 1 < arg->args.len;
        if (is_condition)
            chosen->args.at[i] = rewrite_value(rewriter, arg->args.at[i]); /* (1) */
        else
            chosen->args.at[i] = derive_as(rewriter, kind, arg->args.at[i], type); /* (2) */
        if (!chosen->args.at[i])
            return NULL;
    }
    return type ? chosen : NULL;
}

static bool is_ordinary_number(const struct expr *expr) {
    return expr->kind == EXPR_LITERAL && type_is_number(expr->type) && expr->value && strtod(expr->value, NULL) != 0;
}

/* The sum or count of x * k, x / k, x + k and x - k comes from those of x when:
 *  (1) k is the same in all the rows of a cuboid row, and is not what is divided;
 *  (2) both are numbers, and the result is exact or k is an ordinary constant: zero and infinity do not distribute;
 *  (3) for + and -, the count of x can be had too, since a NULL x drops its k. */
static struct expr *from_arithmetic(struct rewriter *rewriter, const struct state_kind *kind, struct expr *arg) {
    struct arena *arena = rewriter->arena;
    struct expr *k = rewrite_value(rewriter, arg->args.at[1]);
    size_t varying = !k;
    if (!k && (text_equal(arg->text, "/") || !(k = rewrite_value(rewriter, arg->args.at[0])))) /* (1) */
        return NULL;
    struct expr *x = arg->args.at[varying];
    const char *type = rewrite_type(rewriter, arg);
    bool inexact = type_is(type, KIND_DOUBLE) && is_ordinary_number(k);
    if (!type_is_number(rewrite_type(rewriter, x)) || !type_is_number(rewrite_type(rewriter, arg->args.at[!varying])) ||
        !(inexact || type_is_exact_number(type))) /* (2) */
        return NULL;
    struct expr *state = derive(rewriter, kind, x);
    if (!state || kind == &state_count)
        return state ? FORM(arena, "CASE WHEN $ IS NOT NULL THEN $ END", k, state) : NULL;
    if (name_listed(arg->text, "+ -")) {
        struct expr *count = derive(rewriter, &state_count, x); /* (3) */
        if (!count)
            return NULL;
        k = OPERATOR(arena, "*", expr_cast(arena, k, state_type(arena, kind, type)), count);
    }
    return OPERATOR(arena, arg->text, varying ? k : state, varying ? state : k);
}

/* coalesce(x, k) is x, and k for each row that has none. Its sum can be had when:
 *  (1) k is a number, written out;
 *  (2) the sum of x can be had;
 *  (3) unless k is zero, so can the count of x. */
static struct expr *from_coalesce(struct rewriter *rewriter, const struct state_kind *kind, struct expr *arg) {
    struct arena *arena = rewriter->arena;
    const char *type = rewrite_type(rewriter, arg);
    struct expr *fallback = arg->args.at[1], *count;
    if (fallback->kind != EXPR_LITERAL || !type_is_number(fallback->type) || !fallback->value) /* (1) */
        return NULL;
    if (kind == &state_count)
        return row_count(rewriter);
    struct expr *sum = derive_as(rewriter, kind, arg->args.at[0], type); /* (2) */
    if (!sum || !is_ordinary_number(fallback))
        return sum ? FORM(arena, "coalesce($, 0)", sum) : NULL;
    if (!(count = derive(rewriter, &state_count, arg->args.at[0]))) /* (3) */
        return NULL;
    return FORM(arena, "(coalesce($, 0) + $ * ($ - coalesce($, 0)))", sum,
                expr_cast(arena, fallback, state_type(arena, kind, type)), row_count(rewriter), count);
}

static struct expr *derive_by_identity(struct rewriter *rewriter, const struct state_kind *kind, struct expr *arg) {
    struct expr *found = stored(rewriter, kind, EXPRS(rewriter->arena, arg));
    if (found)
        return found;
    if ((found = rewrite_value(rewriter, arg)))
        return from_key(rewriter, kind, arg, found);
    if (arg->kind == EXPR_CASE)
        return from_case(rewriter, kind, arg);
    if (arg->kind == EXPR_CAST)
        return derive_as(rewriter, kind, arg->args.at[0], arg->type);
    if (kind != &state_sum && kind != &state_count)
        return NULL;
    if (expr_is(arg, EXPR_CALL, "coalesce ifnull") && arg->args.len == 2)
        return from_coalesce(rewriter, kind, arg);
    if (expr_is(arg, EXPR_OPERATOR, "* / + -") && arg->args.len == 2)
        return from_arithmetic(rewriter, kind, arg);
    const char *type = expr_is(arg, EXPR_OPERATOR, "-") ? rewrite_type(rewriter, arg) : NULL;
    if (!type || !type_is_number(type) || type[0] == 'U' || /* an unsigned number wraps around */
        !(found = derive(rewriter, kind, arg->args.at[0])))
        return NULL;
    return kind == &state_sum ? OPERATOR(rewriter->arena, "-", found) : found;
}

/* Each step may double the work and the result. */
static struct expr *derive(struct rewriter *rewriter, const struct state_kind *kind, struct expr *arg) {
    enum { MOST_STEPS = 12 };
    if (rewriter->derivation_depth == MOST_STEPS || cancel_fired(rewriter->match->block->call.cancel))
        return NULL;
    rewriter->derivation_depth++;
    struct expr *state = derive_by_identity(rewriter, kind, arg);
    rewriter->derivation_depth--;
    return state;
}

/* A set of a key's values is the same from cuboid rows as from the source's; and its counts by value are their rows. */
static struct expr *built_from_key(struct rewriter *rewriter, const struct state_kind *kind, struct expr *arg,
                                   struct expr *filter) {
    struct arena *arena = rewriter->arena;
    struct expr *value = kind->ignores_repeats || kind == &state_counts ? rewrite_value(rewriter, arg) : NULL;
    if (!value)
        return NULL;
    exprs prepared = EXPRS(arena, state_prepare(arena, kind, value));
    if (kind == &state_counts)
        PUSH(arena, prepared, row_count(rewriter));
    return state_build_prepared(arena, kind, prepared, filter);
}

/* A state under a FILTER is had when the index stores it with that filter; or else when:
 *  (1) the filter is the same in all the rows of a cuboid row, and so can be applied to the merge;
 *  (2) the state is stored or derived without it, or can be built from a key. */
static struct expr *merged_state(struct rewriter *rewriter, const struct measure_kind *measure,
                                 const struct state_kind *kind, const struct expr *call, struct expr *filter) {
    struct arena *arena = rewriter->arena;
    struct expr *state = stored(rewriter, kind, measure_state_args(arena, measure, call, filter));
    if (state)
        return state_merge(arena, kind, state, NULL);
    exprs args = measure_state_args(arena, measure, call, NULL);
    if (filter && !(filter = rewrite_value(rewriter, filter))) /* (1) */
        return NULL;
    state = args.len == 1 ? derive(rewriter, kind, args.at[0]) : stored(rewriter, kind, args); /* (2) */
    if (state)
        return state_merge(arena, kind, state, filter);
    return args.len == 1 ? built_from_key(rewriter, kind, args.at[0], filter) : NULL;
}

static struct expr *rewrite_operand(void *rewriter, struct expr *operand) {
    return rewrite_value(rewriter, operand);
}

/* intersect_count(x, k, list) intersects one set of x for each item when:
 *  (1) the list is written out, and the same for every row;
 *  (2) the index has the sets of x, and can tell k. */
static struct expr *rewrite_intersection(struct rewriter *rewriter, const struct expr *call) {
    struct arena *arena = rewriter->arena;
    struct expr *count = measure_distinct_count(arena, call->args.at[0]), *wanted = call->args.at[2];
    const struct measure_kind *kind = measure_kind_of(count, rewrite_type(rewriter, call->args.at[0]));
    exprs sets = {0};
    if (!expr_is(wanted, EXPR_CALL, "list_value") || !wanted->args.len || expr_find_kind(wanted, EXPR_COLUMN)) /* (1) */
        return NULL;
    for (size_t i = 0; i < wanted->args.len; i++) {
        /* The list gives its items one type, and so decides how they compare. */
        struct expr *value = FORM(arena, "($)[$]", wanted, expr_sql(arena, arena_printf(arena, "%zu", i + 1)));
        struct expr *set =
            merged_state(rewriter, kind, kind->states[0], count, OPERATOR(arena, "=", call->args.at[1], value));
        if (!set) /* (2) */
            return NULL;
        PUSH(arena, sets, set);
    }
    return measure_intersection(arena, kind, sets);
}

static struct expr *rewrite_measure(struct rewriter *rewriter, const struct measure_kind *kind, struct expr *call,
                                    const char *type) {
    exprs states = {0};
    for (size_t i = 0; i < MOST_STATES && kind->states[i]; i++) {
        struct expr *state = merged_state(rewriter, kind, kind->states[i], call, call->filter);
        if (!state)
            return NULL;
        PUSH(rewriter->arena, states, state);
    }
    assert(states.len);
    struct expr *finished = measure_finish(rewriter->arena, kind, call, type, states);
    if (kind->finish)
        finished->measure = arena_copy(rewriter->arena, &(struct rewritten_measure){.kind = kind, .merges = states},
                                       sizeof(struct rewritten_measure));
    return finished;
}

/* The model's measures with which the index could answer, or NULL if none would do. */
static const char *measures_lacked(const struct rewriter *rewriter, struct expr *call) {
    struct arena *arena = rewriter->arena;
    struct index whole = *rewriter->index;
    struct rewriter trial = {.arena = arena, .match = rewriter->match, .index = &whole};
    const struct model *model = rewriter->match->coverage->model;
    bool lacks_any = false;
    whole.holds = (bits){0};
    size_t cursor = 0;
    for (const struct field *field; (field = map_next(&model->fields, &cursor));) {
        bool held = bits_have(rewriter->index->holds, field->id);
        lacks_any |= field->kind && !held;
        if (field->kind || held)
            bits_add(arena, &whole.holds, field->id);
    }
    strings names = {0};
    if (!lacks_any || !rewrite_aggregate(&trial, call))
        return NULL;
    EACH (field, trial.used)
        if (!bits_have(rewriter->index->holds, (*field)->id) && !texts_contain(names, (*field)->name))
            PUSH(arena, names, (*field)->name);
    return text_join(arena, names, " and ");
}

static struct expr *fail_lacking(struct rewriter *rewriter, bool merges, struct expr *call) {
    const char *text = print_for_user(rewriter->arena, call), *lacked = merges ? measures_lacked(rewriter, call) : NULL;
    if (!lacked && call->filter && !rewrite_value(rewriter, call->filter))
        return NULL;
    if (rewriter->lacking == FACT || !rewriter->lacking)
        rewriter->lacking = expr_relations(call);
    if (!merges)
        return rewrite_fail(
            rewriter, REFUSED_UNMERGEABLE,
            "%s cannot be merged from partial results; only a detail index with its columns can answer it", text);
    if (lacked)
        return rewrite_fail(rewriter, REFUSED_MEASURE, "%s needs the measure %s; add it to the index's \"measures\"",
                            text, lacked);
    return rewrite_fail(rewriter, REFUSED_MEASURE, "%s is not a measure; add it to \"measures\" in model.json", text);
}

struct expr *rewrite_aggregate(struct rewriter *rewriter, struct expr *written) {
    struct arena *arena = rewriter->arena;
    struct expr *call = measure_plainly(arena, written), *rewritten = NULL;
    const char *type = call->args.len ? rewrite_type(rewriter, call->args.at[0]) : NULL;
    const struct measure_kind *kind = measure_kind_of(call, type);
    bool intersects = expr_is(call, EXPR_CALL, "intersect_count") && call->args.len == 3;
    rewriter->lacking = 0;
    if (call->state) {
        const struct state_kind *state = kind->states[call->state - 1];
        rewritten = merged_state(rewriter, kind, state, call, call->filter);
        return rewritten ? expr_cast(arena, rewritten, state_type(arena, state, type))
                         : fail_lacking(rewriter, true, call);
    }
    /* Repeats do not matter to these, so over keys they run as written. */
    if ((call->distinct || intersects || (kind && kind->states[0]->ignores_repeats)) &&
        (rewritten = expr_map(arena, call, rewrite_operand, rewriter)))
        return rewritten;
    if (intersects || kind)
        rewritten = intersects ? rewrite_intersection(rewriter, call) : rewrite_measure(rewriter, kind, call, type);
    if (!rewritten)
        return fail_lacking(rewriter, intersects || kind,
                            intersects ? measure_distinct_count(arena, call->args.at[0]) : call);
    if (kind && kind->states[0] == &state_quantiles) /* it has its argument's type already */
        return rewritten;
    const char *result_type = rewrite_type(rewriter, written);
    return result_type ? expr_cast(arena, rewritten, result_type) : fail_lacking(rewriter, false, call);
}
