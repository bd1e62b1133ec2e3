/* SQL cut into tokens as DuckDB's scanner would cut it, so that passes over the text leave strings and
 * comments alone. Any bytes are accepted; DuckDB reports what is wrong with them. */
#pragma once

#include "base/arena.h"

enum token_kind {
    TOKEN_WORD,
    TOKEN_QUOTED,     /* "name" */
    TOKEN_BACKTICKED, /* `name` */
    TOKEN_STRING,     /* 'text' */
    TOKEN_ODD_STRING, /* with a prefix or dollar quotes, continued on another line, or never closed */
    TOKEN_NUMBER,
    TOKEN_SYMBOL, /* one character */
    TOKEN_END,
};

struct token {
    enum token_kind kind;
    const char *start; /* in the text, which is borrowed */
    size_t length;
};

struct tokens {
    const char *text;
    VEC(struct token) list; /* followed by a TOKEN_END, so that the one after any token may be read */
    strings hints;          /* the insides of each hint comment */
    strings line_comments;  /* where each starts in the text */
    size_t depth;           /* the deepest nesting of brackets */
};

struct tokens tokenize(struct arena *arena, const char *text);
bool token_is_word(const struct token *token, const char *words); /* any of these, with a space between each two */
bool token_is_symbol(const struct token *token, char symbol);
const char *token_value(struct arena *arena, const struct token *token); /* without its quotes */
