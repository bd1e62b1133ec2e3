#include "engine/sql/dialect_pass.h"

#include "base/text.h"
#include "engine/duck/quote.h"

#include <string.h>

static void link_brackets(struct pass *pass) {
    struct level {
        const struct token *opener, *separator;
    };
    VEC(struct level) open = {0};
    for (const struct token *token = pass->first; token->kind != TOKEN_END; token++) {
        struct level *level = open.len ? &open.at[open.len - 1] : NULL;
        if (level && token_is_word(token, "TO"))
            links_of(pass, level->opener)->to_keyword = token;
        if (level && token_is_word(token, "AS"))
            links_of(pass, level->opener)->as_keyword = token;
        if (token->kind != TOKEN_SYMBOL)
            continue;
        if (strchr("([{", *token->start))
            PUSH(pass->arena, open, (struct level){.opener = token, .separator = token});
        else if (level && strchr(",)]}", *token->start)) {
            links_of(pass, level->separator)->next_separator = token;
            level->separator = token;
            if (*token->start != ',')
                links_of(pass, open.at[--open.len].opener)->closer = token;
        }
    }
}

bool read_call(struct pass *pass, const struct token *name, struct call *call) {
    *call = (struct call){.name = name, .closer = links_of(pass, name + 1)->closer};
    if (!token_is_symbol(name + 1, '(') || !call->closer || (name > pass->first && token_is_symbol(name - 1, '.')))
        return false;
    for (const struct token *at = name + 1; at != call->closer && at + 1 != call->closer; call->count++) {
        if (call->count < COUNT_OF(call->arguments))
            call->arguments[call->count] = at + 1;
        at = links_of(pass, at)->next_separator;
    }
    return true;
}

static void respell_escape(struct pass *pass, const struct token *brace) {
    static const char *const escapes[][3] = {
        {"fn", "(", ")"},
        {"d", "DATE ", ""},
        {"t", "TIME ", ""},
        {"ts", "TIMESTAMP ", ""},
        {"oj", "", ""},
        {"escape", " ESCAPE ", ""},
        {"interval", "INTERVAL ", ""},
        {"limit", " LIMIT ", ""},
    };
    const struct token *closer = links_of(pass, brace)->closer, *keyword = brace + 1;
    for (size_t i = 0; closer && i < COUNT_OF(escapes); i++) {
        if (!token_is_word(keyword, escapes[i][0]) || token_is_symbol(keyword + 1, ':')) /* {d: 1} is a struct */
            continue;
        replace(pass, brace, " ");
        replace(pass, keyword, escapes[i][1]);
        replace(pass, closer, arena_printf(pass->arena, "%s ", escapes[i][2]));
        respell_escaped_function(pass, keyword + 1);
    }
}

/* The last token of a string, a name, a call or a bracket that starts here; NULL if none does. */
static const struct token *end_of_term(struct pass *pass, const struct token *token) {
    static const char keywords[] = "from as where and or is in on not between like ilike order group having limit "
                                   "union except intersect then when else end asc desc nulls join left right inner "
                                   "cross full using window qualify collate case";
    if (token_is_symbol(token, '('))
        return links_of(pass, token)->closer;
    if (token->kind == TOKEN_END || token->kind == TOKEN_SYMBOL || token->kind == TOKEN_NUMBER ||
        token_is_word(token, keywords))
        return NULL;
    while (token_is_symbol(token + 1, '.') && token[2].kind != TOKEN_END)
        token += 2;
    return token_is_symbol(token + 1, '(') ? links_of(pass, token + 1)->closer : token;
}

/* x RLIKE pattern finds it anywhere; DuckDB's operator needs it to match the whole. */
static void respell_rlike(struct pass *pass, const struct token *token) {
    const struct token *last = end_of_term(pass, token + 1);
    struct call call;
    if (!last || token == pass->first || (token[-1].kind == TOKEN_SYMBOL && !strchr(")]}", *token[-1].start)) ||
        token_is_word(token - 1, "select distinct all from join as with by") ||
        (read_call(pass, token, &call) && call.count != 1))
        return;
    while (token_is_symbol(last + 1, '|') && token_is_symbol(last + 2, '|') && end_of_term(pass, last + 3))
        last = end_of_term(pass, last + 3);
    replace(pass, token, "SIMILAR TO ('(?s:.*)(?:' ||");
    edit_of(pass, last)->after = " || ')(?s:.*)')";
}

static bool is_quoted_default(struct pass *pass, const struct token *token) {
    return (token->kind == TOKEN_QUOTED || token->kind == TOKEN_BACKTICKED) && token->length == strlen("'default'") &&
           name_equal(token_value(pass->arena, token), "default");
}

/* Kylin's DEFAULT schema is another name for main. In quotes it may also be an alias, but not before two more names
 * or where a table's name stands. */
static bool is_default_schema(struct pass *pass, const struct token *token) {
    bool follows_dot = token > pass->first && token_is_symbol(token - 1, '.');
    if (token->kind == TOKEN_END || !token_is_symbol(token + 1, '.') ||
        (follows_dot && (token - 1 == pass->first || !name_equal(token_value(pass->arena, token - 2), "memory"))))
        return false;
    return token_is_word(token, "DEFAULT") ||
           (is_quoted_default(pass, token) &&
            (!pass->names_default || (token > pass->first && token_is_word(token - 1, "from join")) ||
             (token[2].kind != TOKEN_END && token_is_symbol(token + 3, '.'))));
}

static void respell(struct pass *pass, const struct token *token) {
    struct call call;
    if (is_default_schema(pass, token))
        replace(pass, token, "main");
    else if (token->kind == TOKEN_BACKTICKED)
        replace(pass, token, sql_name(pass->arena, token_value(pass->arena, token)));
    else if (token_is_symbol(token, '{'))
        respell_escape(pass, token);
    else if (token_is_word(token, "rlike regexp"))
        respell_rlike(pass, token);
    else if (token->kind == TOKEN_WORD && !edit_of(pass, token)->instead && read_call(pass, token, &call))
        respell_call(pass, &call);
}

struct translation dialect_translate(struct arena *arena, const struct tokens *tokens, bool dates_as_text) {
    size_t count = tokens->list.len;
    struct pass pass = {.arena = arena,
                        .first = tokens->list.at,
                        .edits = NEW_ARRAY(arena, struct edit, count + 1),
                        .links = NEW_ARRAY(arena, struct links, count + 1),
                        .dates_as_text = dates_as_text,
                        .names_default = false};
    link_brackets(&pass);
    EACH (token, tokens->list)
        pass.names_default |= is_quoted_default(&pass, token) && !token_is_symbol(token + 1, '.');
    EACH (token, tokens->list)
        respell(&pass, token);
    while (count && token_is_symbol(&pass.first[count - 1], ';'))
        pass.edits[--count].instead = " ";
    for (size_t i = 0; i < count && token_is_symbol(&pass.first[i], ';'); i++)
        pass.edits[i].instead = " ";

    return edits_apply(arena, tokens, pass.edits);
}
