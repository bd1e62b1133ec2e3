/* What can be told about a condition from just the range of a slice's time column, and its `by` value.
 * We write the test, and DuckDB evaluates it, so constants convert and compare exactly as they will in the query. */
#include "engine/plan/match.h"

#include "base/document.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/sql/functions.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

struct range {
    struct arena *arena;
    const struct model *model;
    const char *time_key, *by_key;
    struct expr *low, *high, *by; /* `by` is NULL where it is not known */
};

/* That a condition is `truth` in every row; or, unless `strict`, that or NULL. */
struct claim {
    bool truth, strict;
};

struct point {
    const struct range *range;
    struct expr *time; /* NULL where the expression must not depend on it */
    enum grain grain;  /* the finest that the expression depends on */
    bool uses_time;
};

static struct range range_of(const struct join_match *match, struct expr *low, struct expr *high, struct expr *by) {
    struct arena *arena = match->block->call.arena;
    const struct segmenting *segmenting = &match->coverage->model->segmenting;
    return (struct range){.arena = arena,
                          .model = match->coverage->model,
                          .time_key = segmenting->time ? expr_key(arena, segmenting->time, NULL) : NULL,
                          .by_key = segmenting->by ? expr_key(arena, segmenting->by, NULL) : NULL,
                          .low = low,
                          .high = high,
                          .by = by};
}

static bool is_time(const struct range *range, const struct expr *expr) {
    return text_equal(expr_key(range->arena, expr, NULL), range->time_key);
}

/* The expression at one point in time; NULL if it depends on anything else but `by`. */
static struct expr *at_point(void *context, struct expr *expr) {
    struct point *point = context;
    const struct range *range = point->range;
    if (range->by && text_equal(expr_key(range->arena, expr, NULL), range->by_key))
        return range->by;
    struct period_use use =
        type_is_time_point(range->model->segmenting.time_type) ? period_use_of(expr) : (struct period_use){0};
    enum grain before = point->grain, truncated;
    if (is_time(range, expr)) {
        point->uses_time = true;
        point->grain = GRAIN_NONE;
        return point->time;
    }
    if (expr->kind == EXPR_COLUMN || expr->kind == EXPR_OUTER || expr->query ||
        (call_traits(expr) & (FUNCTION_CLOCK | FUNCTION_VOLATILE)))
        return NULL;
    struct expr *placed = expr_map(range->arena, expr, at_point, point);
    if (use.grain && is_time(range, period_subject(expr->args.at[use.operand], &truncated)))
        point->grain = MIN(before, MAX(use.grain, truncated));
    else if (expr->kind == EXPR_IS_NULL && is_time(range, expr->args.at[0]))
        point->grain = before;
    return placed;
}

static struct expr *holds(struct arena *arena, struct expr *condition, struct claim claim) {
    static const char *const tests[2][2] = {{"($ IS NOT TRUE)", "($ IS FALSE)"}, {"($ IS NOT FALSE)", "($ IS TRUE)"}};
    return condition ? FORM(arena, tests[claim.truth][claim.strict], condition) : NULL;
}

static bool rises_with_time(const struct range *range, const struct expr *expr) {
    struct period_use use = period_use_of(expr);
    return is_time(range, expr) || (use.rises && type_is_time_point(range->model->segmenting.time_type) &&
                                    rises_with_time(range, expr->args.at[use.operand]));
}

/* Text compared with a number is compared as a number, and a local time with an instant may go backwards. */
static bool keeps_order(const struct range *range, const struct expr *bound) {
    const char *type = range->model->segmenting.time_type;
    if (type_is(type, KIND_VARCHAR))
        return bound->kind == EXPR_LITERAL && type_is(bound->type, KIND_VARCHAR);
    return !type_is_timestamp(type) || type_is(type, KIND_TIMESTAMPTZ) || text_equal(range->model->time_zone, "UTC") ||
           bound->kind == EXPR_LITERAL || time_literal(bound);
}

/* A comparison changes its truth at most once over a range of time, so that the range's ends decide it, when:
 *  (1) one side never falls as time rises;
 *  (2) the other does not depend on the time;
 *  (3) comparing them keeps the order of the times. */
static bool is_threshold(const struct range *range, struct expr *comparison) {
    for (size_t side = 0; side < 2 && comparison->args.len == 2; side++) {
        struct expr *bound = comparison->args.at[!side];
        if (rises_with_time(range, comparison->args.at[side]) && /* (1) */
            at_point(&(struct point){.range = range}, bound) &&  /* (2) */
            keeps_order(range, bound))                           /* (3) */
            return true;
    }
    return false;
}

static struct expr *either(struct arena *arena, struct expr *a, struct expr *b) {
    if (a && b)
        return OPERATOR(arena, "OR", a, b);
    return a ? a : b;
}

