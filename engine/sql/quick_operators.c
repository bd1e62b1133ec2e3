/* The quick parser's operators: a function for each level of precedence, the tightest first. */
#include "engine/sql/quick.h"

#include "base/text.h"

#include <string.h>

/* The longest run of such signs is one operator, though a + or - at the end of a plain one begins the next. */
static size_t operator_length(const struct token *first) {
    size_t length = 0;
    bool is_plain = true;
    while (first[length].kind == TOKEN_SYMBOL && first[length].start == first->start + length &&
           strchr("+-*/<>=~!@#%^&|?", *first[length].start))
        is_plain &= !strchr("~!@#%^&|?", *first[length++].start);
    while (is_plain && length > 1 && strchr("+-", first->start[length - 1]))
        length--;
    return length;
}

/* One of those listed, or NULL. */
static const char *take_operator(struct quick_parser *parser, const char *listed) {
    char symbol[3] = "";
    size_t length = operator_length(parser->at);
    if (!length || length >= sizeof symbol)
        return NULL;
    memcpy(symbol, parser->at->start, length);
    if (!name_listed(symbol, listed))
        return NULL;
    parser->at += length;
    return arena_text(parser->arena, symbol);
}

static struct expr *read_signed(struct quick_parser *parser) {
    const struct token *sign = parser->at;
    if (!take_operator(parser, "-"))
        return quick_term(parser);
    if (parser->at->kind == TOKEN_NUMBER && !token_is_symbol(parser->at + 1, ':')) {
        struct expr *number = quick_number(parser, true);
        number->offset = parser->reads_a_form ? -1 : sign->start - parser->tokens.text;
        return number;
    }
    struct expr *operand = quick_term(parser);
    return operand->kind == EXPR_LITERAL ? quick_give_up(parser) : OPERATOR(parser->arena, "-", operand);
}

static struct expr *read_chain(struct quick_parser *parser, const char *symbols,
                               struct expr *(*read_operand)(struct quick_parser *)) {
    size_t depth = parser->depth;
    struct expr *left = read_operand(parser);
    for (const char *symbol; (symbol = take_operator(parser, symbols));) {
        quick_descend(parser);
        struct expr *right = read_operand(parser);
        left = OPERATOR(parser->arena, symbol, left, right);
    }
    parser->depth = depth;
    return left;
}

static struct expr *read_product(struct quick_parser *parser) {
    return read_chain(parser, "* / // %", read_signed);
}

static struct expr *read_sum(struct quick_parser *parser) {
    return read_chain(parser, "+ -", read_product);
}

static struct expr *read_concatenation(struct quick_parser *parser) {
    return read_chain(parser, "||", read_sum);
}

static struct expr *read_in(struct quick_parser *parser, struct expr *value) {
    struct arena *arena = parser->arena;
    if (quick_sees_query(parser, 1)) {
        struct expr *subquery = quick_subquery(parser);
        if (subquery->query)
            import_read_as(subquery->query, READ_AS_SET);
        return FORM(arena, "($ = ANY $)", value, subquery);
    }
    exprs args = EXPRS(arena, value);
    quick_expect_symbol(parser, '(');
    do
        PUSH(arena, args, quick_expr(parser));
    while (quick_take_symbol(parser, ','));
    quick_expect_symbol(parser, ')');
    return args.at[1]->query ? quick_give_up(parser) : expr_new(arena, EXPR_IN, NULL, args);
}

static struct expr *read_between(struct quick_parser *parser, struct expr *value) {
    struct expr *low = read_concatenation(parser);
    quick_expect(parser, "and");
    struct expr *high = read_concatenation(parser);
    return expr_new(parser->arena, EXPR_BETWEEN, NULL, EXPRS(parser->arena, value, low, high));
}

