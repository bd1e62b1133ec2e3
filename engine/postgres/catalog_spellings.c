/* What only queries on the catalog get: there, PostgreSQL's meaning holds wherever it differs from DuckDB's. */
#include "engine/postgres/respeller.h"

#include "engine/duck/quote.h"
#include "engine/postgres/definitions.h"
#include <string.h>

static bool is_a_keyword(const struct token *token) {
    return token_is_word(
        token, "select distinct from join lateral on where and or not in is like case when then else by values any all "
               "having as using with left right inner full cross natural group order limit union except intersect");
}

/* The first token of the operand that ends here. */
static const struct token *start_of_term(const struct respeller *pass, const struct token *last) {
    for (;;) {
        const struct token *partner = role_of(pass, last)->partner, *first = partner && partner < last ? partner : last,
                           *previous = token_before(pass, first);
        if (first != last && ((token_is_name(previous) && !is_a_keyword(previous)) ||
                              (token_is_symbol(first, '[') && token_is_symbol(previous, ')'))))
            last = previous;
        else if (token_is_symbol(previous, '.') && token_before(pass, previous)->kind != TOKEN_END)
            last = previous - 1;
        else if (starts_a_cast(token_before(pass, previous)) && token_before(pass, previous - 1)->kind != TOKEN_END)
            last = previous - 2;
        else
            return first;
    }
}

static void put_before(struct respeller *pass, const struct token *token, const char *text) {
    struct edit *edit = edit_at(pass, token);
    edit->before = CONCAT(pass->arena, text, edit->before ? edit->before : "");
}

/* A regclass is a number that prints as a name. Here it is one or the other: a name if it is cast on to text, or is
 * made of a column; else a number. */
static void respell_object_cast(struct respeller *pass, const struct token *first, const struct token *type) {
    const struct token *previous = token_before(pass, first),
                       *opener = token_is_symbol(type + 1, ')') ? role_of(pass, type + 1)->partner : NULL;
    const char *kind = CONCAT(pass->arena, ", '", role_of(pass, type)->word, "')");
    if (is_word(pass, previous, "as") && opener && is_word(pass, token_before(pass, opener), "cast")) {
        edit_at(pass, opener - 1)->instead =
            is_word(pass, type + 2, "as") && token_is_word(type + 3, "text varchar") ? "object_name" : "object_oid";
        replace_span(pass, previous, type + 1, kind);
        return;
    }
    if (!starts_a_cast(token_before(pass, previous)) || token_before(pass, previous - 1)->kind == TOKEN_END)
        return;
    const struct token *operand = start_of_term(pass, previous - 2),
                       *next_type = starts_a_cast(type + 1) && token_is_name(type + 3) ? last_of_name(type + 3) : NULL;
    bool is_name = next_type ? token_is_word(next_type, "text varchar name")
                             : token_is_name(operand) && last_of_name(operand) == previous - 2;
    put_before(pass, operand, is_name ? "object_name(" : "object_oid(");
    replace_span(pass, previous - 1, type, kind);
}

static void respell_type(struct respeller *pass, const struct token *first, const struct token *type) {
    static const char *const types[][2] = {
        {"oid", "UINTEGER"}, {"name", "VARCHAR"}, {"int2vector", "SMALLINT[]"}, {"oidvector", "UINTEGER[]"}};
    const struct token *previous = token_before(pass, first),
                       *opener = token_is_symbol(type + 1, ')') ? role_of(pass, type + 1)->partner : NULL;
    if (token_is_word(type, OBJECT_TYPES))
        respell_object_cast(pass, first, type);
    if (!starts_a_cast(token_before(pass, previous)) &&
        !(is_word(pass, previous, "as") && opener && is_word(pass, token_before(pass, opener), "cast")))
        return;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (is_word(pass, type, types[i][0]))
            edit_at(pass, type)->instead = types[i][1];
}

/* In PostgreSQL any function can stand as a table, whose alias also names its one column; and a series among the items
 * gives rows. */
static void respell_call(struct respeller *pass, const struct token *first, const struct token *name,
                         const struct token *closer) {
    bool gives_rows = is_word(pass, name, "generate_series") || is_word(pass, name, "unnest");
    if (!role_of(pass, first)->starts_a_table) {
        if (is_word(pass, name, "generate_series")) {
            put_before(pass, first, "unnest(");
            edit_at(pass, closer)->after = ")";
        }
        return;
    }
    if (catalog_defines_table_function(role_of(pass, name)->word) || is_a_keyword(name))
        return;
    const struct token *alias = closer + 1 + is_word(pass, closer + 1, "as");
    if (!gives_rows) {
        put_before(pass, first, "(SELECT ");
        edit_at(pass, closer)->after = ")";
    }
    if (token_is_name(alias) && !is_a_keyword(alias) && !token_is_symbol(alias + 1, '('))
        edit_at(pass, alias)->after =
            CONCAT(pass->arena, "(", arena_slice(pass->arena, alias->start, alias->length), ")");
}

/* DuckDB's ~ must match the whole text. The catalog defines ~@, which need not. */
static bool is_a_match_operator(const struct respeller *pass, const struct token *token) {
    const struct token *previous = token_before(pass, token);
    return token_is_symbol(token, '~') && !(token_is_symbol(previous, '~') && previous->start + 1 == token->start) &&
           token->start[1] != '~' && token->start[1] != '*';
}

/* DuckDB makes a subquery of = ANY(column), which an outer join's condition cannot hold. */
static void respell_any(struct respeller *pass, const struct token *equals) {
    if (!is_word(pass, equals + 1, "any") || !token_is_symbol(equals + 2, '(') || !token_is_name(equals + 3) ||
        role_of(pass, equals + 2)->partner != last_of_name(equals + 3) + 1 ||
        (token_before(pass, equals)->kind == TOKEN_SYMBOL && strchr("<>!", *equals[-1].start)))
        return;
    replace_span(pass, equals, equals + 2, " IN ");
    edit_at(pass, role_of(pass, equals + 2)->partner)->instead = " ";
}

void respell_for_catalog(struct respeller *pass, const struct token *token) {
    struct edit *edit = edit_at(pass, token);
    if (!edit->instead && is_a_match_operator(pass, token))
        edit->instead = "~@ ";
    else if (!edit->instead && token_is_symbol(token, '='))
        respell_any(pass, token);
    if (!token_is_name(token))
        return;
    const struct token *last = last_of_name(token),
                       *closer = token_is_symbol(last + 1, '(') ? role_of(pass, last + 1)->partner : NULL;
    if (!token_is_symbol(token_before(pass, token), '.') && !edit_at(pass, last)->instead) {
        respell_type(pass, token, last);
        if (closer)
            respell_call(pass, token, last, closer);
        else if (last != token && is_a_whole_item(pass, token, last)) /* so that ORDER BY finds it by that name */
            edit_at(pass, last)->after =
                CONCAT(pass->arena, " AS ",
                       sql_name(pass->arena,
                                last->kind == TOKEN_WORD ? role_of(pass, last)->word : token_value(pass->arena, last)));
    }
    if (token->kind == TOKEN_WORD && !edit->instead)
        edit->instead = role_of(pass, token)->word;
}