/* The same condition in terms of thresholds, if it has such a form. */
static struct expr *as_thresholds(const struct range *range, struct expr *condition) {
    struct arena *arena = range->arena;
    struct expr **args = condition->args.at;
    if (condition->kind == EXPR_BETWEEN && rises_with_time(range, args[0]))
        return OPERATOR(arena, "AND", OPERATOR(arena, ">=", args[0], args[1]), OPERATOR(arena, "<=", args[0], args[2]));
    if (expr_is(condition, EXPR_OPERATOR, "=") && is_threshold(range, condition))
        return OPERATOR(arena, "AND", OPERATOR(arena, ">=", args[0], args[1]), OPERATOR(arena, "<=", args[0], args[1]));
    if (expr_is(condition, EXPR_OPERATOR, "<>") && is_threshold(range, condition))
        return OPERATOR(arena, "NOT", OPERATOR(arena, "=", args[0], args[1]));
    return NULL;
}

/* A short list of constants of one type, as equalities. */
static struct expr *as_equalities(const struct range *range, struct expr *in, struct claim claim) {
    struct arena *arena = range->arena;
    struct expr *tests = NULL;
    enum { MOST_ITEMS = 64 };
    for (size_t i = 1; !claim.truth && in->args.len <= MOST_ITEMS && i < in->args.len; i++) {
        struct expr *equality = OPERATOR(arena, "=", in->args.at[0], in->args.at[i]);
        if (!is_threshold(range, equality) || in->args.at[i]->kind != in->args.at[1]->kind ||
            !text_equal(in->args.at[i]->type, in->args.at[1]->type))
            return NULL;
        tests = either(arena, tests, equality);
    }
    return tests;
}

/* A test that the claim is true of the whole range; NULL if there is none. */
static struct expr *sure(const struct range *range, struct expr *condition, struct claim claim) {
    struct arena *arena = range->arena;
    if (expr_is(condition, EXPR_OPERATOR, "NOT"))
        return sure(range, condition->args.at[0], (struct claim){.truth = !claim.truth, .strict = claim.strict});
    if (expr_is(condition, EXPR_OPERATOR, "AND OR")) {
        bool needs_all = text_equal(condition->text, "AND") == claim.truth;
        exprs tests = {0};
        EACH (arg, condition->args) {
            struct expr *test = sure(range, *arg, claim);
            if (test)
                PUSH(arena, tests, test);
            else if (needs_all)
                return NULL;
        }
        if (tests.len > 1)
            return expr_new(arena, EXPR_OPERATOR, needs_all ? "AND" : "OR", tests);
        return tests.len ? tests.at[0] : NULL;
    }
    struct expr *simpler =
        condition->kind == EXPR_IN ? as_equalities(range, condition, claim) : as_thresholds(range, condition);
    if (simpler)
        return sure(range, simpler, claim);
    struct point low = {.range = range, .time = range->low, .grain = GRAIN_YEAR, .uses_time = false},
                 high = {.range = range, .time = range->high, .grain = GRAIN_YEAR, .uses_time = false};
    struct expr *at_low = holds(arena, at_point(&low, condition), claim);
    if (!at_low || !low.uses_time || (condition->kind == EXPR_IS_NULL && is_time(range, condition->args.at[0])))
        return at_low;
    if (expr_is(condition, EXPR_OPERATOR, "< <= > >=") && is_threshold(range, condition))
        return OPERATOR(arena, "AND", at_low, holds(arena, at_point(&high, condition), claim));
    const char *start = low.grain ? arena_printf(arena, "date_trunc('%s', $)", grain_unit(low.grain)) : "$";
    return FORM(arena, "($ IS NOT DISTINCT FROM $ AND $)", FORM(arena, start, range->low),
                FORM(arena, start, range->high), at_low);
}

static struct range range_of_slices(const struct join_match *match) {
    struct arena *arena = match->block->call.arena;
    return range_of(match, expr_sql(arena, "low"), expr_sql(arena, "high"),
                    match->coverage->model->segmenting.by ? expr_sql(arena, "part") : NULL);
}

static bool is_segmenting(void *range, const struct expr *expr) {
    return is_time(range, expr) || text_equal(expr->key, ((const struct range *)range)->by_key);
}

static bool is_outside(void *unused, const struct expr *expr) {
    return expr->query || expr->kind == EXPR_OUTER || (expr->kind == EXPR_COLUMN && expr->relation >= FIRST_INPUT);
}

bool expr_reaches_outside(const struct expr *expr) {
    return expr_find(expr, is_outside, NULL);
}

bool match_can_judge(const struct join_match *match, struct expr *conjunct) {
    struct range range = range_of_slices(match);
    return range.time_key && !match->rules.len && expr_find(conjunct, is_segmenting, &range) &&
           !expr_reaches_outside(conjunct) && sure(&range, conjunct, (struct claim){.truth = true, .strict = true});
}

