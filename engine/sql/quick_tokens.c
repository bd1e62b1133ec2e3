/* The quick parser's steps through its tokens. */
#include "engine/sql/quick.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

enum { MOST_DEPTH = 100 }; /* well within DuckDB's own limit */

struct quick_parser quick_begin(struct arena *arena, const char *sql) {
    struct quick_parser parser = {.arena = arena, .tokens = tokenize(arena, sql)};
    parser.at = parser.tokens.list.at;
    parser.words = NEW_ARRAY(arena, const char *, parser.tokens.list.len + 1);
    for (size_t i = 0; i <= parser.tokens.list.len; i++) {
        const struct token *token = &parser.at[i];
        char *word = token->kind == TOKEN_WORD ? arena_slice(arena, token->start, token->length) : NULL;
        for (size_t k = 0; word && k < token->length; k++)
            word[k] = (char)tolower((unsigned char)word[k]);
        parser.words[i] = word ? word : "";
    }
    for (const char *at = sql; *at; at++) /* our scanner takes a vertical tab for a space */
        if (*at == '\v')
            quick_give_up(&parser);
    return parser;
}

struct expr *quick_give_up(struct quick_parser *parser) {
    parser->has_given_up = true;
    parser->at = parser->tokens.list.at + parser->tokens.list.len;
    return expr_null(parser->arena);
}

bool quick_sees(const struct quick_parser *parser, size_t ahead, const char *word) {
    size_t place = (size_t)(parser->at - parser->tokens.list.at) + ahead;
    return place < parser->tokens.list.len && *parser->words[place] == *word && strcmp(parser->words[place], word) == 0;
}

bool quick_take(struct quick_parser *parser, const char *word) {
    bool is_there = quick_sees(parser, 0, word);
    parser->at += is_there;
    return is_there;
}

bool quick_take_symbol(struct quick_parser *parser, char symbol) {
    bool is_there = token_is_symbol(parser->at, symbol);
    parser->at += is_there;
    return is_there;
}

void quick_expect(struct quick_parser *parser, const char *word) {
    if (!quick_take(parser, word))
        quick_give_up(parser);
}

void quick_expect_symbol(struct quick_parser *parser, char symbol) {
    if (!quick_take_symbol(parser, symbol))
        quick_give_up(parser);
}

const char *quick_take_name(struct quick_parser *parser, enum keyword at_most) {
    const char *word = parser->words[parser->at - parser->tokens.list.at];
    bool is_name = parser->at->kind == TOKEN_QUOTED ? parser->at->length > 2 : *word && keyword_of(word) <= at_most;
    /* The scanner joins NULLS to the word after it. */
    return is_name && !text_equal(word, "nulls") ? token_value(parser->arena, parser->at++) : NULL;
}

bool quick_sees_query(const struct quick_parser *parser, size_t ahead) {
    return quick_sees(parser, ahead, "select") || quick_sees(parser, ahead, "with");
}

void quick_descend(struct quick_parser *parser) {
    if (++parser->depth > MOST_DEPTH)
        quick_give_up(parser);
}
