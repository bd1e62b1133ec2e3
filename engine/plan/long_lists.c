#include "engine/plan/long_lists.h"

#include "base/text.h"
#include "engine/plan/block.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include <string.h>

enum { FEWEST_ITEMS = 3000, MOST_DIGITS = 18 };
#define SEPARATOR "\x1F"

/* Gives the token after it; NULL unless it is a whole number or a text, as the list's are. */
static const struct token *read_item(struct arena *arena, const struct token *at, bool has_numbers, struct buf *items) {
    if (!has_numbers) {
        if (at->kind != TOKEN_STRING || memchr(at->start, *SEPARATOR, at->length))
            return NULL;
        buf_add(items, token_value(arena, at));
        return at + 1;
    }
    if (token_is_symbol(at, '-'))
        buf_byte(items, *at++->start);
    if (at->kind != TOKEN_NUMBER || at->length > MOST_DIGITS || strspn(at->start, "0123456789") != at->length)
        return NULL;
    buf_append(items, at->start, at->length);
    return at + 1;
}

/* Gives its closing bracket, or NULL. */
static const struct token *read_list(struct arena *arena, const struct token *opener, struct long_list *list) {
    struct buf items = {.arena = arena};
    const struct token *at = opener;
    size_t count = 0;
    list->has_numbers = opener[1].kind != TOKEN_STRING;
    do {
        buf_add(&items, count++ ? SEPARATOR : "");
        at = read_item(arena, at + 1, list->has_numbers, &items);
    } while (at && token_is_symbol(at, ','));
    list->items = buf_text(&items);
    return at && token_is_symbol(at, ')') && count >= FEWEST_ITEMS ? at : NULL;
}

/* What follows keeps its line. */
static void overwrite(char *start, const char *end, const char *literal) {
    size_t owed = 0, length = strlen(literal);
    for (char *at = start; at < end; at++) {
        owed += *at == '\n';
        *at = (char)(at < start + length ? literal[at - start] : ' ');
        if (owed && at >= start + length) {
            *at = '\n';
            owed--;
        }
    }
}

long_lists long_lists_cut(struct arena *arena, const struct tokens *tokens, struct tokens *marked) {
    long_lists lists = {0};
    char *text = tokens->list.len > FEWEST_ITEMS ? arena_text(arena, tokens->text) : NULL;
    for (const struct token *at = tokens->list.at, *closer; text && at->kind != TOKEN_END; at++) {
        struct long_list list;
        if (!token_is_word(at, "in") || !token_is_symbol(at + 1, '(') || !(closer = read_list(arena, at + 1, &list)))
            continue;
        list.mark = arena_printf(arena, "864197532%09zu", lists.len);
        const char *literal = list.has_numbers ? list.mark : CONCAT(arena, "'", list.mark, "'");
        char *inside = text + (at[1].start + 1 - tokens->text), *end = text + (closer->start - tokens->text);
        if (strstr(tokens->text, list.mark))
            continue;
        overwrite(inside, end, literal);
        PUSH(arena, lists, list);
        at = closer;
    }
    if (lists.len)
        *marked = tokenize(arena, text);
    return lists;
}

struct restorer {
    struct db_call call;
    const struct bound_project *bound;
    long_lists lists;
    const struct query *query;
};

/* The type in which DuckDB would compare the items with the subject; NULL where that is not plain. */
static const char *type_of_items(const struct restorer *restorer, struct expr *subject, const struct long_list *list) {
    struct block block = {.call = restorer->call, .bound = restorer->bound};
    scope visible = {0};
    if (!block_add_leaves(&block, restorer->query, &visible) ||
        !(subject = block_resolve_condition(&block, visible, subject)) || !expr_find_kind(subject, EXPR_COLUMN) ||
        expr_find_kind(subject, EXPR_FORM))
        return NULL;
    const char *type = typing_of(restorer->bound->typing, restorer->call.arena, subject);
    if (list->has_numbers)
        return type_is_exact_number(type) || type_is(type, KIND_DOUBLE) ? "BIGINT" : NULL;
    return type_equality_is_identity(type) ? type : NULL;
}

static struct expr *restore(void *context, struct expr *expr) {
    const struct restorer *restorer = context;
    struct arena *arena = restorer->call.arena;
    if (expr_is(expr, EXPR_OPERATOR, "AND OR NOT"))
        return expr_map(arena, expr, restore, context);
    EACH (list, restorer->lists) {
        const char *type =
            expr->kind == EXPR_IN && expr->args.len == 2 && text_equal(expr->args.at[1]->value, list->mark)
                ? type_of_items(restorer, expr->args.at[0], list)
                : NULL;
        if (!type)
            continue;
        struct expr *items = CALL(arena, "string_split", expr_text(arena, list->items), expr_text(arena, SEPARATOR)),
                    *subquery = expr_new(arena, EXPR_QUERY, NULL, (exprs){0});
        struct query query = {.reading = READ_AS_SET,
                              .items = EXPRS(arena, expr_cast(arena, CALL(arena, "unnest", items), type))};
        query.items.at[0]->alias = "item"; /* or an error would quote the whole list */
        subquery->query = arena_copy(arena, &query, sizeof query);
        return FORM(arena, "($ = ANY $)", expr->args.at[0], subquery);
    }
    return expr;
}

bool long_lists_restore(struct db_call call, const struct bound_project *bound, long_lists lists,
                        struct query *statement) {
    queries all = query_all(call.arena, statement);
    EACH (query, all)
        if ((*query)->where)
            (*query)->where = restore(&(struct restorer){.call = call, .bound = bound, .lists = lists, .query = *query},
                                      (*query)->where);
    const char *sql = print_query(call.arena, statement);
    EACH (list, lists)
        if (strstr(sql, list->mark))
            return false;
    return true;
}
