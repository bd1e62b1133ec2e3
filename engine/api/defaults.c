/* Parameters' defaults, from the comment lines of a query. */
#include "engine/api/parameters.h"

#include "base/map.h"
#include "base/text.h"

#include <string.h>

static enum parameter_type type_named(const struct token *word) {
    enum parameter_type type = PARAMETER_TIMESTAMPTZ;
    while (type != PARAMETER_UNTYPED && !(parameter_type_name(type) && token_is_word(word, parameter_type_name(type))))
        type--;
    return type;
}

/* Gives the token after the literal, or NULL if none starts here. */
static const struct token *read_literal(struct arena *arena, const struct token *token, struct parameter *into) {
    bool is_signed = token_is_symbol(token, '-') || token_is_symbol(token, '+');
    if (token[is_signed].kind == TOKEN_NUMBER) {
        into->type = PARAMETER_NUMBER;
        into->value = arena_printf(arena, "%.*s%.*s", is_signed, token->start, (int)token[is_signed].length,
                                   token[is_signed].start);
        return token + is_signed + 1;
    }
    if (token_is_word(token, "true false")) {
        into->type = PARAMETER_BOOLEAN;
        into->value = token_value(arena, token);
        return token + 1;
    }
    if (token_is_word(token, "null"))
        return token + 1;
    into->type = type_named(token);
    token += into->type != PARAMETER_UNTYPED;
    if (token->kind != TOKEN_STRING)
        return NULL;
    into->value = token_value(arena, token);
    return token + 1;
}

struct reader {
    struct arena *arena;
    const char *text;
    struct map wanted, found; /* by name */
    parameter_list *defaults;
    struct error *err;
};

/* A comment about any other name is only a comment. */
static bool read_comment(struct reader *reader, const char *comment, size_t length) {
    struct arena *arena = reader->arena;
    const char *sign = comment + strspn(comment, "- \t");
    if (*sign != '$')
        return true;
    const struct token *tokens =
        tokenize(arena, arena_slice(arena, sign + 1, (size_t)(comment + length - sign - 1))).list.at;
    if (tokens->kind == TOKEN_END || !token_is_symbol(tokens + 1, '='))
        return true;
    struct parameter parameter = {.name = text_lower(arena, arena_slice(arena, tokens->start, tokens->length))};
    if (!map_get(&reader->wanted, parameter.name))
        return true;
    const struct token *after = read_literal(arena, tokens + 2, &parameter);
    if (!after || after[token_is_symbol(after, ';')].kind != TOKEN_END) {
        error_set(reader->err, EINVAL, "the default of $%s is no literal", parameter.name);
        error_hint(reader->err,
                   "write a number, 'text', true, NULL, or a type and its text, such as DATE '2024-01-31'");
    } else if (map_get(&reader->found, parameter.name)) {
        error_set(reader->err, EINVAL, "$%s has two defaults", parameter.name);
    } else {
        map_put(&reader->found, parameter.name, parameter.name);
        PUSH(arena, *reader->defaults, parameter);
        return true;
    }
    error_at_offset(reader->err, reader->text, (size_t)(sign - reader->text));
    return false;
}

bool parameters_read_defaults(struct arena *arena, const struct tokens *tokens, strings names, parameter_list *defaults,
                              struct error *err) {
    struct reader reader = {.arena = arena,
                            .text = tokens->text,
                            .wanted.arena = arena,
                            .found.arena = arena,
                            .defaults = defaults,
                            .err = err};
    EACH (name, names)
        map_put(&reader.wanted, *name, *name);
    EACH (comment, tokens->line_comments)
        if (!read_comment(&reader, *comment, strcspn(*comment, "\r\n")))
            return false;
    return true;
}
