/* Values of a row, from an index's keys. */
#include "engine/plan/match.h"

#include "base/text.h"
#include "engine/sql/functions.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

struct expr *lift_fail(struct lifter *lifter, const char *format, ...) {
    va_list args;
    va_start(args, format);
    lifter->reason = arena_vprintf(lifter->arena, format, args);
    va_end(args);
    return NULL;
}

const char *lift_type(struct lifter *lifter, struct expr *expr) {
    return typing_of(lifter->view->block->edition->typing, lifter->arena, expr);
}

struct expr *lift_field(struct lifter *lifter, const struct field *field) {
    bool known = false;
    EACH (used, lifter->used)
        known |= *used == field;
    if (!known)
        PUSH(lifter->arena, lifter->used, field);
    return expr_column(lifter->arena, CUBE, field->stored, field->type);
}

static struct expr *held(struct lifter *lifter, const struct expr *expr) {
    const struct field *field = map_get(&lifter->view->store->model->fields, expr_key(lifter->arena, expr, NULL));
    return field && bits_have(lifter->index->holds, field->id) ? lift_field(lifter, field) : NULL;
}

static bool keys_are_one_value(const struct join_key *key) {
    return (type_is_integer(key->outer_type) && type_is_integer(key->own_type)) ||
           (text_equal(key->outer_type, key->own_type) && type_equality_is_identity(key->own_type));
}

static struct expr *as_type(struct arena *arena, struct expr *value, const char *has, const char *wanted) {
    return text_equal(has, wanted) ? value : expr_cast(arena, value, wanted);
}

/* Either side of a join key stands for the other, in the rows that matched. */
static struct expr *from_other_side(struct lifter *lifter, const struct expr *column) {
    struct arena *arena = lifter->arena;
    const struct model *model = lifter->view->store->model;
    for (size_t n = 1; n < model->relations.len; n++) {
        EACH (key, model->relations.at[n].keys) {
            if (!(lifter->view->absorbed & RELATION(n)) || !keys_are_one_value(key))
                continue;
            struct expr *other;
            if (text_equal(expr_key(arena, key->own, NULL), column->key) && (other = held(lifter, key->outer)))
                return FORM(arena, "CASE WHEN $ THEN $ END", lift_field(lifter, model->relations.at[n].matched),
                            as_type(arena, other, key->outer_type, key->own_type));
            if ((lifter->view->inner & RELATION(n)) && text_equal(expr_key(arena, key->outer, NULL), column->key) &&
                (other = held(lifter, key->own)))
                return as_type(arena, other, key->own_type, key->outer_type);
        }
    }
    return NULL;
}

const struct field *lift_period_field(const struct lifter *lifter, const struct expr *subject, enum grain at_most) {
    const struct field *finest = NULL;
    EACH (key, lifter->index->keys)
        if ((*key)->grain && (*key)->grain <= at_most && (!finest || (*key)->grain < finest->grain) &&
            text_equal(expr_key(lifter->arena, (*key)->subject, NULL), expr_key(lifter->arena, subject, NULL)))
            finest = *key;
    return finest;
}

/* Puts a period's start in place of the point in time that operand i is, or truncates. */
static struct expr *with_period_start(struct lifter *lifter, const struct expr *expr, size_t i,
                                      const struct field *field) {
    struct expr *copy = expr_copy(lifter->arena, expr), *operand = expr->args.at[i];
    struct period_use use = period_use_of(operand);
    copy->args.at[i] = use.truncates
                           ? with_period_start(lifter, operand, use.operand, field)
                           : as_type(lifter->arena, lift_field(lifter, field), field->type, field->subject_type);
    return copy;
}

/* Where clocks go back at midnight, a day may start before the instant that its midnight names. */
static bool starts_a_local_day(struct lifter *lifter, const struct expr *bound) {
    const struct block *block = lifter->view->block;
    const char *text = print_expr(lifter->arena, bound);
    grid answer;
    return text_equal(block->edition->def->settings.time_zone, "UTC") ||
           (db_query(block->call,
                     arena_printf(lifter->arena, "SELECT (%s::TIMESTAMPTZ - INTERVAL 1 MICROSECOND)::DATE < %s::DATE",
                                  text, text),
                     &answer) &&
            cell_true(answer.at[0][0]));
}

/* What has one value all through a period is computed from the period's start. */
static struct expr *from_period(struct lifter *lifter, const struct expr *expr) {
    struct period_use use = period_use_of(expr);
    const struct expr *bound = NULL;
    if (expr->kind == EXPR_IS_NULL) {
        use.grain = GRAIN_YEAR;
    } else if (expr_is(expr, EXPR_OPERATOR, ">= < <= >")) {
        use.operand = name_listed(expr->text, "<= >"); /* t >= edge, t < edge, and the same backwards */
        bound = expr->args.at[!use.operand];
        use.grain = time_literal(bound) ? period_started_by(time_literal(bound)->value) : GRAIN_NONE;
    }
    if (!use.grain)
        return NULL;
    enum grain truncated;
    const struct expr *subject = period_subject(expr->args.at[use.operand], &truncated);
    const struct field *field = lift_period_field(lifter, subject, MAX(use.grain, truncated));
    if (!field || (bound && text_equal(field->subject_type, TYPE_TIMESTAMPTZ) && !starts_a_local_day(lifter, bound)))
        return NULL;
    return with_period_start(lifter, expr, use.operand, field);
}

static struct expr *fail_lacking(struct lifter *lifter, const struct expr *column) {
    const struct model *model = lifter->view->store->model;
    const char *name = column->relation ? arena_printf(lifter->arena, "%s.%s",
                                                       model->relations.at[column->relation].alias, column->text)
                                        : column->text;
    const struct field *period = lift_period_field(lifter, column, GRAIN_YEAR);
    lifter->lacking = RELATION(column->relation);
    if (lifter->index->def->detail)
        return lift_fail(lifter, "%s is not among its columns; add it to \"columns\" in indexes.json", name);
    if (period)
        return lift_fail(lifter, "it holds %s only by the %s; keep to whole %ss, or add a finer dimension", name,
                         grain_unit(period->grain), grain_unit(period->grain));
    EACH (dimension, model->dimensions)
        if (text_equal(dimension->fields.at[0]->key, column->key))
            return lift_fail(lifter, "%s is not among its dimensions; add it in indexes.json", dimension->name);
    return lift_fail(
        lifter, "%s is not among its dimensions; add it, or a computed column of it, in model.json and indexes.json",
        name);
}

static struct expr *lift_node(void *context, struct expr *expr) {
    struct lifter *lifter = context;
    if (call_traits(expr) & FUNCTION_VOLATILE && !lifter->index->def->detail)
        return lift_fail(lifter, "%s() is drawn anew for each row", expr->text);
    if (!expr_relations(expr))
        return expr_map(lifter->arena, expr, lift_node, lifter);
    struct expr *lifted = held(lifter, expr);
    if (!lifted)
        lifted = expr->kind == EXPR_COLUMN ? from_other_side(lifter, expr) : from_period(lifter, expr);
    if (lifted)
        return lifted;
    return expr->kind == EXPR_COLUMN ? fail_lacking(lifter, expr) : expr_map(lifter->arena, expr, lift_node, lifter);
}

struct expr *lift_value(struct lifter *lifter, struct expr *expr) {
    return lift_node(lifter, expr);
}