static struct expr *read_membership(struct quick_parser *parser) {
    struct expr *value = read_concatenation(parser), *test;
    bool is_negated = quick_take(parser, "not"), ignores_case = quick_take(parser, "ilike");
    if (ignores_case || quick_take(parser, "like"))
        return OPERATOR(parser->arena, CONCAT(parser->arena, is_negated ? "!" : "", "~~", ignores_case ? "*" : ""),
                        value, read_concatenation(parser));
    if (quick_take(parser, "in"))
        test = read_in(parser, value);
    else if (quick_take(parser, "between"))
        test = read_between(parser, value);
    else
        return is_negated ? quick_give_up(parser) : value;
    return is_negated ? OPERATOR(parser->arena, "NOT", test) : test;
}

static struct expr *read_comparison(struct quick_parser *parser) {
    struct expr *left = read_membership(parser);
    const char *symbol = take_operator(parser, "= <> != < <= > >=");
    if (!symbol)
        return left;
    return OPERATOR(parser->arena, text_equal(symbol, "!=") ? "<>" : symbol, left, read_membership(parser));
}

static struct expr *read_is(struct quick_parser *parser) {
    struct arena *arena = parser->arena;
    struct expr *value = read_comparison(parser);
    if (!quick_take(parser, "is"))
        return value;
    bool is_negated = quick_take(parser, "not");
    if (quick_take(parser, "null")) {
        struct expr *test = expr_new(arena, EXPR_IS_NULL, NULL, EXPRS(arena, value));
        return is_negated ? OPERATOR(arena, "NOT", test) : test;
    }
    quick_expect(parser, "distinct");
    quick_expect(parser, "from");
    return OPERATOR(arena, is_negated ? "IS NOT DISTINCT FROM" : "IS DISTINCT FROM", value, read_comparison(parser));
}

/* DuckDB turns the comparison around. */
static struct expr *read_negation(struct quick_parser *parser) {
    static const char *const opposites[] = {"=", "<>", "<", ">=", ">", "<="};
    if (!quick_take(parser, "not"))
        return read_is(parser);
    struct expr *operand = read_is(parser);
    for (size_t i = 0; i < COUNT_OF(opposites); i++)
        if (expr_is(operand, EXPR_OPERATOR, opposites[i]))
            return expr_new(parser->arena, EXPR_OPERATOR, opposites[i ^ 1], operand->args);
    return OPERATOR(parser->arena, "NOT", operand);
}

static struct expr *read_connected(struct quick_parser *parser, const char *word, const char *symbol,
                                   struct expr *(*read_operand)(struct quick_parser *)) {
    struct expr *operand = read_operand(parser);
    exprs all = {0};
    if (!quick_sees(parser, 0, word))
        return operand;
    for (; operand; operand = quick_take(parser, word) ? read_operand(parser) : NULL) {
        if (!expr_is(operand, EXPR_OPERATOR, symbol))
            PUSH(parser->arena, all, operand);
        else
            EACH (inner, operand->args)
                PUSH(parser->arena, all, *inner);
    }
    return expr_new(parser->arena, EXPR_OPERATOR, symbol, all);
}

static struct expr *read_conjunction(struct quick_parser *parser) {
    return read_connected(parser, "and", "AND", read_negation);
}

struct expr *quick_expr(struct quick_parser *parser) {
    quick_descend(parser);
    struct expr *expr = read_connected(parser, "or", "OR", read_conjunction);
    parser->depth--;
    return expr;
}

exprs quick_exprs(struct quick_parser *parser) {
    exprs list = {0};
    do
        PUSH(parser->arena, list, quick_expr(parser));
    while (quick_take_symbol(parser, ','));
    return list;
}

orderings quick_orderings(struct quick_parser *parser) {
    orderings list = {0};
    do {
        struct ordering ordering = {.expr = quick_take(parser, "all") ? NULL : quick_expr(parser)};
        ordering.descending = !quick_take(parser, "asc") && quick_take(parser, "desc");
        if (quick_take(parser, "nulls") && !quick_take(parser, "last")) {
            quick_expect(parser, "first");
            ordering.nulls_first = true;
        }
        PUSH(parser->arena, list, ordering);
    } while (quick_take_symbol(parser, ','));
    return list;
}
