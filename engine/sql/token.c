#include "engine/sql/token.h"

#include "base/buf.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* DuckDB takes these for spaces: they arrive with SQL pasted from documents and web pages. */
static size_t space_length(const char *at) {
    const unsigned char *byte = (const unsigned char *)at;
    if (byte[0] < 0x80)
        return byte[0] == ' ' || (byte[0] >= '\t' && byte[0] <= '\r');
    if (byte[0] == 0xC2 && byte[1] == 0xA0)
        return 2;
    if (byte[0] == 0xE2 && byte[1] == 0x80 && ((byte[2] >= 0x80 && byte[2] <= 0x8F) || byte[2] == 0xAF))
        return 3;
    bool other = text_starts(at, "\xE2\x81\x9F") || text_starts(at, "\xE2\x81\xA0") ||
                 text_starts(at, "\xE3\x80\x80") || text_starts(at, "\xEF\xBB\xBF");
    return other ? 3 : 0;
}

static bool starts_word(const char *at) {
    return (unsigned char)*at >= 0x80 ? !space_length(at) : isalpha((unsigned char)*at) || *at == '_';
}

static const char *skip_block_comment(const char *at) {
    for (size_t depth = 0; *at;) {
        bool opens = at[0] == '/' && at[1] == '*', closes = at[0] == '*' && at[1] == '/';
        at += opens || closes ? 2 : 1;
        depth = depth + opens - closes;
        if (!depth)
            return at;
    }
    return NULL;
}

/* NULL when the quote is never closed. */
static const char *skip_quoted(const char *at, bool backslash_escapes) {
    for (char quote = *at++; *at; at++) {
        if ((backslash_escapes && at[0] == '\\' && at[1]) || (at[0] == quote && at[1] == quote))
            at++;
        else if (*at == quote)
            return at + 1;
    }
    return NULL;
}

/* After a string, another that starts on a later line continues it. NULL if none does. */
static const char *find_continuation(const char *at) {
    bool has_line_end = false;
    for (;;) {
        if (at[0] == '-' && at[1] == '-')
            at += strcspn(at, "\r\n");
        else if (!space_length(at))
            return has_line_end && *at == '\'' ? at : NULL;
        has_line_end |= *at == '\n' || *at == '\r';
        at += space_length(at);
    }
}

/* As skip_quoted(), with every continuation. */
static const char *skip_string(const char *at, bool backslash_escapes) {
    const char *end = skip_quoted(at, backslash_escapes);
    while (end && (at = find_continuation(end)))
        end = skip_quoted(at, backslash_escapes);
    return end;
}

static const char *skip_digits(const char *at) {
    while (is_digit(*at) || (*at == '_' && is_digit(at[1])))
        at++;
    return at;
}

static const char *skip_number(const char *at) {
    at = skip_digits(at);
    if (at[0] == '.' && at[1] != '.')
        at = is_digit(at[1]) ? skip_digits(at + 1) : at + 1;
    if (*at != 'e' && *at != 'E')
        return at;
    const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
    return is_digit(*exponent) ? skip_digits(exponent) : at;
}

static size_t dollar_tag_length(const char *at) {
    size_t length = 1;
    while (starts_word(at + length) || (length > 1 && is_digit(at[length])))
        length++;
    return at[length] == '$' ? length + 1 : 0;
}

static struct token scan(const char *at) {
    enum token_kind kind = TOKEN_ODD_STRING;
    const char *end = at + 1;
    if (*at == '\'') {
        end = skip_string(at, false);
        kind = end == skip_quoted(at, false) ? TOKEN_STRING : TOKEN_ODD_STRING;
    } else if (*at == '"' || *at == '`') {
        kind = *at == '"' ? TOKEN_QUOTED : TOKEN_BACKTICKED;
        end = skip_quoted(at, false);
    } else if (at[1] == '\'' && strchr("eExXbBnN", *at)) {
        end = skip_string(at + 1, *at == 'e' || *at == 'E');
    } else if (*at == '$' && dollar_tag_length(at)) {
        size_t tag = dollar_tag_length(at);
        for (end = at + tag; (end = strchr(end, '$')) && strncmp(end, at, tag) != 0;)
            end++;
        end = end ? end + tag : NULL;
    } else if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) {
        kind = TOKEN_NUMBER;
        end = skip_number(at);
    } else if (starts_word(at)) {
        kind = TOKEN_WORD;
        while (starts_word(end) || is_digit(*end) || *end == '$')
            end++;
    } else if (at[0] == '/' && at[1] == '*') {
        end = NULL;
    } else {
        kind = TOKEN_SYMBOL;
    }
    return end ? (struct token){.kind = kind, .start = at, .length = (size_t)(end - at)}
               : (struct token){.kind = TOKEN_ODD_STRING, .start = at, .length = strlen(at)};
}

struct tokens tokenize(struct arena *arena, const char *text) {
    struct tokens tokens = {.text = text};
    size_t depth = 0;
    const char *at = text;
    for (const char *end; *at;) {
        if (space_length(at)) {
            at += space_length(at);
        } else if (at[0] == '-' && at[1] == '-') {
            PUSH(arena, tokens.line_comments, at);
            at += strcspn(at, "\r\n");
        } else if (at[0] == '/' && at[1] == '*' && (end = skip_block_comment(at))) {
            if (at[2] == '+')
                PUSH(arena, tokens.hints, arena_slice(arena, at + 3, (size_t)(end - at) - 5));
            at = end;
        } else {
            struct token token = scan(at);
            if (token.kind == TOKEN_SYMBOL && strchr("([{", *at) && ++depth > tokens.depth)
                tokens.depth = depth;
            else if (token.kind == TOKEN_SYMBOL && strchr(")]}", *at) && depth)
                depth--;
            PUSH(arena, tokens.list, token);
            at += token.length;
        }
    }
    PUSH(arena, tokens.list, (struct token){.kind = TOKEN_END, .start = at, .length = 0});
    tokens.list.len--;
    return tokens;
}

bool token_is_word(const struct token *token, const char *words) {
    char word[32];
    if (token->kind != TOKEN_WORD || token->length >= sizeof word)
        return false;
    memcpy(word, token->start, token->length);
    word[token->length] = '\0';
    return name_listed(word, words);
}

bool token_is_symbol(const struct token *token, char symbol) {
    return token->kind == TOKEN_SYMBOL && *token->start == symbol;
}

const char *token_value(struct arena *arena, const struct token *token) {
    if (token->kind != TOKEN_QUOTED && token->kind != TOKEN_BACKTICKED && token->kind != TOKEN_STRING)
        return arena_slice(arena, token->start, token->length);
    char *value = arena_alloc(arena, token->length), *end = value;
    for (size_t i = 1; i + 1 < token->length; i += token->start[i] == token->start[0] ? 2 : 1)
        *end++ = token->start[i];
    return value;
}
