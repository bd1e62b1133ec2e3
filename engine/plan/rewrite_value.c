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
    return expr_find_kind(expr, EXPR_OUTER) ? NULL
                                            : typing_of(rewriter->match->block->bound->typing, rewriter->arena, expr);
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

struct expr *rewrite_held(struct rewriter *rewriter, const struct expr *expr) {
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
            if (text_equal(expr_key(arena, key->own, NULL), column->key) &&
                (other = rewrite_held(rewriter, key->outer)))
                return FORM(arena, "CASE WHEN $ THEN $ END", rewrite_field(rewriter, model->relations.at[n].matched),
                            as_type(arena, other, key->outer_type, key->own_type));
            /* (3) */
            if ((rewriter->match->inner & RELATION(n)) && text_equal(expr_key(arena, key->outer, NULL), column->key) &&
                (other = rewrite_held(rewriter, key->own)))
                return as_type(arena, other, key->own_type, key->outer_type);
        }
    }
    return NULL;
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
 *  (2) the index holds it whole; or the other side of its join key; or its period; or each of its operands;
 *      or else it is a range of time that has another spelling, whose parts the index holds. */
static struct expr *rewrite_node(void *context, struct expr *expr) {
    struct rewriter *rewriter = context;
    if (expr->kind == EXPR_LITERAL)
        return expr;
    if (call_traits(expr) & FUNCTION_VOLATILE && !rewriter->index->def->detail) /* (1) */
        return rewrite_fail(rewriter, REFUSED_FORM, "%s() is drawn anew for each row", expr->text);
    if (!expr_relations(expr))
        return expr_map(rewriter->arena, expr, rewrite_node, rewriter);
    struct expr *rewritten = rewrite_held(rewriter, expr); /* (2) */
    if (!rewritten)
        rewritten = expr->kind == EXPR_COLUMN ? from_other_side(rewriter, expr) : rewrite_from_period(rewriter, expr);
    if (rewritten)
        return rewritten;
    if (expr->kind == EXPR_COLUMN)
        return fail_lacking(rewriter, expr);
    rewritten = expr_map(rewriter->arena, expr, rewrite_node, rewriter);
    return rewritten ? rewritten : rewrite_range(rewriter, expr);
}

struct expr *rewrite_value(struct rewriter *rewriter, struct expr *expr) {
    return rewrite_node(rewriter, expr);
}
