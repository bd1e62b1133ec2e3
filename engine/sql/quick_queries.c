/* The quick parser's queries, and what they select from. */
#include "engine/sql/quick.h"

#include "base/text.h"

static strings read_names(struct quick_parser *parser) {
    strings names = {0};
    quick_expect_symbol(parser, '(');
    do {
        const char *name = quick_take_name(parser, KEYWORD_UNRESERVED);
        PUSH(parser->arena, names, name ? name : quick_give_up(parser)->text);
    } while (quick_take_symbol(parser, ','));
    quick_expect_symbol(parser, ')');
    return names;
}

/* Without AS, a keyword may begin a clause that we do not know. */
static const char *read_alias(struct quick_parser *parser, enum keyword at_most) {
    if (!quick_take(parser, "as"))
        return quick_take_name(parser, KEYWORD_NONE);
    const char *alias = quick_take_name(parser, at_most);
    return alias ? alias : quick_give_up(parser)->text;
}

static void read_table(struct quick_parser *parser, struct from *from) {
    from->name = quick_take_name(parser, KEYWORD_UNRESERVED);
    if (from->name && quick_take_symbol(parser, '.')) {
        from->schema = from->name;
        from->name = quick_take_name(parser, KEYWORD_RESERVED);
    }
    if (!from->name)
        from->name = quick_give_up(parser)->text;
    for (const struct cte_scope *scope = parser->ctes; scope && !from->schema && !from->cte; scope = scope->outer)
        if (name_equal(scope->cte->name, from->name))
            from->cte = scope->cte;
    from->kind = from->cte ? FROM_CTE : FROM_TABLE;
    PUSH(parser->arena, parser->mentions.tables, (struct table_name){.schema = from->schema, .name = from->name});
}

static struct from *read_leaf(struct quick_parser *parser) {
    struct from *from = NEW(parser->arena, struct from);
    if (token_is_symbol(parser->at, '('))
        *from = (struct from){.kind = FROM_QUERY, .query = quick_subquery(parser)->query};
    else
        read_table(parser, from);
    from->alias = read_alias(parser, KEYWORD_UNRESERVED);
    return from;
}

static struct from *joined(struct quick_parser *parser, struct from join) {
    quick_descend(parser);
    join.kind = FROM_JOIN;
    return arena_copy(parser->arena, &join, sizeof join);
}

static struct from *read_joins(struct quick_parser *parser) {
    static const struct {
        const char *word, *join_words;
        enum join_kind join;
        bool is_outer, has_condition;
    } kinds[] = {{"inner", "JOIN", JOIN_INNER, false, true},
                 {"left", "LEFT JOIN", JOIN_LEFT, true, true},
                 {"right", "RIGHT JOIN", JOIN_RIGHT, true, true},
                 {"full", "FULL JOIN", JOIN_OTHER, true, true},
                 {"cross", "CROSS JOIN", JOIN_INNER, false, false}};
    for (struct from *from = read_leaf(parser);;) {
        size_t i = 0;
        while (i < COUNT_OF(kinds) && !quick_sees(parser, 0, "join") && !quick_take(parser, kinds[i].word))
            i++;
        if (i == COUNT_OF(kinds))
            return from;
        if (kinds[i].is_outer)
            quick_take(parser, "outer");
        quick_expect(parser, "join");
        from = joined(parser, (struct from){.left = from,
                                            .right = read_leaf(parser),
                                            .join = kinds[i].join,
                                            .join_words = kinds[i].join_words});
        if (kinds[i].has_condition && quick_take(parser, "using")) {
            from->using_columns = read_names(parser);
        } else if (kinds[i].has_condition) {
            quick_expect(parser, "on");
            from->on = quick_expr(parser);
        }
    }
}

static struct from *read_from(struct quick_parser *parser) {
    size_t depth = parser->depth;
    struct from *from = read_joins(parser);
    while (quick_take_symbol(parser, ','))
        from = joined(parser, (struct from){.left = from, .right = read_joins(parser), .join_words = "CROSS JOIN"});
    parser->depth = depth;
    return from;
}

static struct expr *read_star(struct quick_parser *parser) {
    struct expr *star = expr_new(parser->arena, EXPR_STAR, NULL, (exprs){0});
    star->star = NEW(parser->arena, struct star);
    if ((star->star->relation = quick_take_name(parser, KEYWORD_UNRESERVED)))
        quick_expect_symbol(parser, '.');
    quick_expect_symbol(parser, '*');
    return star;
}

