#include "engine/api/parameters.h"

#include "base/map.h"
#include "base/text.h"
#include "engine/duck/quote.h"

#include "base/number.h"
#include "engine/sql/types.h"
#include <assert.h>
#include <string.h>
#include <time.h>

#define DIGITS "0123456789"
#define MARK "cuboidfs parameter "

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

const char *parameter_type_name(enum parameter_type type) {
    static const char *const names[] = {[PARAMETER_TEXT] = "VARCHAR",
                                        [PARAMETER_BOOLEAN] = "BOOLEAN",
                                        [PARAMETER_DATE] = "DATE",
                                        [PARAMETER_TIME] = "TIME",
                                        [PARAMETER_INTERVAL] = "INTERVAL",
                                        [PARAMETER_TIMESTAMP] = "TIMESTAMP",
                                        [PARAMETER_TIMESTAMPTZ] = "TIMESTAMPTZ"};
    return names[type];
}

static struct map by_name(struct arena *arena, parameter_list list) {
    struct map map = {.arena = arena};
    EACH (parameter, list)
        map_put(&map, parameter->name, parameter);
    return map;
}

static bool is_utf8(const char *text) {
    return !text || !text[utf8_valid_length(text, strlen(text))];
}

bool parameters_choose(struct arena *arena, strings names, parameter_list defaults, parameter_list given,
                       parameter_list *chosen, struct error *err) {
    struct map known = {.arena = arena}, taken = known, fallbacks = by_name(arena, defaults);
    EACH (name, names)
        map_put(&known, *name, *name);
    EACH (each, given) {
        struct parameter parameter = *each;
        parameter.name = text_lower(arena, each->name);
        const struct parameter *fallback = map_get(&fallbacks, parameter.name);
        if (!map_get(&known, parameter.name)) {
            error_set(err, EINVAL, "the query has no parameter $%s", each->name);
            error_suggest(err, parameter.name, names.at, names.len);
            return false;
        }
        if (map_get(&taken, parameter.name))
            return fail(err, EINVAL, "$%s is given twice", parameter.name);
        bool is_text = is_utf8(parameter.value);
        EACH (item, parameter.items)
            is_text &= is_utf8(*item);
        if (!is_text)
            return fail(err, EINVAL, "the value of $%s is not UTF-8 text", parameter.name);
        if (fallback && parameter.type == PARAMETER_UNTYPED)
            parameter.type = fallback->type;
        map_put(&taken, parameter.name, each);
        PUSH(arena, *chosen, parameter);
    }
    EACH (fallback, defaults)
        if (!map_get(&taken, fallback->name))
            PUSH(arena, *chosen, *fallback);
    return true;
}

/* What follows a real day, or a day and a time of it; NULL if the text starts with none. */
static const char *after_time(const char *text, bool has_clock) {
    struct tm time = {0};
    char again[sizeof "2024-01-31 23:59:59"];
    const char *rest = strptime(text, has_clock ? "%Y-%m-%d %H:%M:%S" : "%Y-%m-%d", &time);
    return rest && timegm(&time) != -1 &&
                   strftime(again, sizeof again, has_clock ? "%Y-%m-%d %H:%M:%S" : "%Y-%m-%d", &time) ==
                       (size_t)(rest - text) &&
                   text_starts(text, again)
               ? rest
               : NULL;
}

static bool is_a_plain_time(const char *text, enum parameter_type type) {
    enum { MICROSECOND_DIGITS = 6 };
    const char *rest = type == PARAMETER_DATE ? NULL : after_time(text, true);
    if (!rest)
        return text_equal(after_time(text, false), "");
    size_t digits = *rest == '.' ? strspn(rest + 1, DIGITS) : 0;
    rest += digits + (digits > 0);
    return digits <= MICROSECOND_DIGITS && (!*rest || (type == PARAMETER_TIMESTAMPTZ && text_equal(rest, "+00")));
}

/* From the first that is not 0, up to the exponent. */
static const char *significant_digits(struct arena *arena, const char *number) {
    struct buf digits = {.arena = arena};
    for (const char *at = number + strspn(number, "+-.0"); *at && !strchr("eE", *at); at++)
        if (*at != '.')
            buf_append(&digits, at, 1);
    return buf_text(&digits);
}

