#include "engine/sql/hints.h"

#include "base/buf.h"

/* Reads "(a, b-c, "d e")" from the token after the bracket; returns the token that ends it. */
static const struct token *read_names(struct arena *arena, const struct token *token, strings *names) {
    struct buf name = {.arena = arena};
    for (;; token++) {
        bool ends = token->kind == TOKEN_END || token_is_symbol(token, ')');
        if (!ends && !token_is_symbol(token, ',')) {
            buf_add(&name, token_value(arena, token));
            continue;
        }
        if (name.len)
            PUSH(arena, *names, name.bytes);
        name = (struct buf){.arena = arena};
        if (ends)
            return token;
    }
}

struct hints hints_read(struct arena *arena, const struct tokens *tokens) {
    struct hints hints = {0};
    EACH (comment, tokens->hints) {
        for (const struct token *token = tokenize(arena, *comment).list.at; token->kind != TOKEN_END;) {
            hints.no_index |= token_is_word(token, "no_index");
            hints.require_index |= token_is_word(token, "require_index");
            hints.no_cache |= token_is_word(token, "no_cache");
            hints.no_native |= token_is_word(token, "no_native");
            hints.no_limit |= token_is_word(token, "no_limit");
            bool lists_models = token_is_word(token, "model_priority") && token_is_symbol(token + 1, '(');
            token = lists_models ? read_names(arena, token + 2, &hints.model_priority) : token + 1;
        }
    }
    return hints;
}
