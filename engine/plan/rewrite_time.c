/* Points in time, from the periods that an index holds. */
#include "engine/plan/match.h"

#include "base/text.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include <assert.h>
#include <fnmatch.h>

const struct field *rewrite_period_field(const struct rewriter *rewriter, const struct expr *subject,
                                         enum grain at_most) {
    const struct field *finest = NULL;
    EACH (key, rewriter->index->keys)
        if ((*key)->grain && (*key)->grain <= at_most && (!finest || (*key)->grain < finest->grain) &&
            text_equal(expr_key(rewriter->arena, (*key)->subject, NULL), expr_key(rewriter->arena, subject, NULL)))
            finest = *key;
    return finest;
}

/* Puts a period's start in place of the point in time that operand i is, or truncates. */
static struct expr *with_period_start(struct rewriter *rewriter, const struct expr *expr, size_t i,
                                      const struct field *field) {
    struct expr *copy = expr_copy(rewriter->arena, expr), *operand = expr->args.at[i];
    struct period_use use = period_use_of(operand);
    if (use.truncates)
        copy->args.at[i] = with_period_start(rewriter, operand, use.operand, field);
    else if (text_equal(field->type, field->subject_type))
        copy->args.at[i] = rewrite_field(rewriter, field);
    else
        copy->args.at[i] = expr_cast(rewriter->arena, rewrite_field(rewriter, field), field->subject_type);
    return copy;
}

static bool is_in_utc(const struct rewriter *rewriter) {
    return text_equal(rewriter->match->block->bound->def->settings.time_zone, "UTC");
}

/* Where clocks go back at midnight, a day may start before the instant that its midnight names. */
static bool starts_a_local_day(struct rewriter *rewriter, const struct expr *edge) {
    const char *text = print_expr(rewriter->arena, edge);
    grid answer;
    return is_in_utc(rewriter) ||
           (time_literal(edge) &&
            db_query(rewriter->match->block->call,
                     arena_printf(rewriter->arena, "SELECT (%s::TIMESTAMPTZ - INTERVAL 1 MICROSECOND)::DATE < %s::DATE",
                                  text, text),
                     &answer) &&
            cell_true(answer.at[0][0]));
}

