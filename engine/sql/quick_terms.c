/* The quick parser's literals, names, casts and brackets. */
#include "engine/sql/quick.h"

#include "base/grid.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

enum { MOST_DIGITS = 18, WIDEST_DECIMAL = 38 };
#define DIGITS "0123456789"

struct expr *quick_number(struct quick_parser *parser, bool is_negative) {
    struct arena *arena = parser->arena;
    const struct token *token = parser->at;
    if (token->kind != TOKEN_NUMBER || (token[1].kind == TOKEN_WORD && token[1].start == token->start + token->length))
        return quick_give_up(parser);
    const char *digits = token_value(arena, parser->at++), *value = is_negative ? CONCAT(arena, "-", digits) : digits;
    size_t whole = strspn(digits, DIGITS), places = digits[whole] == '.' ? strspn(digits + whole + 1, DIGITS) : 0;
    const char *rest = digits + whole + (places ? places + 1 : 0), *type = "INTEGER";
    if (!whole || whole + places > MOST_DIGITS || (whole > 1 && *digits == '0') ||
        (is_negative && !strtod(digits, NULL)))
        return quick_give_up(parser);
    if (*rest && strchr("eE", *rest) && !strchr(rest, '_') && isnormal(strtod(value, NULL)))
        return expr_number(arena, arena_printf(arena, "%.16e", strtod(value, NULL)), "DOUBLE");
    if (*rest)
        return quick_give_up(parser);
    if (places)
        type = arena_printf(arena, "DECIMAL(%zu,%zu)", whole + places, places);
    else if (cell_integer(digits) > INT32_MAX)
        type = "BIGINT";
    return expr_number(arena, value, type);
}

static const char *read_decimal_type(struct quick_parser *parser) {
    if (!quick_take_symbol(parser, '('))
        return "DECIMAL(18,3)";
    const struct expr *width = quick_number(parser, false), *scale = quick_take_symbol(parser, ',')
                                                                         ? quick_number(parser, false)
                                                                         : expr_number(parser->arena, "0", "INTEGER");
    quick_expect_symbol(parser, ')');
    if (!text_equal(width->type, "INTEGER") || !text_equal(scale->type, "INTEGER") || !cell_integer(width->value) ||
        cell_integer(width->value) > WIDEST_DECIMAL || cell_integer(scale->value) > cell_integer(width->value))
        return quick_give_up(parser)->type;
    return CONCAT(parser->arena, "DECIMAL(", width->value, ",", scale->value, ")");
}

static const char *read_type(struct quick_parser *parser) {
    static const char *const types[][2] = {
        {"date", "DATE"},       {"timestamp", "TIMESTAMP"}, {"double", "DOUBLE"},     {"integer", "INTEGER"},
        {"int", "INTEGER"},     {"bigint", "BIGINT"},       {"smallint", "SMALLINT"}, {"tinyint", "TINYINT"},
        {"hugeint", "HUGEINT"}, {"varchar", "VARCHAR"},     {"text", "VARCHAR"},      {"boolean", "BOOLEAN"},
    };
    if (quick_take(parser, "decimal") || quick_take(parser, "numeric"))
        return read_decimal_type(parser);
    if (quick_sees(parser, 0, "double") && quick_sees(parser, 1, "precision")) {
        parser->at += 2;
        return "DOUBLE";
    }
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (quick_take(parser, types[i][0]))
            return types[i][1];
    return quick_give_up(parser)->type;
}

static struct expr *read_cast(struct quick_parser *parser) {
    quick_expect_symbol(parser, '(');
    struct expr *operand = quick_expr(parser);
    quick_expect(parser, "as");
    struct expr *cast = expr_cast(parser->arena, operand, read_type(parser));
    quick_expect_symbol(parser, ')');
    return cast;
}

static struct expr *read_case(struct quick_parser *parser) {
    struct arena *arena = parser->arena;
    struct expr *subject = quick_sees(parser, 0, "when") ? NULL : quick_expr(parser);
    exprs args = {0};
    if (subject && expr_find_kind(subject, EXPR_QUERY)) /* the planner changes a query in its one place */
        return quick_give_up(parser);
    quick_expect(parser, "when");
    do {
        struct expr *condition = quick_expr(parser);
        PUSH(arena, args, subject ? OPERATOR(arena, "=", subject, condition) : condition);
        quick_expect(parser, "then");
        PUSH(arena, args, quick_expr(parser));
    } while (quick_take(parser, "when"));
    PUSH(arena, args, quick_take(parser, "else") ? quick_expr(parser) : expr_null(arena));
    quick_expect(parser, "end");
    return expr_new(arena, EXPR_CASE, NULL, args);
}

static struct expr *located(const struct quick_parser *parser, const struct token *token, struct expr *expr) {
    expr->offset = parser->reads_a_form ? -1 : token->start - parser->tokens.text;
    return expr;
}

