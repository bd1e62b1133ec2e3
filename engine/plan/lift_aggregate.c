/* Aggregates, from an index's states. A state that is not stored is derived, where an identity allows it:
 * each derivation gives the state of one cuboid row, and those are then merged as stored ones are. */
#include "engine/plan/match.h"

#include "base/text.h"
#include "engine/sql/functions.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

static struct expr *derive(struct lifter *lifter, const struct state_kind *kind, struct expr *arg);

static struct expr *stored(struct lifter *lifter, const struct state_kind *kind, exprs args) {
    const struct field *field =
        map_get(&lifter->view->store->model->fields, state_key(lifter->arena, kind, args, NULL));
    return field && bits_have(lifter->index->holds, field->id) ? lift_field(lifter, field) : NULL;
}

static struct expr *row_count(struct lifter *lifter) {
    return lift_field(lifter, lifter->view->store->model->row_count);
}

static bool is_extreme(const struct state_kind *kind) {
    return kind == &state_min || kind == &state_max;
}

static int whole_digits(const char *type) {
    return type_is_decimal(type) ? type_precision(type) - type_scale(type) : type_integer_bits(type) * 3 / 10 + 1;
}

/* Whether converting each value and aggregating equals aggregating and converting. */
static bool converts_freely(const struct state_kind *kind, const char *from, const char *to) {
    if (!from || !to || text_equal(from, to))
        return from && to;
    if ((kind != &state_sum && kind != &state_count && !is_extreme(kind)) || !type_is_number(from))
        return false;
    if (type_is_integer(from) && type_is_integer(to))
        return to[0] != 'U' && type_integer_bits(to) >= type_integer_bits(from);
    return text_equal(to, "DOUBLE") || (type_is_decimal(to) && type_is_exact_number(from) &&
                                        type_scale(to) >= type_scale(from) && whole_digits(to) >= whole_digits(from));
}

static struct expr *derive_as(struct lifter *lifter, const struct state_kind *kind, struct expr *arg,
                              const char *type) {
    struct arena *arena = lifter->arena;
    if (expr_is_null(arg))
        return arg;
    struct expr *value = lift_value(lifter, arg), *state = NULL;
    if (value)
        state = derive(lifter, kind, expr_cast(arena, arg, type));
    else if (converts_freely(kind, lift_type(lifter, arg), type))
        state = derive(lifter, kind, arg);
    return state ? expr_cast(arena, state, state_type(arena, kind, type)) : NULL;
}

static struct expr *from_key(struct lifter *lifter, const struct state_kind *kind, struct expr *arg,
                             struct expr *value) {
    struct arena *arena = lifter->arena;
    if (kind == &state_count)
        return FORM(arena, "CASE WHEN $ IS NOT NULL THEN $ END", value, row_count(lifter));
    if (kind == &state_sum)
        return OPERATOR(arena, "*", expr_cast(arena, value, state_type(arena, kind, lift_type(lifter, arg))),
                        row_count(lifter));
    return is_extreme(kind) ? value : NULL;
}

static struct expr *from_case(struct lifter *lifter, const struct state_kind *kind, struct expr *arg) {
    const char *type = lift_type(lifter, arg);
    struct expr *chosen = expr_copy(lifter->arena, arg);
    for (size_t i = 0; type && i < arg->args.len; i++) {
        bool is_condition = i % 2 == 0 && i + 1 < arg->args.len;
        if (!(chosen->args.at[i] =
                  is_condition ? lift_value(lifter, arg->args.at[i]) : derive_as(lifter, kind, arg->args.at[i], type)))
            return NULL;
    }
    return type ? chosen : NULL;
}

static bool is_ordinary_number(const struct expr *expr) {
    return expr->kind == EXPR_LITERAL && type_is_number(expr->type) && expr->value && strtod(expr->value, NULL) != 0;
}

