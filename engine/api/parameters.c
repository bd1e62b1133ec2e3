#include "engine/api/parameters.h"

#include "base/map.h"
#include "base/text.h"
#include "engine/duck/quote.h"

#include <string.h>

#define DIGITS "0123456789"

static bool starts_a_parameter(const struct token *token) {
    return token_is_symbol(token, '$') && token[1].start == token->start + 1 &&
           (token[1].kind == TOKEN_WORD || token[1].kind == TOKEN_NUMBER);
}

static const char *name_after(struct arena *arena, const struct token *sign) {
    return text_lower(arena, arena_slice(arena, sign[1].start, sign[1].length));
}

strings parameters_find(struct arena *arena, const struct tokens *tokens) {
    struct map seen = {.arena = arena};
    strings names = {0};
    EACH (token, tokens->list) {
        const char *name = starts_a_parameter(token) ? name_after(arena, token) : NULL;
        if (name && !map_get(&seen, name)) {
            map_put(&seen, name, name);
            PUSH(arena, names, name);
        }
    }
    return names;
}

static bool is_a_number(const char *at) {
    at += *at == '-' || *at == '+';
    size_t whole = strspn(at, DIGITS), point = at[whole] == '.', places = strspn(at + whole + point, DIGITS);
    at += whole + point + places;
    if ((*at == 'e' || *at == 'E') && at[1]) {
        at += 1 + ((at[1] == '-' || at[1] == '+') && at[2]);
        at += strspn(at, DIGITS);
    }
    return whole + places > 0 && !*at;
}

/* Each is one term, whatever stands beside it: two quoted texts with a line end between them would be one. */
static const char *literal_for(struct arena *arena, const struct parameter *parameter, struct error *err) {
    static const char *const types[] = {[PARAMETER_TEXT] = "VARCHAR",
                                        [PARAMETER_BOOLEAN] = "BOOLEAN",
                                        [PARAMETER_DATE] = "DATE",
                                        [PARAMETER_TIMESTAMP] = "TIMESTAMP",
                                        [PARAMETER_TIMESTAMPTZ] = "TIMESTAMPTZ"};
    const char *value = parameter->value;
    if (types[parameter->type])
        return arena_printf(arena, " CAST(%s AS %s)", sql_text(arena, value), types[parameter->type]);
    if (parameter->type == PARAMETER_UNTYPED || !value)
        return arena_printf(arena, " (%s)", sql_text(arena, value));
    if (is_a_number(value))
        return arena_printf(arena, " (%s)", value);
    error_set(err, EINVAL, "$%s takes a number, and \"%.100s\" is none", parameter->name, value);
    return NULL;
}

static bool spell_all(struct arena *arena, strings names, struct execution execution, struct map *literals,
                      struct error *err) {
    struct map known = {.arena = arena};
    EACH (name, names)
        map_put(&known, *name, *name);
    EACH (parameter, execution.parameters) {
        const char *name = text_lower(arena, parameter->name), *literal = literal_for(arena, parameter, err);
        if (!map_get(&known, name)) {
            error_set(err, EINVAL, "the query has no parameter $%s", parameter->name);
            error_suggest(err, name, names.at, names.len);
            return false;
        }
        if (!literal || (map_get(literals, name) && !fail(err, EINVAL, "$%s is given twice", name)))
            return false;
        map_put(literals, name, literal);
    }
    return true;
}

/* A bare whole number in the list of ORDER BY, GROUP BY or DISTINCT ON would pick a column. */
static bool may_be_an_ordinal(const struct tokens *tokens, const struct token *sign, const char *literal) {
    return !literal[strspn(literal, " (-)" DIGITS)] && sign > tokens->list.at &&
           (token_is_word(sign - 1, "by") || token_is_symbol(sign - 1, ',') || token_is_symbol(sign - 1, '('));
}

bool parameters_fill(struct arena *arena, const struct tokens *tokens, strings names, struct execution execution,
                     struct translation *filled, struct error *err) {
    struct map literals = {.arena = arena};
    struct buf out = {.arena = arena};
    const char *copied = tokens->text;
    *filled = (struct translation){0};
    if (!spell_all(arena, names, execution, &literals, err))
        return false;
    bool is_past_a_by = false;
    EACH (token, tokens->list) {
        is_past_a_by |= token_is_word(token, "by on");
        if (!starts_a_parameter(token))
            continue;
        const char *name = name_after(arena, token), *literal = map_get(&literals, name);
        size_t from = (size_t)(token->start - tokens->text);
        if (!literal) {
            error_set(err, EINVAL, "the parameter $%s has no value", name);
            error_at_offset(err, tokens->text, from);
            return false;
        }
        if (is_past_a_by && may_be_an_ordinal(tokens, token, literal))
            literal = arena_printf(arena, " coalesce(%s)", literal);
        buf_append(&out, copied, (size_t)(token->start - copied));
        PUSH(arena, filled->changes,
             (struct respelling){
                 .from = from, .from_length = 1 + token[1].length, .to = out.len, .to_length = strlen(literal)});
        buf_add(&out, literal);
        copied = token[1].start + token[1].length;
    }
    buf_add(&out, copied);
    filled->text = buf_text(&out);
    return true;
}

void parameters_place_error(const struct tokens *tokens, const struct translation *filled, struct error *err) {
    const char *at = filled->text;
    if (!err->line)
        return;
    for (int line = 1; line < err->line && strchr(at, '\n'); line++)
        at = strchr(at, '\n') + 1;
    for (int column = 1; *at && (column < err->column || utf8_is_continuation(*at)); at++)
        column += !utf8_is_continuation(*at);
    size_t offset = dialect_original_offset(filled, (size_t)(at - filled->text));
    error_at_offset(err, tokens->text, MIN(offset, strlen(tokens->text)));
}
