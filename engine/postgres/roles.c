/* Finding where each token stands, and small questions about its neighbours. */
#include "engine/postgres/respeller.h"

#include <ctype.h>
#include <string.h>

enum clause { CLAUSE_NONE, CLAUSE_SELECT, CLAUSE_FROM, CLAUSE_OTHER };

struct level {
    const struct token *opener;
    enum clause clause;
    bool expects; /* an item, or a table */
};

static const char *lower_word(struct arena *arena, const struct token *token) {
    if (token->kind != TOKEN_WORD)
        return "";
    char *word = arena_slice(arena, token->start, token->length);
    for (char *at = word; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return word;
}

/* The FROM of extract(year FROM ts) or of IS DISTINCT FROM begins no clause. */
static bool begins_from(const struct respeller *pass, const struct level *level, const struct token *token) {
    const struct token *previous = token_before(pass, token);
    if (is_word(pass, token, "from"))
        return !is_word(pass, previous, "distinct") &&
               (level->clause != CLAUSE_NONE || !level->opener || previous == level->opener);
    if (is_word(pass, token, "table"))
        return previous == level->opener || previous->kind == TOKEN_END;
    return level->clause == CLAUSE_FROM && is_word(pass, token, "join");
}

static bool ends_a_list(const struct respeller *pass, const struct token *token) {
    static const char *const words[] = {"where",   "group", "order",  "having",    "limit",  "window",
                                        "qualify", "union", "except", "intersect", "values", "with"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (is_word(pass, token, words[i]))
            return !is_word(pass, token_before(pass, token), "within") && !is_word(pass, token + 1, "time") &&
                   !is_word(pass, token + 1, "ordinality");
    return false;
}

static void follow_clause(struct respeller *pass, struct level *level, const struct token *token) {
    struct role *role = role_of(pass, token);
    bool is_field = token_is_symbol(token_before(pass, token), '.'), expected = level->expects;
    level->expects = false;
    if (!is_field && is_word(pass, token, "select")) {
        *level = (struct level){.opener = level->opener, .clause = CLAUSE_SELECT, .expects = true};
    } else if (!is_field && begins_from(pass, level, token)) {
        *level = (struct level){.opener = level->opener, .clause = CLAUSE_FROM, .expects = true};
    } else if (!is_field && level->clause != CLAUSE_NONE && ends_a_list(pass, token)) {
        level->clause = CLAUSE_OTHER;
    } else if (token_is_symbol(token, ',') ||
               (expected && (is_word(pass, token, "distinct") || is_word(pass, token, "lateral")))) {
        level->expects = true;
    } else {
        role->starts_an_item = expected && level->clause == CLAUSE_SELECT;
        role->starts_a_table = expected && level->clause == CLAUSE_FROM;
    }
    role->is_in_select_list = level->clause == CLAUSE_SELECT;
}

void roles_find(struct respeller *pass) {
    VEC(struct level) open = {0};
    PUSH(pass->arena, open, (struct level){0});
    for (size_t i = 0; i <= pass->tokens->list.len; i++)
        pass->roles[i].word = lower_word(pass->arena, &pass->tokens->list.at[i]);
    EACH (token, pass->tokens->list) {
        struct level *level = &open.at[open.len - 1];
        if ((token_is_symbol(token, ')') || token_is_symbol(token, ']')) && level->opener) {
            role_of(pass, token)->partner = level->opener;
            role_of(pass, level->opener)->partner = token;
            open.len--;
            continue;
        }
        follow_clause(pass, level, token);
        bool holds_tables = role_of(pass, token)->starts_a_table;
        if (token_is_symbol(token, '(') || token_is_symbol(token, '['))
            PUSH(pass->arena, open,
                 (struct level){
                     .opener = token, .clause = holds_tables ? CLAUSE_FROM : CLAUSE_NONE, .expects = holds_tables});
    }
}

const struct token *token_before(const struct respeller *pass, const struct token *token) {
    return token == pass->tokens->list.at ? &pass->tokens->list.at[pass->tokens->list.len] : token - 1;
}

bool token_is_name(const struct token *token) {
    return token->kind == TOKEN_WORD || token->kind == TOKEN_QUOTED;
}

bool is_called(const struct respeller *pass, const struct token *token, const char *name) {
    return token_is_name(token) &&
           name_equal(token->kind == TOKEN_WORD ? role_of(pass, token)->word : token_value(pass->arena, token), name);
}

const struct token *last_of_name(const struct token *first) {
    while (token_is_symbol(first + 1, '.') && token_is_name(first + 2))
        first += 2;
    return first;
}

bool is_a_whole_item(const struct respeller *pass, const struct token *first, const struct token *last) {
    return role_of(pass, first)->starts_an_item &&
           (!role_of(pass, last + 1)->is_in_select_list || token_is_symbol(last + 1, ','));
}

bool starts_a_cast(const struct token *token) {
    return token_is_symbol(token, ':') && token_is_symbol(token + 1, ':');
}

bool read_arguments(const struct respeller *pass, const struct token *name, struct arguments *arguments) {
    *arguments = (struct arguments){.closer = token_is_symbol(name + 1, '(') ? role_of(pass, name + 1)->partner : NULL};
    for (const struct token *at = name + 2; arguments->closer && at < arguments->closer; at++, arguments->count++) {
        const struct token *start = at;
        for (; at < arguments->closer && !token_is_symbol(at, ','); at++)
            at = role_of(pass, at)->partner ? role_of(pass, at)->partner : at;
        if (arguments->count < COUNT_OF(arguments->starts)) {
            arguments->starts[arguments->count] = start;
            arguments->ends[arguments->count] = at;
        }
    }
    return arguments->closer;
}

const char *literal_between(const struct respeller *pass, const struct token *start, const struct token *end) {
    const char *value = NULL;
    for (const struct token *at = start; at < end; at++) {
        if (at->kind == TOKEN_STRING && !value)
            value = token_value(pass->arena, at);
        else if (!(at->kind == TOKEN_SYMBOL && strchr("():", *at->start)) && !token_is_word(at, "cast as text varchar"))
            return NULL;
    }
    return value;
}

struct edit *edit_at(struct respeller *pass, const struct token *token) {
    pass->has_edits = true;
    return &pass->edits[token - pass->tokens->list.at];
}

void replace_span(struct respeller *pass, const struct token *first, const struct token *last, const char *text) {
    for (const struct token *at = first; at <= last; at++)
        edit_at(pass, at)->instead = at == first ? text : "";
}
