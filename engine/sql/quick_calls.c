/* The quick parser's calls and windows. */
#include "engine/sql/quick.h"

#include "base/text.h"
#include "engine/sql/window.h"

/* Functions that DuckDB's parser turns into something else, or whose arguments it names. */
static const char respelled[] = "if date construct_array list unpack try struct_pack struct_insert struct_update "
                                "union_value position rollup cube operator rank_dense first last";

static struct frame_bound read_frame_bound(struct quick_parser *parser) {
    struct frame_bound bound = {.edge = EDGE_CURRENT};
    if (quick_take(parser, "current")) {
        quick_expect(parser, "row");
        return bound;
    }
    bound.distance = quick_take(parser, "unbounded") ? NULL : quick_number(parser, false);
    if (quick_take(parser, "preceding")) {
        bound.edge = bound.distance ? EDGE_PRECEDING : EDGE_FIRST;
    } else {
        quick_expect(parser, "following");
        bound.edge = bound.distance ? EDGE_FOLLOWING : EDGE_LAST;
    }
    return bound;
}

static void read_frame(struct quick_parser *parser, struct window *window) {
    if (quick_take(parser, "rows"))
        window->unit = "ROWS";
    else if (!quick_take(parser, "range"))
        return;
    bool has_end = quick_take(parser, "between");
    window->start = read_frame_bound(parser);
    if (has_end) {
        quick_expect(parser, "and");
        window->end = read_frame_bound(parser);
    }
    if (window->start.edge > window->end.edge || window->start.edge == EDGE_LAST || window->end.edge == EDGE_FIRST)
        quick_give_up(parser);
}

/* DuckDB's parser has rules of its own for the functions that are no aggregates. */
static bool fits_a_window(const struct expr *call) {
    if (function_traits(call->text) & FUNCTION_AGGREGATE && !name_listed(call->text, WINDOW_FUNCTIONS))
        return true;
    size_t most = name_listed(call->text, "lag lead") ? 3 : name_listed(call->text, "first_value last_value ntile");
    return name_listed(call->text, WINDOW_FUNCTIONS) && !call->distinct && !call->filter && call->args.len <= most &&
           !call->args.len == !most;
}

static struct expr *read_window(struct quick_parser *parser, const struct expr *call) {
    struct window window = {.name = call->text,
                            .distinct = call->distinct,
                            .args = call->args,
                            .filter = call->filter,
                            .unit = "RANGE",
                            .end.edge = EDGE_CURRENT};
    quick_expect_symbol(parser, '(');
    if (quick_take(parser, "partition")) {
        quick_expect(parser, "by");
        window.partitions = quick_exprs(parser);
    }
    if (quick_take(parser, "order")) {
        quick_expect(parser, "by");
        window.order = quick_orderings(parser);
    }
    read_frame(parser, &window);
    quick_expect_symbol(parser, ')');
    EACH (ordering, window.order)
        if (!ordering->expr)
            return quick_give_up(parser);
    struct expr *made = window_make(parser->arena, window);
    EACH (operand, made->args)
        if (expr_find_kind(*operand, EXPR_WINDOW))
            return quick_give_up(parser);
    return fits_a_window(call) ? made : quick_give_up(parser);
}

static struct expr *read_extract(struct quick_parser *parser) {
    const char *unit = parser->words[parser->at - parser->tokens.list.at];
    if (!name_listed(unit, "year quarter month week day hour minute second"))
        return quick_give_up(parser);
    parser->at++;
    quick_expect(parser, "from");
    struct expr *call = CALL(parser->arena, "date_part", expr_text(parser->arena, unit), quick_expr(parser));
    quick_expect_symbol(parser, ')');
    mention_function(parser->arena, &parser->mentions, call->text);
    parser->respellings++;
    return call;
}

/* These are syntax, and take only their operands. */
static struct expr *read_special(struct quick_parser *parser, const char *name) {
    exprs args = quick_exprs(parser);
    quick_expect_symbol(parser, ')');
    if (name_listed(name, "nullif ifnull") && args.len != 2)
        return quick_give_up(parser);
    if (text_equal(name, "nullif"))
        mention_function(parser->arena, &parser->mentions, name);
    else
        parser->respellings++;
    return expr_new(parser->arena, EXPR_CALL, text_equal(name, "ifnull") ? "coalesce" : name, args);
}

struct expr *quick_call(struct quick_parser *parser) {
    const char *name = parser->words[parser->at - parser->tokens.list.at];
    parser->at += 2;
    if (text_equal(name, "extract"))
        return read_extract(parser);
    if (name_listed(name, "coalesce ifnull nullif grouping"))
        return read_special(parser, name);
    if (!*name || keyword_of(name) == KEYWORD_RESERVED || name_listed(name, respelled))
        return quick_give_up(parser);
    struct expr *call = expr_new(parser->arena, EXPR_CALL, name, (exprs){0});
    bool counts = text_equal(name, "count");
    if (!(counts && quick_take_symbol(parser, '*')) && !token_is_symbol(parser->at, ')')) {
        call->distinct = quick_take(parser, "distinct");
        call->args = quick_exprs(parser);
    }
    quick_expect_symbol(parser, ')');
    if (quick_take(parser, "filter")) {
        quick_expect_symbol(parser, '(');
        quick_expect(parser, "where");
        call->filter = quick_expr(parser);
        quick_expect_symbol(parser, ')');
    }
    bool is_window = quick_take(parser, "over");
    if (counts && !call->args.len && !is_window)
        call->text = "count_star";
    mention_function(parser->arena, &parser->mentions, call->text);
    return is_window ? read_window(parser, call) : call;
}