/* DuckDB reads a number with an exponent, or too long for a DECIMAL, as a DOUBLE. */
static bool keeps_its_digits(struct arena *arena, const char *number) {
    enum { DECIMAL_DIGITS = 38 };
    size_t length = strlen(number) - strspn(number, "+-") - (strchr(number, '.') != NULL);
    const char *digits = significant_digits(arena, number);
    if (!*digits || (!strpbrk(number, "eE") && length <= DECIMAL_DIGITS))
        return true;
    return text_equal(
        digits, significant_digits(arena, arena_printf(arena, "%.*e", (int)strlen(digits) - 1, strtod(number, NULL))));
}

bool parameter_is_plain(struct arena *arena, const struct parameter *parameter) {
    enum parameter_type type = parameter->type;
    if (!parameter->value || parameter->cast_to || type == PARAMETER_UNTYPED || type == PARAMETER_TEXT)
        return true;
    if (type == PARAMETER_BOOLEAN)
        return name_equal(parameter->value, "true") || name_equal(parameter->value, "false");
    if (type == PARAMETER_NUMBER)
        return number_is_spelled(parameter->value) && keeps_its_digits(arena, parameter->value);
    return (type == PARAMETER_DATE || type == PARAMETER_TIMESTAMP || type == PARAMETER_TIMESTAMPTZ) &&
           is_a_plain_time(parameter->value, type);
}

/* A cast to DATE would drop a time of day, one to TIMESTAMP an offset, one to TIME a date, and all of them nanoseconds.
 */
bool parameter_check(struct db_call call, const struct parameter *parameter) {
    const char *type = parameter_type_name(parameter->type), *value = sql_text(call.arena, parameter->value);
    if (!type && number_is_spelled(parameter->value))
        return fail(call.err, EINVAL, "the value of $%s would be rounded: no type holds %.100s", parameter->name,
                    parameter->value);
    if (!type)
        return fail(call.err, EINVAL, "$%s takes a number, and \"%.100s\" is none", parameter->name, parameter->value);
    const char *cast = arena_printf(call.arena, "TRY_CAST(%s AS %s)", value, type), *whole = cast;
    if (parameter->type == PARAMETER_DATE || parameter->type == PARAMETER_TIMESTAMP)
        whole = arena_printf(call.arena, "TRY_CAST(%s AS TIMESTAMPTZ)", value);
    else if (parameter->type == PARAMETER_TIME)
        whole = arena_printf(call.arena, "TRY_CAST('2000-01-01 ' || %s AS TIMESTAMPTZ)::TIMESTAMP::TIME", value);
    grid verdict;
    if (!db_query(call,
                  arena_printf(call.arena, "SELECT %s = %s AND NOT regexp_matches(%s, '[.][0-9]{6}0*[1-9]')", cast,
                               whole, value),
                  &verdict))
        return false;
    return cell_true(verdict.at[0][0]) || fail(call.err, EINVAL, "$%s takes a value of type %s, and \"%.100s\" is none",
                                               parameter->name, type, parameter->value);
}

static const char *type_of(struct arena *arena, const struct parameter *parameter) {
    const char *type = parameter->cast_to ? parameter->cast_to : parameter_type_name(parameter->type);
    return type && parameter->is_list ? CONCAT(arena, type, "[]") : type;
}

/* Each is one term, whatever stands beside it: two quoted texts with a line end between them would be one. */
static const char *literal_for(struct arena *arena, const struct parameter *parameter) {
    const char *value = parameter->value, *type = type_of(arena, parameter);
    strings items = {0};
    EACH (item, parameter->items)
        PUSH(arena, items,
             literal_for(arena,
                         &(struct parameter){.type = parameter->type, .cast_to = parameter->cast_to, .value = *item}));
    if (value && parameter->is_list)
        return CONCAT(arena, " [", text_join(arena, items, ","), "]");
    if (type)
        return CONCAT(arena, " CAST(", sql_text(arena, value), " AS ", type, ")");
    bool is_bare = parameter->type == PARAMETER_NUMBER && value;
    assert(!is_bare || number_is_spelled(value));
    return CONCAT(arena, " (", is_bare ? value : sql_text(arena, value), ")");
}

