/* Parameters that come as JSON. */
#include "server/http/exchange.h"

#include "base/text.h"

#include <float.h>
#include <string.h>

/* The fewest digits that read back as the same double, and so those that were written, unless they were too many for
 * one. */
static const char *spell_real(struct arena *arena, double number) {
    const char *text = NULL;
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG && (!text || strtod(text, NULL) != number); digits++)
        text = arena_printf(arena, "%.*g", digits, number);
    return strpbrk(text, ".e") ? text : CONCAT(arena, text, ".0");
}

struct parameter parameter_from_json(struct place place) {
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
        json_is_array(place.json) ? (struct parameter){.is_list = true, .value = ""} : parameter_from_json(place);
    bool has_type = false;
    for (size_t i = 0; i < json_array_size(place.json); i++) {
        struct parameter item = parameter_from_json(place_item(place, i));
        if (item.value && has_type && item.type != parameter.type)
            place_fail(place_item(place, i), "the items of a list must be of one kind");
        parameter.type = item.value ? item.type : parameter.type;
        has_type |= item.value != NULL;
        PUSH(place.document->arena, parameter.items, item.value);
    }
    parameter.name = name;
    return parameter;
}

parameter_list parameters_from_json(struct place place) {
    struct arena *arena = place.document->arena;
    parameter_list parameters = {0};
    strings names = json_is_array(place.json) ? (strings){0} : place_object(place, NULL);
    for (size_t i = 0; i < json_array_size(place.json); i++)
        PUSH(arena, parameters, read_value(place_item(place, i), arena_printf(arena, "%zu", i + 1)));
    EACH (name, names)
        PUSH(arena, parameters, read_value(place_key(place, *name), *name));
    return parameters;
}
