/* A query's text without its literals. */
#include "engine/exec/native/program.h"

struct query_template query_template_of(struct arena *arena, const struct tokens *tokens) {
    struct query_template query_template = {0};
    struct buf key = {.arena = arena};
    EACH (token, tokens->list) {
        if (token != tokens->list.at && token[-1].start + token[-1].length != token->start)
            buf_byte(&key, ' ');
        if (token->kind == TOKEN_NUMBER || token->kind == TOKEN_STRING) {
            buf_add(&key, token->kind == TOKEN_NUMBER ? "0" : "''");
            PUSH(arena, query_template.literals, token);
        } else {
            buf_append(&key, token->start, token->length);
        }
    }
    query_template.key = buf_text(&key);
    return query_template;
}

const char *query_template_literal(struct arena *arena, const struct query_template *query_template, size_t i) {
    return token_value(arena, query_template->literals.at[i]);
}
