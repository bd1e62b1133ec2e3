#include "engine/lake/schema.h"

#include "base/map.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

enum { DEEPEST = 32, MOST_DIGITS = 38 };
enum dialect { DELTA, ICEBERG };

static const struct {
    const char *names[2], *type;
} plain_types[] = {
    {{"boolean", "boolean"}, "BOOLEAN"},
    {{"byte", NULL}, "TINYINT"},
    {{"short", NULL}, "SMALLINT"},
    {{"integer", "int"}, "INTEGER"},
    {{"long", "long"}, "BIGINT"},
    {{"float", "float"}, "FLOAT"},
    {{"double", "double"}, "DOUBLE"},
    {{"string", "string"}, "VARCHAR"},
    {{"binary", "binary"}, "BLOB"},
    {{"date", "date"}, "DATE"},
    {{NULL, "time"}, "TIME"},
    {{NULL, "uuid"}, "UUID"},
    {{"timestamp_ntz", "timestamp"}, "TIMESTAMP"},
    {{"timestamp", "timestamptz"}, "TIMESTAMP WITH TIME ZONE"},
    {{"void", NULL}, "INTEGER"},
};

struct parser {
    struct arena *arena;
    enum dialect dialect;
    bool maps_columns;
    struct error *err;
};

static const char *plain_type(const struct parser *parser, const char *name) {
    if (text_starts(name, "decimal(") && strchr(name, ',')) {
        long digits = strtol(name + strlen("decimal("), NULL, 10), scale = strtol(strchr(name, ',') + 1, NULL, 10);
        bool fits = digits > 0 && digits <= MOST_DIGITS && scale >= 0 && scale <= digits;
        return fits ? arena_printf(parser->arena, "DECIMAL(%ld,%ld)", digits, scale) : NULL;
    }
    for (size_t i = 0; i < COUNT_OF(plain_types); i++)
        if (text_equal(plain_types[i].names[parser->dialect], name))
            return plain_types[i].type;
    return text_starts(name, "fixed[") ? "BLOB" : NULL;
}

/* The entry of Iceberg's name mapping for an id, at any depth. */
static const json_t *mapped_names(const json_t *mapping, int64_t id) {
    for (size_t i = 0; i < json_array_size(mapping); i++) {
        const json_t *entry = json_array_get(mapping, i),
                     *names = json_integer_at(entry, "field-id", -1) == id
                                  ? json_object_get(entry, "names")
                                  : mapped_names(json_object_get(entry, "fields"), id);
        if (names)
            return names;
    }
    return NULL;
}

static bool name_field(const struct parser *parser, const json_t *json, const json_t *mapping,
                       struct lake_field *field) {
    const json_t *metadata = json_object_get(json, "metadata");
    *field = (struct lake_field){.name = json_text_at(json, "name")};
    if (parser->dialect == DELTA) {
        field->id = json_integer_at(metadata, "delta.columnMapping.id", -1);
        field->key = parser->maps_columns ? json_text_at(metadata, "delta.columnMapping.physicalName") : field->name;
        PUSH(parser->arena, field->stored_names, field->key);
    } else {
        field->id = json_integer_at(json, "id", -1);
        field->key = field->id < 0 ? NULL : arena_printf(parser->arena, "%" PRId64, field->id);
        const json_t *names = mapped_names(mapping, field->id);
        for (size_t i = 0; i < json_array_size(names); i++)
            if (json_is_string(json_array_get(names, i)))
                PUSH(parser->arena, field->stored_names, json_string_value(json_array_get(names, i)));
    }
    const json_t *fallback = json_object_get(json, "initial-default");
    if (field->name && fallback && !json_is_null(fallback))
        return fail(parser->err, ENOTSUP, "the column %s has an initial default, which cannot be read", field->name);
    return (field->name && *field->name && field->key) ||
           fail(parser->err, EINVAL, "a field of its schema has no name or no id");
}

static bool read_type(const struct parser *parser, const json_t *type, const json_t *mapping, size_t depth,
                      struct lake_field *field);

static bool read_fields(const struct parser *parser, const json_t *type, const json_t *mapping, size_t depth,
                        lake_fields *fields) {
    const json_t *list = json_object_get(type, "fields");
    struct map names = {.arena = parser->arena};
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct lake_field field;
        if (!name_field(parser, json_array_get(list, i), mapping, &field) ||
            !read_type(parser, json_object_get(json_array_get(list, i), "type"), mapping, depth + 1, &field))
            return false;
        const char *folded = text_lower(parser->arena, field.name);
        if (map_get(&names, folded))
            return fail(parser->err, EINVAL, "two of its columns are named %s, but for letter case", field.name);
        map_put(&names, folded, folded);
        PUSH(parser->arena, *fields, field);
    }
    return fields->len || fail(parser->err, EINVAL, "its schema has a struct without fields");
}

static bool read_child(const struct parser *parser, const json_t *type, const json_t *mapping, size_t depth,
                       struct lake_field *parent) {
    struct lake_field child = {.name = parent->name};
    bool ok = read_type(parser, type, mapping, depth + 1, &child);
    PUSH(parser->arena, parent->children, child);
    return ok;
}

static bool read_type(const struct parser *parser, const json_t *type, const json_t *mapping, size_t depth,
                      struct lake_field *field) {
    const char *name = json_is_string(type) ? json_string_value(type) : json_text_at(type, "type");
    bool is_delta = parser->dialect == DELTA;
    if (depth > DEEPEST)
        return fail(parser->err, EINVAL, "the column %s is nested more than %d deep", field->name, DEEPEST);
    if (text_equal(name, "struct")) {
        field->shape = LAKE_STRUCT;
        return read_fields(parser, type, mapping, depth, &field->children);
    }
    if (text_equal(name, is_delta ? "array" : "list")) {
        field->shape = LAKE_LIST;
        return read_child(parser, json_object_get(type, is_delta ? "elementType" : "element"), mapping, depth, field);
    }
    if (text_equal(name, "map")) {
        field->shape = LAKE_MAP;
        return read_child(parser, json_object_get(type, is_delta ? "keyType" : "key"), mapping, depth, field) &&
               read_child(parser, json_object_get(type, is_delta ? "valueType" : "value"), mapping, depth, field);
    }
    field->type = name ? plain_type(parser, name) : NULL;
    return field->type || fail(parser->err, EINVAL, "the column %s has the type %s, which cannot be read", field->name,
                               name ? name : "null");
}

bool lake_schema_of_delta(struct arena *arena, const json_t *type, bool maps_columns, lake_fields *fields,
                          struct error *err) {
    struct parser parser = {.arena = arena, .dialect = DELTA, .maps_columns = maps_columns, .err = err};
    *fields = (lake_fields){0};
    return read_fields(&parser, type, NULL, 0, fields);
}

bool lake_schema_of_iceberg(struct arena *arena, const json_t *type, const json_t *name_mapping, lake_fields *fields,
                            struct error *err) {
    struct parser parser = {.arena = arena, .dialect = ICEBERG, .err = err};
    *fields = (lake_fields){0};
    return read_fields(&parser, type, name_mapping, 0, fields);
}
