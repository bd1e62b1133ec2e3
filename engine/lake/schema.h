/* The columns of a lake table. Delta Lake and Iceberg write them in much the same JSON. */
#pragma once

#include "base/error.h"

#include <jansson.h>

enum lake_shape { LAKE_PLAIN, LAKE_STRUCT, LAKE_LIST, LAKE_MAP };

struct lake_field;
typedef VEC(struct lake_field) lake_fields;

struct lake_field {
    const char *name;
    int64_t id;           /* in Parquet's footer, if the table goes by ids */
    strings stored_names; /* in a file that is read by names, the likeliest first */
    const char *key;      /* of its value among a file's constants */
    bool is_partition;    /* it has that value, whatever the file holds */
    enum lake_shape shape;
    const char *type;     /* of a plain one, as DuckDB spells it */
    lake_fields children; /* a struct's fields; a list's element; a map's key and value */
};

/* These take a struct type. The fields borrow its texts. A type that cannot be read is refused by name. */
bool lake_schema_of_delta(struct arena *arena, const json_t *type, bool maps_columns, lake_fields *fields,
                          struct error *err);
/* `name_mapping` is for files without ids, and may be NULL. */
bool lake_schema_of_iceberg(struct arena *arena, const json_t *type, const json_t *name_mapping, lake_fields *fields,
                            struct error *err);

/* For the formats' JSON, whose absent and null values are alike. */
static inline const char *json_text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static inline int64_t json_integer_at(const json_t *object, const char *key, int64_t fallback) {
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) ? json_integer_value(value) : fallback;
}