/* x * k, x / k, x + k and x - k, where k is the same in all the rows of a cuboid row. */
static struct expr *from_arithmetic(struct lifter *lifter, const struct state_kind *kind, struct expr *arg) {
    struct arena *arena = lifter->arena;
    struct expr *k = lift_value(lifter, arg->args.at[1]);
    size_t varying = !k;
    if (!k && (text_equal(arg->text, "/") || !(k = lift_value(lifter, arg->args.at[0]))))
        return NULL;
    struct expr *x = arg->args.at[varying];
    const char *type = lift_type(lifter, arg);
    bool inexact = text_equal(type, "DOUBLE") && is_ordinary_number(k); /* zero and infinity do not distribute */
    if (!type_is_number(lift_type(lifter, x)) || !type_is_number(lift_type(lifter, arg->args.at[!varying])) ||
        !(inexact || type_is_exact_number(type)))
        return NULL;
    struct expr *state = derive(lifter, kind, x);
    if (!state || kind == &state_count)
        return state ? FORM(arena, "CASE WHEN $ IS NOT NULL THEN $ END", k, state) : NULL;
    if (name_listed(arg->text, "+ -")) {
        struct expr *count = derive(lifter, &state_count, x);
        if (!count)
            return NULL;
        k = OPERATOR(arena, "*", expr_cast(arena, k, state_type(arena, kind, type)), count);
    }
    return OPERATOR(arena, arg->text, varying ? k : state, varying ? state : k);
}

/* coalesce(x, k) is x, and k for each row that has none. */
static struct expr *from_coalesce(struct lifter *lifter, const struct state_kind *kind, struct expr *arg) {
    struct arena *arena = lifter->arena;
    const char *type = lift_type(lifter, arg);
    struct expr *fallback = arg->args.at[1], *count;
    if (fallback->kind != EXPR_LITERAL || !type_is_number(fallback->type) || !fallback->value)
        return NULL;
    if (kind == &state_count)
        return row_count(lifter);
    struct expr *sum = derive_as(lifter, kind, arg->args.at[0], type);
    if (!sum || !is_ordinary_number(fallback))
        return sum ? FORM(arena, "coalesce($, 0)", sum) : NULL;
    if (!(count = derive(lifter, &state_count, arg->args.at[0])))
        return NULL;
    return FORM(arena, "(coalesce($, 0) + $ * ($ - coalesce($, 0)))", sum,
                expr_cast(arena, fallback, state_type(arena, kind, type)), row_count(lifter), count);
}

static struct expr *derive(struct lifter *lifter, const struct state_kind *kind, struct expr *arg) {
    struct expr *found = stored(lifter, kind, EXPRS(lifter->arena, arg));
    if (found)
        return found;
    if ((found = lift_value(lifter, arg)))
        return from_key(lifter, kind, arg, found);
    if (arg->kind == EXPR_CASE)
        return from_case(lifter, kind, arg);
    if (arg->kind == EXPR_CAST)
        return derive_as(lifter, kind, arg->args.at[0], arg->type);
    if (kind != &state_sum && kind != &state_count)
        return NULL;
    if (expr_is(arg, EXPR_CALL, "coalesce ifnull") && arg->args.len == 2)
        return from_coalesce(lifter, kind, arg);
    if (expr_is(arg, EXPR_OPERATOR, "* / + -") && arg->args.len == 2)
        return from_arithmetic(lifter, kind, arg);
    const char *type = expr_is(arg, EXPR_OPERATOR, "-") ? lift_type(lifter, arg) : NULL;
    if (!type || !type_is_number(type) || type[0] == 'U' || /* an unsigned number wraps around */
        !(found = derive(lifter, kind, arg->args.at[0])))
        return NULL;
    return kind == &state_sum ? OPERATOR(lifter->arena, "-", found) : found;
}

static struct expr *merged_state(struct lifter *lifter, const struct measure_kind *measure,
                                 const struct state_kind *kind, const struct expr *call, struct expr *filter) {
    struct arena *arena = lifter->arena;
    struct expr *state = stored(lifter, kind, measure_state_args(arena, measure, call, filter));
    if (state)
        return state_merge(arena, kind, state, NULL);
    exprs args = measure_state_args(arena, measure, call, NULL);
    if (filter && !(filter = lift_value(lifter, filter)))
        return NULL;
    state = args.len == 1 ? derive(lifter, kind, args.at[0]) : stored(lifter, kind, args);
    return state ? state_merge(arena, kind, state, filter) : NULL;
}

static struct expr *lift_operand(void *lifter, struct expr *operand) {
    return lift_value(lifter, operand);
}

