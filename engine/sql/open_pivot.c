#include "engine/sql/open_pivot.h"

#include "base/text.h"
#include "engine/duck/quote.h"

#define AFTER_THE_COLUMNS "using group order limit offset union except intersect"

static int nesting_of(const struct token *token) {
    return (token_is_symbol(token, '(') || token_is_symbol(token, '[') || token_is_symbol(token, '{')) -
           (token_is_symbol(token, ')') || token_is_symbol(token, ']') || token_is_symbol(token, '}'));
}

/* The next token outside brackets that is a comma or one of these words, or that ends the level. */
static const struct token *next_of(const struct token *token, const char *words) {
    for (int depth = 0; token->kind != TOKEN_END; token++) {
        if (!depth && (token_is_word(token, words) || token_is_symbol(token, ',') || token_is_symbol(token, ';')))
            break;
        if ((depth += nesting_of(token)) < 0)
            break;
    }
    return token;
}

static const char *text_between(struct arena *arena, const struct token *first, const struct token *end) {
    return first < end ? arena_slice(arena, first->start, (size_t)(end[-1].start + end[-1].length - first->start)) : "";
}

/* A PIVOT within brackets may read CTEs that its values' query would not have. */
static const struct token *only_pivot(const struct tokens *tokens, const char **ctes, struct arena *arena) {
    const struct token *found = NULL;
    bool has_ctes = false;
    int depth = 0, own_depth = 0;
    EACH (token, tokens->list) {
        depth += nesting_of(token);
        has_ctes |= !found && token_is_word(token, "with");
        if (!token_is_word(token, "pivot pivot_wider"))
            continue;
        if (found)
            return NULL;
        found = token;
        own_depth = depth;
    }
    bool begins = found && (found == tokens->list.at || token_is_symbol(found - 1, own_depth ? '(' : ')'));
    if (!begins || (own_depth && has_ctes) ||
        (found != tokens->list.at && !own_depth && !token_is_word(tokens->list.at, "with")))
        return NULL;
    *ctes = own_depth ? "" : text_between(arena, tokens->list.at, found);
    return found;
}

open_columns open_pivot_columns(struct arena *arena, const struct tokens *tokens) {
    const char *ctes = "";
    const struct token *pivot = only_pivot(tokens, &ctes, arena), *on = pivot ? next_of(pivot + 1, "on join") : NULL;
    open_columns list = {0};
    if (!on || !token_is_word(on, "on"))
        return list;
    for (const struct token *end = on; end == on || token_is_symbol(end, ',');) {
        const struct token *first = end + 1;
        end = next_of(first, "in " AFTER_THE_COLUMNS);
        const char *column = text_between(arena, first, end);
        if (token_is_word(end, "in")) {
            end = next_of(end, AFTER_THE_COLUMNS);
            continue;
        }
        if (first == end)
            return (open_columns){0};
        PUSH(arena, list,
             (struct open_column){
                 .values_sql = arena_printf(
                     arena, "%s\nSELECT DISTINCT CAST((%s) AS VARCHAR) FROM %s WHERE (%s) IS NOT NULL ORDER BY 1", ctes,
                     column, text_between(arena, pivot + 1, on), column),
                 .end = (size_t)(end[-1].start + end[-1].length - tokens->text)});
    }
    return list;
}

const char *open_pivot_closed(struct arena *arena, const struct tokens *tokens, open_columns list) {
    struct buf sql = {.arena = arena};
    size_t copied = 0;
    EACH (column, list) {
        buf_append(&sql, tokens->text + copied, column->end - copied);
        EACH (value, column->values)
            buf_printf(&sql, "%s%s", value == column->values.at ? " IN (" : ", ", sql_text(arena, *value));
        buf_add(&sql, ")");
        copied = column->end;
    }
    buf_add(&sql, tokens->text + copied);
    return sql.bytes;
}
