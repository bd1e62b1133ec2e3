/* POST /api/v1/projects/P/query. */
#include "server/http/exchange.h"

#include "base/document.h"
#include "base/text.h"

#include <float.h>
#include <string.h>

/* The fewest digits that read back as the same double, and so those that were written, unless they were too many for
 * one. */
static const char *spell_real(struct arena *arena, double number) {
    const char *text = NULL;
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG && (!text || strtod(text, NULL) != number); digits++)
        text = arena_printf(arena, "%.*g", digits, number);
    return text;
}

static struct parameter read_plain(struct place place) {
    struct arena *arena = place.document->arena;
    if (json_is_integer(place.json))
        return (struct parameter){.type = PARAMETER_NUMBER,
                                  .value =
                                      arena_printf(arena, "%" JSON_INTEGER_FORMAT, json_integer_value(place.json))};
    if (json_is_real(place.json))
        return (struct parameter){.type = PARAMETER_NUMBER, .value = spell_real(arena, json_real_value(place.json))};
    if (json_is_boolean(place.json))
        return (struct parameter){.type = PARAMETER_BOOLEAN, .value = json_is_true(place.json) ? "true" : "false"};
    if (json_is_object(place.json) || json_is_array(place.json))
        place_fail(place, "a value is text, a number, true, false, null, or a list of one of those kinds");
    return (struct parameter){.value = json_string_value(place.json)};
}

static struct parameter read_value(struct place place, const char *name) {
    struct parameter parameter =
        json_is_array(place.json) ? (struct parameter){.is_list = true, .value = ""} : read_plain(place);
    bool has_type = false;
    for (size_t i = 0; i < json_array_size(place.json); i++) {
        struct parameter item = read_plain(place_item(place, i));
        if (item.value && has_type && item.type != parameter.type)
            place_fail(place_item(place, i), "the items of a list must be of one kind");
        parameter.type = item.value ? item.type : parameter.type;
        has_type |= item.value != NULL;
        PUSH(place.document->arena, parameter.items, item.value);
    }
    parameter.name = name;
    return parameter;
}

static parameter_list read_parameters(struct place place) {
    struct arena *arena = place.document->arena;
    parameter_list parameters = {0};
    strings names = json_is_array(place.json) ? (strings){0} : place_object(place, NULL);
    for (size_t i = 0; i < json_array_size(place.json); i++)
        PUSH(arena, parameters, read_value(place_item(place, i), arena_printf(arena, "%zu", i + 1)));
    EACH (name, names)
        PUSH(arena, parameters, read_value(place_key(place, *name), *name));
    return parameters;
}

static size_t read_format(struct place place) {
    const char *suffix = place_text(place, "json");
    strings known = {0};
    for (size_t i = 0; i < ANSWER_FORMAT_COUNT; i++)
        PUSH(place.document->arena, known, answer_format_suffix(i));
    if (answer_format_named(suffix) < 0)
        place_fail_unknown(place, "format", suffix, known);
    return (size_t)MAX(answer_format_named(suffix), 0);
}

void handle_query(struct exchange *exchange) {
    struct arena *arena = exchange->arena;
    struct error err;
    struct session *session = open_project(exchange, exchange->rest);
    if (!session)
        return;
    struct document document = {.arena = arena, .file = "the body", .err = &err};
    struct place root = document_parse(&document, buf_text(&exchange->body), exchange->body.len);
    place_object(root, "sql params format");
    const char *sql = place_text(place_required(root, "sql"), "");
    size_t format = read_format(place_key(root, "format"));
    struct execution execution = {.parameters = read_parameters(place_key(root, "params")),
                                  .cancel = &exchange->client->cancel,
                                  .format = answer_format_suffix(format)};
    if (document.failed) {
        reply_error(exchange, &err);
        return;
    }
    struct answer *answer = statement_execute(
        statement_prepare(session, arena, (struct statement_text){.sql = sql, .size = strlen(sql)}), execution);
    const struct spool *bytes = answer_bytes(answer, format, &err);
    keep_answer(exchange, answer);
    tell_route(exchange, answer);
    if (bytes)
        reply_bytes(exchange, media_type(CONCAT(arena, ".", execution.format)), bytes);
    else
        reply_error(exchange, &err);
}
