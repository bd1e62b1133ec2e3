/* Types and constants. */
#include "engine/sql/import.h"

#include "base/grid.h"
#include "base/number.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/sql/types.h"

#include <string.h>

const char *node_text(const json_t *node, const char *key) {
    const char *text = json_string_value(json_object_get(node, key));
    return text && text[0] ? text : NULL;
}

bool node_lists(const json_t *node, const char *key) {
    return json_array_size(json_object_get(node, key)) > 0;
}

bool node_is(const json_t *node, const char *key, const char *value) {
    return text_equal(node_text(node, key), value);
}

bool node_flag(const json_t *node, const char *key) {
    return json_is_true(json_object_get(node, key));
}

const char *node_lookup(const json_t *node, const char *key, const char *const pairs[][2], size_t count) {
    for (size_t i = 0; i < count; i++)
        if (node_is(node, key, pairs[i][0]))
            return pairs[i][1];
    return NULL;
}

strings import_names(struct importer *importer, const json_t *names) {
    strings list = {0};
    for (size_t i = 0; i < json_array_size(names); i++)
        PUSH(importer->arena, list, json_string_value(json_array_get(names, i)));
    return list;
}

struct expr *import_unsupported(struct importer *importer, const char *what) {
    if (!importer->unsupported)
        importer->unsupported = what ? what : "an unknown form";
    return expr_sql(importer->arena, "NULL");
}

static int small_number(const json_t *node, const char *key) {
    return (int)json_integer_value(json_object_get(node, key));
}

static const char *import_fields(struct importer *importer, const json_t *fields, bool named) {
    struct buf out = {.arena = importer->arena};
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i);
        buf_separate(&out, ", ");
        if (named && node_text(field, "first"))
            buf_printf(&out, "%s ", sql_name(importer->arena, node_text(field, "first")));
        buf_add(&out, import_type(importer, json_object_get(field, "second")));
    }
    return buf_text(&out);
}

const char *import_type(struct importer *importer, const json_t *type) {
    struct arena *arena = importer->arena;
    const char *id = node_text(type, "id");
    const json_t *info = json_object_get(type, "type_info"), *child = json_object_get(info, "child_type");
    if (id && !info)
        return id;
    if (text_equal(id, "DECIMAL"))
        return arena_printf(arena, "DECIMAL(%d,%d)", small_number(info, "width"), small_number(info, "scale"));
    if (text_equal(id, "LIST"))
        return arena_printf(arena, "%s[]", import_type(importer, child));
    if (text_equal(id, "ARRAY"))
        return arena_printf(arena, "%s[%d]", import_type(importer, child), small_number(info, "size"));
    if (text_equal(id, "STRUCT"))
        return arena_printf(arena, "STRUCT(%s)", import_fields(importer, json_object_get(info, "child_types"), true));
    if (text_equal(id, "MAP"))
        return arena_printf(
            arena, "MAP(%s)",
            import_fields(importer, json_object_get(json_object_get(child, "type_info"), "child_types"), false));
    if (text_equal(id, "USER") && name_equal(node_text(info, "user_type_name"), "json"))
        return "JSON";
    return import_unsupported(importer, arena_printf(arena, "a cast to %s", id ? id : "an unknown type"))->text;
}

static int128 import_integer(const json_t *number) {
    const char *digits = node_text(number, LONG_NUMBER_KEY);
    if (json_is_object(number) && !digits)
        return import_integer(json_object_get(number, "upper")) * ((int128)1 << 64) +
               import_integer(json_object_get(number, "lower"));
    int128 value = json_integer_value(number);
    if (digits)
        number_parse(digits, strlen(digits), 0, &value);
    return value;
}

/* A decimal literal's type comes from how many digits it is written with. */
static const char *spell_decimal(struct arena *arena, int128 value, const char *type) {
    char digits[NUMBER_TEXT_SIZE];
    int length = (int)number_format(digits, value < 0 ? -value : value, 0), width = type_precision(type);
    struct buf out = {.arena = arena};
    buf_add(&out, value < 0 ? "-" : "");
    for (int place = width; place > 0; place--) {
        buf_add(&out, place == type_scale(type) ? "." : "");
        buf_byte(&out, (char)(place > length ? '0' : digits[length - place]));
    }
    buf_add(&out, type_scale(type) ? "" : ".");
    return buf_text(&out);
}

struct expr *import_literal(struct importer *importer, const json_t *constant) {
    struct arena *arena = importer->arena;
    const json_t *value = json_object_get(constant, "value");
    struct expr *literal = expr_new(arena, EXPR_LITERAL, "NULL", (exprs){0});
    literal->type = import_type(importer, json_object_get(constant, "type"));
    if (node_flag(constant, "is_null"))
        return literal;
    if (text_equal(literal->type, "VARCHAR")) {
        literal->value = value ? json_string_value(value) : "";
        literal->text = sql_text(arena, literal->value);
        return literal;
    }
    char digits[NUMBER_TEXT_SIZE];
    if (name_listed(literal->type, "INTEGER BIGINT HUGEINT"))
        literal->value = arena_slice(arena, digits, number_format(digits, import_integer(value), 0));
    else if (text_equal(literal->type, "BOOLEAN")) /* in IS TRUE and its kin */
        literal->value = json_is_true(value) ? "true" : "false";
    else if (type_is_decimal(literal->type))
        literal->value = spell_decimal(arena, import_integer(value), literal->type);
    else if (text_equal(literal->type, "DOUBLE"))
        literal->value = arena_printf(arena, "%.16e",
                                      json_is_object(value) ? strtod(node_text(value, LONG_NUMBER_KEY), NULL)
                                                            : json_number_value(value));
    else
        return import_unsupported(importer, arena_printf(arena, "a constant of type %s", literal->type));
    literal->text = literal->value[0] == '-' ? arena_printf(arena, "(%s)", literal->value) : literal->value;
    return literal;
}