static struct expr *read_literal(struct quick_parser *parser) {
    const struct token *token = parser->at;
    if (token->kind != TOKEN_STRING)
        return located(parser, token, quick_number(parser, false));
    return located(parser, token, expr_text(parser->arena, token_value(parser->arena, parser->at++)));
}

static struct expr *read_interval(struct quick_parser *parser) {
    static const char *const units[][3] = {{"year", "years", "INTEGER"}, {"month", "months", "INTEGER"},
                                           {"week", "weeks", "INTEGER"}, {"day", "days", "INTEGER"},
                                           {"hour", "hours", "BIGINT"},  {"minute", "minutes", "BIGINT"}};
    struct arena *arena = parser->arena;
    struct expr *count = read_literal(parser);
    parser->respellings++;
    for (size_t i = 0; name_listed(count->type, "INTEGER VARCHAR") && i < COUNT_OF(units); i++) {
        if (!quick_take(parser, units[i][0]) && !quick_take(parser, units[i][1]))
            continue;
        const char *function = CONCAT(arena, "to_", units[i][1]);
        mention_function(arena, &parser->mentions, function);
        mention_function(arena, &parser->mentions, "trunc");
        return CALL(arena, function,
                    expr_cast(arena, CALL(arena, "trunc", expr_cast(arena, count, "DOUBLE")), units[i][2]));
    }
    return text_equal(count->type, "VARCHAR") ? expr_cast(arena, count, "INTERVAL") : quick_give_up(parser);
}

struct expr *quick_subquery(struct quick_parser *parser) {
    struct expr *subquery = expr_new(parser->arena, EXPR_QUERY, NULL, (exprs){0});
    quick_expect_symbol(parser, '(');
    if (!quick_sees_query(parser, 0))
        return quick_give_up(parser);
    subquery->query = quick_query(parser);
    quick_expect_symbol(parser, ')');
    return subquery;
}

static struct expr *read_exists(struct quick_parser *parser) {
    struct expr *subquery = quick_subquery(parser);
    if (subquery->query)
        import_read_as(subquery->query, READ_FOR_EXISTENCE);
    return FORM(parser->arena, "(EXISTS $)", subquery);
}

static struct expr *read_name(struct quick_parser *parser) {
    struct expr *name = located(parser, parser->at, expr_new(parser->arena, EXPR_NAME, NULL, (exprs){0}));
    do {
        const char *part = quick_take_name(parser, name->names.len ? KEYWORD_RESERVED : KEYWORD_UNRESERVED);
        if (!part)
            return quick_give_up(parser);
        PUSH(parser->arena, name->names, part);
    } while (quick_take_symbol(parser, '.'));
    parser->mentions.varies |= is_clock_keyword(name->names.at[0]);
    return name;
}

static struct expr *read_bracket(struct quick_parser *parser) {
    if (quick_sees_query(parser, 1))
        return quick_subquery(parser);
    parser->at++;
    struct expr *inner = quick_expr(parser);
    quick_expect_symbol(parser, ')');
    return inner;
}

static struct expr *read_worded(struct quick_parser *parser) {
    struct arena *arena = parser->arena;
    if (quick_take(parser, "null"))
        return expr_null(arena);
    if (quick_sees(parser, 0, "true") || quick_sees(parser, 0, "false"))
        return expr_cast(arena, expr_text(arena, token_is_word(parser->at++, "true") ? "t" : "f"), "BOOLEAN");
    if (quick_take(parser, "case"))
        return read_case(parser);
    if (quick_take(parser, "cast"))
        return read_cast(parser);
    if (quick_take(parser, "interval"))
        return read_interval(parser);
    if (quick_take(parser, "exists"))
        return read_exists(parser);
    if (parser->at[1].kind == TOKEN_STRING && token_is_word(parser->at, "date timestamp")) {
        const char *type = read_type(parser);
        return expr_cast(arena, read_literal(parser), type);
    }
    return token_is_symbol(parser->at + 1, '(') ? quick_call(parser) : read_name(parser);
}

static struct expr *read_primary(struct quick_parser *parser) {
    if (parser->at->kind == TOKEN_WORD || parser->at->kind == TOKEN_QUOTED)
        return read_worded(parser);
    if (token_is_symbol(parser->at, '('))
        return read_bracket(parser);
    if (!parser->holes.len || !quick_take_symbol(parser, '$'))
        return read_literal(parser);
    parser->holes.len--;
    return *parser->holes.at++;
}

struct expr *quick_term(struct quick_parser *parser) {
    size_t depth = parser->depth;
    struct expr *term = read_primary(parser);
    while (token_is_symbol(parser->at, ':') && parser->at->start[1] == ':') {
        parser->at += 2;
        quick_descend(parser);
        term = expr_cast(parser->arena, term, read_type(parser));
    }
    parser->depth = depth;
    return term;
}
