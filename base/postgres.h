/* What the engine and the door both need to know of PostgreSQL: its types, and a connection's state. */
#pragma once

#include "base/rows.h"

#define POSTGRES_VERSION "15.0" /* whose protocol and catalog these are */
#define POSTGRES_VERSION_NUMBER "150000"

enum postgres_oid {
    OID_BOOL = 16,
    OID_BYTEA = 17,
    OID_CHAR = 18,
    OID_NAME = 19,
    OID_INT8 = 20,
    OID_INT2 = 21,
    OID_INT4 = 23,
    OID_TEXT = 25,
    OID_OID = 26,
    OID_JSON = 114,
    OID_FLOAT4 = 700,
    OID_FLOAT8 = 701,
    OID_UNKNOWN = 705,
    OID_BPCHAR = 1042,
    OID_VARCHAR = 1043,
    OID_DATE = 1082,
    OID_TIME = 1083,
    OID_TIMESTAMP = 1114,
    OID_TIMESTAMPTZ = 1184,
    OID_INTERVAL = 1186,
    OID_TIMETZ = 1266,
    OID_NUMERIC = 1700,
    OID_UUID = 2950,
    OID_JSONB = 3802,
};

struct postgres_type {
    enum postgres_oid oid;
    uint32_t array_oid;
    const char *name, *sql_name;
    int size; /* -1 if it varies */
    char category;
    const char *duckdb_name; /* of the type that holds its values */
};
extern const struct postgres_type postgres_types[]; /* up to one without a name */

/* The catalog's results have these two beside DuckDB's types. */
#define TYPE_OID "OID"
#define TYPE_LETTER "LETTER"

struct postgres_column {
    const struct postgres_type *type; /* or its elements' */
    bool is_array;
    int32_t modifier; /* a numeric's precision and scale, packed; or -1 */
};
/* Lists of plain values are arrays, other nested values are JSON, and what PostgreSQL lacks is text. */
struct postgres_column postgres_column_for(const char *duckdb_type);
struct postgres_column postgres_column_of(uint32_t oid); /* it has no type if that is none of ours */
uint32_t postgres_column_oid(struct postgres_column column);
void postgres_digits(struct postgres_column column, int *precision,
                     int *scale); /* it leaves them, if it has no modifier */

/* Reads {a,"b c",NULL}, of one dimension. */
bool postgres_array_read(struct arena *arena, const char *text, strings *items);

struct postgres_setting {
    const char *name, *value;
};
typedef VEC(struct postgres_setting) postgres_settings;
const struct postgres_setting *postgres_setting_named(postgres_settings settings, const char *name); /* or NULL */

struct postgres_connection {
    uint32_t process_id;
    postgres_settings settings;
    strings search_path;
};