static const char *stand_in_for(struct arena *arena, const struct parameter *parameter, enum stand_in stand_in) {
    if (stand_in == STAND_IN_NONE || parameter->value || !parameter->cast_to)
        return literal_for(arena, parameter);
    if (stand_in != STAND_IN_CONSTANT)
        return CONCAT(arena, " ((SELECT", literal_for(arena, parameter), "))");
    return type_is_number(type_of(arena, parameter)) ? CONCAT(arena, " CAST(0 AS ", parameter->cast_to, ")")
                                                     : literal_for(arena, parameter);
}

/* DuckDB cannot tell the type of a list that ANY takes, but it can of an item. */
static const char *mark_for(struct arena *arena, const struct tokens *tokens, const struct token *sign,
                            const char *name) {
    bool is_list = sign - tokens->list.at >= 2 && token_is_word(sign - 2, "any all") &&
                   token_is_symbol(sign - 1, '(') && token_is_symbol(sign + 2, ')');
    const char *mark = CONCAT(arena, " CASE WHEN ", sql_text(arena, CONCAT(arena, MARK, is_list ? "_" : "", name)),
                              " IS NULL THEN NULL END ");
    return is_list ? CONCAT(arena, "[", mark, "]") : mark;
}

const char *parameters_unmark(struct arena *arena, const char *sql, const char *only) {
    struct tokens tokens = tokenize(arena, sql);
    struct edit *edits = NEW_ARRAY(arena, struct edit, tokens.list.len + 1);
    const struct token *opening = NULL;
    EACH (token, tokens.list) {
        opening = token_is_word(token, "case") ? token : opening;
        if (!opening || token->kind != TOKEN_STRING || !text_starts(token->start + 1, MARK))
            continue;
        const char *name = token_value(arena, token) + strlen(MARK);
        if (name[strspn(name, "_" DIGITS)] || (only && !text_equal(name + (*name == '_'), only)))
            continue;
        for (const struct token *at = opening;
             at->kind != TOKEN_END && (at == opening || !token_is_word(at - 1, "end")); at++)
            edits[at - tokens.list.at].instead = at == opening ? CONCAT(arena, "$_", name, " ") : "";
    }
    return edits_apply(arena, &tokens, edits).text;
}

const char *parameters_number(struct arena *arena, const struct tokens *tokens) {
    struct edit *edits = NEW_ARRAY(arena, struct edit, tokens->list.len + 1);
    size_t count = 0;
    EACH (token, tokens->list)
        if (token_is_symbol(token, '?'))
            edits[token - tokens->list.at].instead = arena_printf(arena, " $%zu ", ++count);
    return edits_apply(arena, tokens, edits).text;
}

/* A bare whole number in the list of ORDER BY, GROUP BY or DISTINCT ON would pick a column. */
static bool may_be_an_ordinal(const struct tokens *tokens, const struct token *sign, const char *literal) {
    return !literal[strspn(literal, " (-)" DIGITS)] && sign > tokens->list.at &&
           (token_is_word(sign - 1, "by") || token_is_symbol(sign - 1, ',') || token_is_symbol(sign - 1, '('));
}

bool parameters_fill(struct arena *arena, const struct tokens *tokens, parameter_list chosen, enum stand_in stand_in,
                     struct translation *filled, struct error *err) {
    struct map values = by_name(arena, chosen);
    struct buf out = {.arena = arena};
    const char *copied = tokens->text;
    *filled = (struct translation){0};
    bool is_past_a_by = false;
    EACH (token, tokens->list) {
        is_past_a_by |= token_is_word(token, "by on");
        if (!starts_a_parameter(token))
            continue;
        const char *name = name_after(arena, token);
        const struct parameter *parameter = map_get(&values, name);
        const char *literal = parameter ? stand_in_for(arena, parameter, stand_in) : " (NULL)";
        if (!parameter && stand_in == STAND_IN_MARK)
            literal = mark_for(arena, tokens, token, name);
        size_t from = (size_t)(token->start - tokens->text);
        if (!parameter && stand_in == STAND_IN_NONE) {
            error_set(err, EINVAL, "the parameter $%s has no value", name);
            error_hint(err, "give one, or a default in a comment line: -- $%s = 'text'", name);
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
