/* Values of a row, from an index's keys. */
#include "engine/plan/match.h"

#include "base/text.h"
#include "engine/sql/functions.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include <assert.h>

struct expr *rewrite_fail(struct rewriter *rewriter, enum refusal_code code, const char *format, ...) {
    va_list args;
    va_start(args, format);
    rewriter->reason = (struct refusal){.code = code, .text = arena_vprintf(rewriter->arena, format, args)};
    va_end(args);
    return NULL;
}

const char *rewrite_type(struct rewriter *rewriter, struct expr *expr) {
    return typing_of(rewriter->match->block->bound->typing, rewriter->arena, expr);
}

struct expr *rewrite_field(struct rewriter *rewriter, const struct field *field) {
    bool known = false;
    assert(field);
    EACH (used, rewriter->used)
        known |= *used == field;
    if (!known)
        PUSH(rewriter->arena, rewriter->used, field);
    return expr_column(rewriter->arena, CUBE, field->stored, field->type);
}

static struct expr *held(struct rewriter *rewriter, const struct expr *expr) {
    const struct field *field =
        map_get(&rewriter->match->coverage->model->fields, expr_key(rewriter->arena, expr, NULL));
    return field && bits_have(rewriter->index->holds, field->id) ? rewrite_field(rewriter, field) : NULL;
}

static bool keys_are_one_value(const struct join_key *key) {
    return (type_is_integer(key->outer_type) && type_is_integer(key->own_type)) ||
           (text_equal(key->outer_type, key->own_type) && type_equality_is_identity(key->own_type));
}

static struct expr *as_type(struct arena *arena, struct expr *value, const char *has, const char *wanted) {
    return text_equal(has, wanted) ? value : expr_cast(arena, value, wanted);
}

/* Either side of a join key stands for the other, in the rows that matched, when:
 *  (1) the query makes that join, and equal keys are one value;
 *  (2) for the lookup's side, it is NULL where the row found no match;
 *  (3) for the outer side, the join is inner: an unmatched row has no value on the other. */
static struct expr *from_other_side(struct rewriter *rewriter, const struct expr *column) {
    struct arena *arena = rewriter->arena;
    const struct model *model = rewriter->match->coverage->model;
    for (size_t n = 1; n < model->relations.len; n++) {
        EACH (key, model->relations.at[n].keys) {
            if (!(rewriter->match->absorbed & RELATION(n)) || !keys_are_one_value(key)) /* (1) */
                continue;
            struct expr *other;
            /* (2) */
            if (text_equal(expr_key(arena, key->own, NULL), column->key) && (other = held(rewriter, key->outer)))
                return FORM(arena, "CASE WHEN $ THEN $ END", rewrite_field(rewriter, model->relations.at[n].matched),
                            as_type(arena, other, key->outer_type, key->own_type));
            /* (3) */
            if ((rewriter->match->inner & RELATION(n)) && text_equal(expr_key(arena, key->outer, NULL), column->key) &&
                (other = held(rewriter, key->own)))
                return as_type(arena, other, key->own_type, key->outer_type);
        }
    }
    return NULL;
}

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
    copy->args.at[i] = use.truncates
                           ? with_period_start(rewriter, operand, use.operand, field)
                           : as_type(rewriter->arena, rewrite_field(rewriter, field), field->type, field->subject_type);
    return copy;
}

/* Where clocks go back at midnight, a day may start before the instant that its midnight names. */
static bool starts_a_local_day(struct rewriter *rewriter, const struct expr *edge) {
    const struct block *block = rewriter->match->block;
    const char *text = print_expr(rewriter->arena, edge);
    grid answer;
    return text_equal(block->bound->def->settings.time_zone, "UTC") ||
           (db_query(block->call,
                     arena_printf(rewriter->arena, "SELECT (%s::TIMESTAMPTZ - INTERVAL 1 MICROSECOND)::DATE < %s::DATE",
                                  text, text),
                     &answer) &&
            cell_true(answer.at[0][0]));
}