static struct expr *read_item(struct quick_parser *parser) {
    struct arena *arena = parser->arena;
    const struct token *first = parser->at;
    if (token_is_symbol(first, '*') ||
        (first->kind != TOKEN_END && token_is_symbol(first + 1, '.') && token_is_symbol(first + 2, '*')))
        return read_star(parser);
    size_t respellings = parser->respellings;
    struct expr *item = quick_expr(parser);
    if (parser->has_given_up)
        return item;
    const struct token *last = parser->at - 1;
    struct origin origin = {.text =
                                arena_slice(arena, first->start, (size_t)(last->start + last->length - first->start))};
    item->alias = read_alias(parser, KEYWORD_RESERVED);
    if (!item->alias && respellings == parser->respellings)
        origin.name = quick_column_name(arena, item);
    item->origin = arena_copy(arena, &origin, sizeof origin);
    return item;
}

static struct query *read_select(struct quick_parser *parser) {
    struct query *query = NEW(parser->arena, struct query);
    quick_expect(parser, "select");
    query->distinct = quick_take(parser, "distinct");
    do
        PUSH(parser->arena, query->items, read_item(parser));
    while (quick_take_symbol(parser, ','));
    query->from = quick_take(parser, "from") ? read_from(parser) : NULL;
    query->where = quick_take(parser, "where") ? quick_expr(parser) : NULL;
    if (quick_take(parser, "group")) {
        quick_expect(parser, "by");
        query->group_all = quick_take(parser, "all");
        if (!query->group_all)
            quick_groups(parser, query);
    }
    query->having = quick_take(parser, "having") ? quick_expr(parser) : NULL;
    query->qualify = quick_take(parser, "qualify") ? quick_expr(parser) : NULL;
    return query;
}

static struct expr *read_row_count(struct quick_parser *parser, const char *word) {
    if (!quick_take(parser, word))
        return NULL;
    return parser->at->kind == TOKEN_NUMBER ? quick_term(parser) : quick_give_up(parser);
}

static void read_modifiers(struct quick_parser *parser, struct query *query) {
    if (quick_take(parser, "order")) {
        quick_expect(parser, "by");
        query->order = quick_orderings(parser);
    }
    EACH (ordering, query->order)
        query->order_all |= !ordering->expr;
    if (query->order_all && query->order.len > 1)
        quick_give_up(parser);
    query->limit = read_row_count(parser, "limit");
    query->offset = read_row_count(parser, "offset");
}

static void read_cte(struct quick_parser *parser, const struct cte_scope *outer) {
    struct cte *cte = NEW(parser->arena, struct cte);
    cte->name = quick_sees(parser, 0, "recursive") ? NULL : quick_take_name(parser, KEYWORD_UNRESERVED);
    for (const struct cte_scope *scope = parser->ctes; scope != outer; scope = scope->outer)
        if (name_equal(scope->cte->name, cte->name))
            cte->name = NULL;
    if (!cte->name)
        cte->name = quick_give_up(parser)->text;
    if (token_is_symbol(parser->at, '('))
        cte->column_names = read_names(parser);
    quick_expect(parser, "as");
    cte->materialization = "";
    cte->query = quick_subquery(parser)->query;
    cte->number = parser->cte_count++;
    struct cte_scope scope = {.cte = cte, .outer = parser->ctes};
    parser->ctes = arena_copy(parser->arena, &scope, sizeof scope);
}

struct query *quick_query(struct quick_parser *parser) {
    const struct cte_scope *outer = parser->ctes;
    size_t depth = parser->depth;
    quick_descend(parser);
    for (bool has_more = quick_take(parser, "with"); has_more; has_more = quick_take_symbol(parser, ','))
        read_cte(parser, outer);
    struct query *query = read_select(parser);
    while (quick_take(parser, "union")) {
        bool keeps_repeats = quick_take(parser, "all");
        struct query both = {.set_operation = keeps_repeats ? "UNION ALL" : "UNION", .left = query};
        quick_descend(parser);
        both.right = read_select(parser);
        if (!keeps_repeats) {
            import_read_as(both.left, READ_AS_SET);
            import_read_as(both.right, READ_AS_SET);
        }
        query = arena_copy(parser->arena, &both, sizeof both);
    }
    read_modifiers(parser, query);
    parser->ctes = outer;
    parser->depth = depth;
    return query;
}
