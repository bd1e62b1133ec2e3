#include "engine/exec/native/program.h"

struct shape shape_of(struct arena *arena, const struct tokens *tokens) {
    struct shape shape = {0};
    struct buf key = {.arena = arena};
    EACH (token, tokens->list) {
        if (token != tokens->list.at && token[-1].start + token[-1].length != token->start)
            buf_byte(&key, ' ');
        if (token->kind == TOKEN_NUMBER || token->kind == TOKEN_STRING) {
            buf_add(&key, token->kind == TOKEN_NUMBER ? "0" : "''");
            PUSH(arena, shape.literals, token);
        } else {
            buf_append(&key, token->start, token->length);
        }
    }
    shape.key = buf_text(&key);
    return shape;
}

const char *shape_literal_value(struct arena *arena, const struct shape *shape, size_t i) {
    return token_value(arena, shape->literals.at[i]);
}