/* An expression of a point in time is computed from the start of its period when:
 *  (1) it has one value all through some period: it truncates, takes a part, tests for NULL, or compares with an edge;
 *  (2) the index holds that period, or a finer one;
 *  (3) an edge that is an instant does start a local day. */
static struct expr *from_period(struct rewriter *rewriter, const struct expr *expr) {
    struct period_use use = period_use_of(expr);
    const struct expr *edge = NULL;
    if (expr->kind == EXPR_IS_NULL) {
        use.grain = GRAIN_YEAR;
    } else if (expr_is(expr, EXPR_OPERATOR, ">= < <= >")) {
        use.operand = name_listed(expr->text, "<= >"); /* t >= edge, t < edge, and the same backwards */
        edge = expr->args.at[!use.operand];
        use.grain = time_literal(edge) ? period_started_by(time_literal(edge)->value) : GRAIN_NONE;
    }
    if (!use.grain) /* (1) */
        return NULL;
    enum grain truncated;
    const struct expr *subject = period_subject(expr->args.at[use.operand], &truncated);
    const struct field *field = rewrite_period_field(rewriter, subject, MAX(use.grain, truncated));
    if (!field) /* (2) */
        return NULL;
    if (edge && type_is(field->subject_type, KIND_TIMESTAMPTZ) && !starts_a_local_day(rewriter, edge)) /* (3) */
        return NULL;
    return with_period_start(rewriter, expr, use.operand, field);
}

static struct expr *fail_lacking(struct rewriter *rewriter, const struct expr *column) {
    const struct model *model = rewriter->match->coverage->model;
    const char *name = column->relation ? arena_printf(rewriter->arena, "%s.%s",
                                                       model->relations.at[column->relation].alias, column->text)
                                        : column->text;
    const struct field *period = rewrite_period_field(rewriter, column, GRAIN_YEAR);
    rewriter->lacking = RELATION(column->relation);
    if (rewriter->index->def->detail)
        return rewrite_fail(rewriter, REFUSED_DIMENSION,
                            "%s is not among its columns; add it to \"columns\" in indexes.json", name);
    if (period)
        return rewrite_fail(rewriter, REFUSED_DIMENSION,
                            "it holds %s only by the %s; keep to whole %ss, or add a finer dimension", name,
                            grain_unit(period->grain), grain_unit(period->grain));
    EACH (dimension, model->dimensions)
        if (text_equal(dimension->fields.at[0]->key, column->key))
            return rewrite_fail(rewriter, REFUSED_DIMENSION, "%s is not among its dimensions; add it in indexes.json",
                                dimension->name);
    return rewrite_fail(
        rewriter, REFUSED_DIMENSION,
        "%s is not among its dimensions; add it, or a computed column of it, in model.json and indexes.json", name);
}

/* A row's value comes from an index when:
 *  (1) it is not drawn anew for each row, or the index keeps the rows;
 *  (2) the index holds it whole; or the other side of its join key; or its period; or else each of its operands. */
static struct expr *rewrite_node(void *context, struct expr *expr) {
    struct rewriter *rewriter = context;
    if (call_traits(expr) & FUNCTION_VOLATILE && !rewriter->index->def->detail) /* (1) */
        return rewrite_fail(rewriter, REFUSED_FORM, "%s() is drawn anew for each row", expr->text);
    if (!expr_relations(expr))
        return expr_map(rewriter->arena, expr, rewrite_node, rewriter);
    struct expr *rewritten = held(rewriter, expr); /* (2) */
    if (!rewritten)
        rewritten = expr->kind == EXPR_COLUMN ? from_other_side(rewriter, expr) : from_period(rewriter, expr);
    if (rewritten)
        return rewritten;
    return expr->kind == EXPR_COLUMN ? fail_lacking(rewriter, expr)
                                     : expr_map(rewriter->arena, expr, rewrite_node, rewriter);
}

struct expr *rewrite_value(struct rewriter *rewriter, struct expr *expr) {
    return rewrite_node(rewriter, expr);
}