static struct expr *lift_intersection(struct lifter *lifter, const struct expr *call) {
    struct arena *arena = lifter->arena;
    struct expr *count = measure_distinct_count(arena, call->args.at[0]), *wanted = call->args.at[2];
    const struct measure_kind *kind = measure_kind_of(count, lift_type(lifter, call->args.at[0]));
    exprs sets = {0};
    if (!expr_is(wanted, EXPR_CALL, "list_value") || !wanted->args.len || expr_find_kind(wanted, EXPR_COLUMN))
        return NULL;
    for (size_t i = 0; i < wanted->args.len; i++) {
        /* The list gives its items one type, and so decides how they compare. */
        struct expr *value = FORM(arena, "($)[$]", wanted, expr_sql(arena, arena_printf(arena, "%zu", i + 1)));
        struct expr *set =
            merged_state(lifter, kind, kind->states[0], count, OPERATOR(arena, "=", call->args.at[1], value));
        if (!set)
            return NULL;
        PUSH(arena, sets, set);
    }
    return measure_intersection(arena, kind, sets);
}

static struct expr *lift_measure(struct lifter *lifter, const struct measure_kind *kind, struct expr *call,
                                 const char *type) {
    exprs states = {0};
    for (size_t i = 0; i < MOST_STATES && kind->states[i]; i++) {
        struct expr *state = merged_state(lifter, kind, kind->states[i], call, call->filter);
        if (!state)
            return NULL;
        PUSH(lifter->arena, states, state);
    }
    struct expr *finished = measure_finish(lifter->arena, kind, call, type, states);
    finished->measure =
        arena_copy(lifter->arena, &(struct lifted_measure){kind, states}, sizeof(struct lifted_measure));
    return finished;
}

/* The model's measures with which the index could answer, or NULL if none would do. */
static const char *measures_lacked(const struct lifter *lifter, struct expr *call) {
    struct arena *arena = lifter->arena;
    struct index whole = *lifter->index;
    struct lifter trial = {.arena = arena, .view = lifter->view, .index = &whole};
    const struct model *model = lifter->view->store->model;
    bool lacks_any = false;
    whole.holds = (bits){0};
    size_t cursor = 0;
    for (const struct field *field; (field = map_next(&model->fields, &cursor));) {
        bool held = bits_have(lifter->index->holds, field->id);
        lacks_any |= field->kind && !held;
        if (field->kind || held)
            bits_add(arena, &whole.holds, field->id);
    }
    strings names = {0};
    if (!lacks_any || !lift_aggregate(&trial, call))
        return NULL;
    EACH (field, trial.used)
        if (!bits_have(lifter->index->holds, (*field)->id) && !texts_contain(names, (*field)->name))
            PUSH(arena, names, (*field)->name);
    return text_join(arena, names, " and ");
}

static struct expr *fail_lacking(struct lifter *lifter, bool merges, struct expr *call) {
    const char *text = print_for_user(lifter->arena, call), *lacked = merges ? measures_lacked(lifter, call) : NULL;
    if (!lacked && call->filter && !lift_value(lifter, call->filter))
        return NULL;
    if (lifter->lacking == FACT || !lifter->lacking)
        lifter->lacking = expr_relations(call);
    if (!merges)
        return lift_fail(lifter,
                         "%s cannot be merged from partial results; only a detail index with its columns can answer it",
                         text);
    if (lacked)
        return lift_fail(lifter, "%s needs the measure %s; add it to the index's \"measures\"", text, lacked);
    return lift_fail(lifter, "%s is not a measure; add it to \"measures\" in model.json", text);
}

struct expr *lift_aggregate(struct lifter *lifter, struct expr *written) {
    struct arena *arena = lifter->arena;
    struct expr *call = measure_plainly(arena, written), *lifted = NULL;
    const char *type = call->args.len ? lift_type(lifter, call->args.at[0]) : NULL;
    const struct measure_kind *kind = measure_kind_of(call, type);
    bool intersects = expr_is(call, EXPR_CALL, "intersect_count") && call->args.len == 3;
    lifter->lacking = 0;
    /* Repeats do not matter to these, so over keys they run as written. */
    if ((call->distinct || intersects || (kind && kind->states[0]->ignores_repeats)) &&
        (lifted = expr_map(arena, call, lift_operand, lifter)))
        return lifted;
    if (intersects || kind)
        lifted = intersects ? lift_intersection(lifter, call) : lift_measure(lifter, kind, call, type);
    if (!lifted)
        return fail_lacking(lifter, intersects || kind,
                            intersects ? measure_distinct_count(arena, call->args.at[0]) : call);
    if (kind && kind->states[0] == &state_quantiles) /* it has its argument's type already */
        return lifted;
    const char *result_type = lift_type(lifter, written);
    return result_type ? expr_cast(arena, lifted, result_type) : fail_lacking(lifter, false, call);
}
