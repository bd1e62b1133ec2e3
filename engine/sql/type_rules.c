#include "engine/sql/type_rules.h"

#include "base/text.h"
#include "engine/sql/types.h"
#include "engine/sql/window.h"

static bool is_signed(const char *type) {
    return type_is_integer(type) && *type != 'U';
}

static bool is_usual_number(const char *type) {
    return is_signed(type) || type_is_decimal(type) || type_is(type, KIND_DOUBLE);
}

static bool is_usual_time(const char *type) {
    return type_is(type, KIND_DATE) || type_is(type, KIND_TIMESTAMP) || type_is(type, KIND_TIMESTAMPTZ);
}

static bool is_usual(const char *type) {
    return is_usual_number(type) || is_usual_time(type) || type_is(type, KIND_VARCHAR) || type_is(type, KIND_BOOLEAN);
}

static bool all_are(const char *const *types, size_t count, bool (*test)(const char *)) {
    while (count && test(types[count - 1]))
        count--;
    return !count;
}

static bool is_boolean(const char *type) {
    return type_is(type, KIND_BOOLEAN);
}

static bool is_integer_literal(const struct expr *expr) {
    return expr->kind == EXPR_LITERAL && text_equal(expr->type, "INTEGER");
}

static bool compares(const struct expr *node, const char *const *types) {
    bool (*const families[])(const char *) = {is_usual_number, is_usual_time};
    for (size_t i = 1; i < node->args.len; i++) {
        bool fits = is_usual(types[0]) && text_equal(types[0], types[i]);
        for (size_t k = 0; k < COUNT_OF(families); k++)
            fits |= families[k](types[0]) && families[k](types[i]);
        if (!fits &&
            !(is_usual_time(types[0]) && node->args.at[i]->kind == EXPR_LITERAL && type_is(types[i], KIND_VARCHAR)))
            return false;
    }
    return true;
}

static const char *of_arithmetic(const struct expr *node, const char *const *types) {
    if (node->args.len != 2 || !all_are(types, 2, is_usual_number))
        return NULL;
    if (text_equal(node->text, "/") || type_is(types[0], KIND_DOUBLE) || type_is(types[1], KIND_DOUBLE))
        return "DOUBLE";
    const char *wider = types[type_integer_bits(types[1]) > type_integer_bits(types[0])];
    /* A literal takes the other's type if it fits. */
    return all_are(types, 2, is_signed) && type_integer_bits(types[0]) >= 32 && type_integer_bits(types[1]) >= 32 &&
                   (node->args.at[0]->kind != EXPR_LITERAL || is_integer_literal(node->args.at[0])) &&
                   (node->args.at[1]->kind != EXPR_LITERAL || is_integer_literal(node->args.at[1]))
               ? wider
               : NULL;
}

static const char *of_operator(const struct expr *node, const char *const *types) {
    if (name_listed(node->text, "AND OR NOT"))
        return all_are(types, node->args.len, is_boolean) ? "BOOLEAN" : NULL;
    if (name_listed(node->text, "= <> < <= > >="))
        return compares(node, types) ? "BOOLEAN" : NULL;
    if (name_listed(node->text, "~~ !~~ ~~* !~~*"))
        return node->args.len == 2 && type_is(types[0], KIND_VARCHAR) && type_is(types[1], KIND_VARCHAR) ? "BOOLEAN"
                                                                                                         : NULL;
    return name_listed(node->text, "+ - * /") ? of_arithmetic(node, types) : NULL;
}

static const char *of_aggregate(struct arena *arena, const char *name, const char *type) {
    if (name_listed(name, "min max"))
        return is_usual(type) ? type : NULL;
    if (text_equal(name, "count"))
        return is_usual(type) ? "BIGINT" : NULL;
    if (!name_listed(name, "sum avg") || !is_usual_number(type))
        return NULL;
    if (text_equal(name, "avg") || type_is(type, KIND_DOUBLE))
        return "DOUBLE";
    return type_is_decimal(type) ? arena_printf(arena, "DECIMAL(38,%d)", type_scale(type)) : "HUGEINT";
}

static const char *of_call(struct arena *arena, const struct expr *call, const char *const *types) {
    size_t count = call->args.len;
    EACH (arg, call->args)
        if ((*arg)->alias)
            return NULL;
    if (call->order || (call->filter && !is_boolean(types[count])))
        return NULL;
    if (text_equal(call->text, count ? "grouping" : "count_star"))
        return "BIGINT";
    if (count == 1 || call->filter || call->distinct)
        return count == 1 ? of_aggregate(arena, call->text, types[0]) : NULL;
    if (count != 2 || call->args.at[0]->kind == EXPR_LITERAL || !is_integer_literal(call->args.at[1]))
        return NULL;
    if (text_equal(call->text, "nullif"))
        return is_usual_number(types[0]) ? types[0] : NULL;
    if (text_equal(call->text, "coalesce"))
        return type_integer_bits(types[0]) >= 32 && is_signed(types[0]) ? types[0] : NULL;
    return text_equal(call->text, "round") && type_is(types[0], KIND_DOUBLE) ? "DOUBLE" : NULL;
}

/* Its first operand is its name. */
static const char *of_window(struct arena *arena, const struct expr *node, const char *const *types) {
    const struct window *window = node->window;
    if (window->distinct || window->ignores_nulls || window->filter || window->argument_order.len ||
        window->exclusion || ((window->start.distance || window->end.distance) && !text_equal(window->unit, "ROWS")) ||
        !all_are(types + 1, node->args.len - 1, is_usual))
        return NULL;
    if (!window->args.len)
        return name_listed(window->name, "row_number rank dense_rank count") ? "BIGINT" : NULL;
    if (window->args.len > 1)
        return NULL;
    return name_listed(window->name, "lag lead first_value last_value") ? types[1]
                                                                        : of_aggregate(arena, window->name, types[1]);
}

const char *type_by_rule(struct arena *arena, const struct expr *node, const char *const *types) {
    switch (node->kind) {
    case EXPR_OPERATOR:
        return of_operator(node, types);
    case EXPR_BETWEEN:
    case EXPR_IN:
        return compares(node, types) ? "BOOLEAN" : NULL;
    case EXPR_IS_NULL:
        return types[0] ? "BOOLEAN" : NULL;
    case EXPR_CAST:
        return is_usual(types[0]) && is_usual(node->type) ? node->type : NULL;
    case EXPR_CALL:
        return of_call(arena, node, types);
    case EXPR_WINDOW:
        return of_window(arena, node, types);
    default:
        return NULL;
    }
}