struct expr *match_whole_period_passes(const struct join_match *match, exprs conditions, enum grain grain,
                                       struct expr *start) {
    struct arena *arena = match->block->call.arena;
    const struct model *model = match->coverage->model;
    const char *type = model->segmenting.time_type;
    if (!type_is(type, KIND_DATE) && !type_is(type, KIND_TIMESTAMP) &&
        !(type_is(type, KIND_TIMESTAMPTZ) && text_equal(model->time_zone, "UTC")))
        return NULL;
    start = expr_cast(arena, start, type);
    struct expr *end =
        FORM(arena, arena_printf(arena, "($ + INTERVAL 1 %s - INTERVAL 1 MICROSECOND)", grain_unit(grain)), start);
    struct range range = range_of(match, start, expr_cast(arena, end, type), NULL);
    return sure(&range, expr_and_all(arena, conditions), (struct claim){.truth = true, .strict = true});
}

/* A row for each slice's range, and one more if it has rows without a time. */
static const char *ranges_sql(const struct join_match *match) {
    struct arena *arena = match->block->call.arena;
    const struct model_coverage *coverage = match->coverage;
    const struct segmenting *segmenting = &coverage->model->segmenting;
    bits as_built = {0};
    EACH (batch, coverage->batches)
        for (size_t i = 0; coverage->model->def->serves_built && batch->comparable && i < batch->slices.len; i++)
            bits_add(arena, &as_built, batch->slices.at[i]);
    json_t *ranges = json_in_arena(arena, json_array());
    for (size_t i = 0; i < coverage->slices.len; i++) {
        const struct slice_record *slice = coverage->slices.at[i].record;
        if (!slice_is_live(&coverage->slices.at[i]) && !bits_have(as_built, i))
            continue;
        if (slice->earliest)
            json_array_append_new(ranges,
                                  json_pack("[Isss?]", (json_int_t)i, slice->earliest, slice->latest, slice->by_value));
        if (slice->has_null)
            json_array_append_new(ranges, json_pack("[Inns?]", (json_int_t)i, slice->by_value));
    }
    struct buf text = {.arena = arena};
    json_append(&text, ranges, JSON_COMPACT);
    return arena_printf(
        arena,
        "(SELECT r[1] AS slice, CAST(r[2] AS %s) AS low, CAST(r[3] AS %s) AS high, CAST(r[4] AS %s) AS part"
        " FROM (SELECT unnest(from_json(%s, '[[\"VARCHAR\"]]')) AS r))",
        segmenting->time_type, segmenting->time_type, segmenting->by ? segmenting->by_type : "VARCHAR",
        sql_text(arena, text.bytes));
}

const struct verdicts *match_verdicts(struct join_match *match) {
    struct arena *arena = match->block->call.arena;
    if (match->verdicts)
        return match->verdicts;
    struct verdicts *verdicts = match->verdicts = NEW(arena, struct verdicts);
    verdicts->passed = NEW_ARRAY(arena, bits, match->conjuncts.len);
    struct range range = range_of_slices(match);
    struct expr *fails = NULL;
    struct buf passes = {.arena = arena};
    positions judged = {0};
    /* Under a row rule nothing is pruned: the ranges are those of hidden rows too, and the plan would tell of them. */
    for (size_t i = 0; range.time_key && !match->rules.len && i < match->conjuncts.len; i++) {
        struct expr *conjunct = match->conjuncts.at[i];
        if (!expr_find(conjunct, is_segmenting, &range))
            continue;
        fails = either(arena, fails, sure(&range, conjunct, (struct claim){.truth = false, .strict = false}));
        struct expr *test = sure(&range, conjunct, (struct claim){.truth = true, .strict = true});
        buf_printf(&passes, ", bool_and(%s)", test ? print_expr(arena, test) : "false");
        PUSH(arena, judged, i);
    }
    grid rows = {0};
    if (!judged.len ||
        !typing_evaluate(match->block->bound->typing, match->block->call,
                         arena_printf(arena, "SELECT slice, bool_and(%s)%s FROM %s GROUP BY slice",
                                      fails ? print_expr(arena, fails) : "false", passes.bytes, ranges_sql(match)),
                         2 + judged.len, &rows))
        return verdicts; /* nothing is known, which is always safe */
    EACH (row, rows) {
        size_t slice = (size_t)cell_integer((*row)[0]);
        if (cell_true((*row)[1]))
            bits_add(arena, &verdicts->pruned, slice);
        for (size_t i = 0; i < judged.len; i++)
            if (cell_true((*row)[2 + i]))
                bits_add(arena, &verdicts->passed[judged.at[i]], slice);
    }
    return verdicts;
}