static bool is_whole_days(const struct expr *interval) {
    if (interval->kind != EXPR_CAST)
        return expr_is(interval, EXPR_CALL, "to_days to_weeks to_months to_quarters to_years");
    const struct expr *text = interval->args.at[0];
    return text_equal(interval->type, "INTERVAL") && text->kind == EXPR_LITERAL && text->value &&
           fnmatch("+([0-9]) @(day|week|month|year)?(s)", text->value, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* The longest period that a point in time is sure to start, going by how it is written. */
static enum grain grain_by_form(const struct expr *time) {
    struct period_use use = period_use_of(time);
    if (use.truncates)
        return use.grain;
    if (time->query && !time->query->set_operation && time->query->items.len == 1)
        return grain_by_form(time->query->items.at[0]);
    if (expr_is(time, EXPR_OPERATOR, "+ -") && time->args.len == 2 && is_whole_days(time->args.at[1]))
        return type_is(time->args.at[0]->type, KIND_DATE) ? GRAIN_DAY : MIN(grain_by_form(time->args.at[0]), GRAIN_DAY);
    return GRAIN_NONE;
}

static enum grain grain_of_edge(struct rewriter *rewriter, struct expr *edge) {
    if (time_literal(edge))
        return period_started_by(time_literal(edge)->value);
    const char *type = rewrite_type(rewriter, edge);
    if (type_is(type, KIND_DATE))
        return MAX(grain_by_form(edge), GRAIN_DAY);
    bool is_plain = type_is(type, KIND_TIMESTAMP) || (type_is(type, KIND_TIMESTAMPTZ) && is_in_utc(rewriter));
    return is_plain ? grain_by_form(edge) : GRAIN_NONE;
}

/* An expression of a point in time is computed from the start of its period when:
 *  (1) it has one value all through some period: it truncates, takes a part, tests for NULL, or compares with an edge,
 *      which is anything that must start a period, such as a date;
 *  (2) the index holds that period, or a finer one;
 *  (3) an edge that is an instant does start a local day, and the edge has a value in the index. */
struct expr *rewrite_from_period(struct rewriter *rewriter, const struct expr *expr) {
    struct period_use use = period_use_of(expr);
    bool compares = expr_is(expr, EXPR_OPERATOR, ">= < <= >") && expr->args.len == 2;
    if (expr->kind == EXPR_IS_NULL)
        use.grain = GRAIN_YEAR;
    else if (compares)
        use.operand = name_listed(expr->text, "<= >"); /* t >= edge, t < edge, and the same backwards */
    if (!use.grain && !compares)
        return NULL;
    enum grain truncated;
    const struct expr *subject = period_subject(expr->args.at[use.operand], &truncated);
    struct expr *edge = compares ? expr->args.at[!use.operand] : NULL;
    if (!rewrite_period_field(rewriter, subject, GRAIN_YEAR) ||
        (edge && !(use.grain = grain_of_edge(rewriter, edge)))) /* (1) */
        return NULL;
    const struct field *field = rewrite_period_field(rewriter, subject, MAX(use.grain, truncated));
    if (!field) /* (2) */
        return NULL;
    if (edge && type_is(field->subject_type, KIND_TIMESTAMPTZ) && !starts_a_local_day(rewriter, edge)) /* (3) */
        return NULL;
    if (edge && !time_literal(edge) && !(edge = rewrite_value(rewriter, edge))) /* (3) */
        return NULL;
    struct expr *rewritten = with_period_start(rewriter, expr, use.operand, field);
    if (edge)
        rewritten->args.at[!use.operand] = edge;
    return rewritten;
}

/* `time symbol constant`, whichever way round it was written. */
struct threshold {
    struct expr *time;
    const char *symbol, *type;
    struct plain_time constant;
};

static struct threshold threshold_of(struct rewriter *rewriter, const struct expr *expr) {
    if (!expr_is(expr, EXPR_OPERATOR, ">= < <= >") || expr->args.len != 2)
        return (struct threshold){0};
    size_t side = time_literal(expr->args.at[0]) != NULL;
    const struct expr *constant = expr->args.at[!side], *literal = time_literal(constant);
    if (!literal)
        return (struct threshold){0};
    struct threshold threshold = {.time = expr->args.at[side],
                                  .symbol = expr->text,
                                  .type = rewrite_type(rewriter, expr->args.at[side]),
                                  .constant = plain_time_of(rewriter->arena, literal->value)};
    if (side)
        threshold.symbol = arena_printf(rewriter->arena, "%c%s", expr->text[0] == '<' ? '>' : '<', expr->text + 1);
    if (type_is(constant->type, KIND_DATE))
        threshold.constant.time_of_day = "";
    return threshold.constant.day ? threshold : (struct threshold){0};
}

static struct expr *date_literal(struct arena *arena, const char *day) {
    return expr_cast(arena, expr_text(arena, day), "DATE");
}

/* t <= x is t < y, and t > x is t >= y, when:
 *  (1) t is a date and x is a day, or t counts microseconds and x is a day's last;
 *  (2) y is the next day, which may start a longer period. */
static struct expr *before_next_day(struct arena *arena, struct threshold threshold) {
    bool is_last = type_is(threshold.type, KIND_DATE)
                       ? !*threshold.constant.time_of_day
                       : type_is(threshold.type, KIND_TIMESTAMP) &&
                             text_equal(threshold.constant.time_of_day, "23:59:59.999999"); /* (1) */
    if (!is_last || !name_listed(threshold.symbol, "<= >"))
        return NULL;
    return OPERATOR(arena, threshold.symbol[0] == '<' ? "<" : ">=", threshold.time,
                    date_literal(arena, threshold.constant.next_day)); /* (2) */
}

static struct expr *clock_test(struct arena *arena, struct threshold threshold, bool takes_infinity) {
    struct expr *clock = expr_cast(arena, threshold.time, "TIME");
    assert(threshold.constant.time_of_day);
    const char *time = *threshold.constant.time_of_day ? threshold.constant.time_of_day : "00:00:00";
    clock = takes_infinity ? CALL(arena, "try", clock) : clock;
    return OPERATOR(arena, name_listed(threshold.symbol, "<= >") ? "<=" : "<", clock,
                    expr_cast(arena, expr_text(arena, time), "TIME"));
}

struct expr *rewrite_clock_test(struct rewriter *rewriter, const struct expr *comparison) {
    struct threshold threshold = threshold_of(rewriter, comparison);
    return type_is(threshold.type, KIND_TIMESTAMP) ? clock_test(rewriter->arena, threshold, true) : NULL;
}

/* t <= 'D T' holds on the days before D, and on D where t's time of day is at most T. That needs no source when:
 *  (1) t is a plain timestamp;
 *  (2) the index holds that test of the time of day, and t's day. */
static struct expr *by_day_and_clock(struct rewriter *rewriter, struct threshold threshold) {
    struct arena *arena = rewriter->arena;
    if (!type_is(threshold.type, KIND_TIMESTAMP)) /* (1) */
        return NULL;
    struct expr *early = rewrite_held(rewriter, clock_test(arena, threshold, true)), *day;
    if (!early)
        early = rewrite_held(rewriter, clock_test(arena, threshold, false));
    if (!early || !(day = rewrite_value(rewriter, expr_cast(arena, threshold.time, "DATE")))) /* (2) */
        return NULL;
    struct expr *edge = date_literal(arena, threshold.constant.day);
    struct expr *before =
        OPERATOR(arena, "OR", OPERATOR(arena, "<", day, edge), expr_and(arena, OPERATOR(arena, "=", day, edge), early));
    return threshold.symbol[0] == '<' ? before : OPERATOR(arena, "NOT", before);
}

/* BETWEEN brings its three operands to one type, so it is two comparisons when its ends are of one type or constant. */
static struct expr *as_comparisons(struct rewriter *rewriter, const struct expr *between) {
    struct arena *arena = rewriter->arena;
    struct expr *time = between->args.at[0];
    const char *type = rewrite_type(rewriter, time);
    for (size_t i = 1; i <= 2; i++) {
        struct expr *end = between->args.at[i];
        const struct expr *literal = time_literal(end);
        bool converts_alike =
            literal ? !type_is(type, KIND_DATE) || period_started_by(literal->value) >= GRAIN_DAY
                    : type_is(rewrite_type(rewriter, end), KIND_DATE) || text_equal(rewrite_type(rewriter, end), type);
        if (!type_is_time_point(type) || !converts_alike)
            return NULL;
    }
    return expr_and(arena, OPERATOR(arena, ">=", time, between->args.at[1]),
                    OPERATOR(arena, "<=", time, between->args.at[2]));
}

struct expr *rewrite_range(struct rewriter *rewriter, const struct expr *expr) {
    struct rewriter before = *rewriter;
    struct threshold threshold = threshold_of(rewriter, expr);
    struct expr *respelled = expr->kind == EXPR_BETWEEN ? as_comparisons(rewriter, expr) : NULL, *rewritten = NULL;
    if (threshold.time && !(respelled = before_next_day(rewriter->arena, threshold)))
        rewritten = by_day_and_clock(rewriter, threshold);
    if (respelled)
        rewritten = rewrite_value(rewriter, respelled);
    if (!rewritten)
        *rewriter = before; /* the reason is that of what was written */
    return rewritten;
}
