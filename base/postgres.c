#include "base/postgres.h"

#include "base/text.h"

#include <assert.h>
#include <string.h>

enum { MODIFIER_BASE = 4 };
#define SPACES " \t\r\n"

const struct postgres_type postgres_types[] = {
    {OID_BOOL, 1000, "bool", "boolean", 1, 'B', "BOOLEAN"},
    {OID_BYTEA, 1001, "bytea", "bytea", -1, 'U', "BLOB"},
    {OID_INT8, 1016, "int8", "bigint", 8, 'N', "BIGINT"},
    {OID_INT4, 1007, "int4", "integer", 4, 'N', "INTEGER"},
    {OID_INT2, 1005, "int2", "smallint", 2, 'N', "SMALLINT"},
    {OID_TEXT, 1009, "text", "text", -1, 'S', "VARCHAR"},
    {OID_JSON, 199, "json", "json", -1, 'U', "JSON"},
    {OID_FLOAT4, 1021, "float4", "real", 4, 'N', "FLOAT"},
    {OID_FLOAT8, 1022, "float8", "double precision", 8, 'N', "DOUBLE"},
    {OID_DATE, 1182, "date", "date", 4, 'D', "DATE"},
    {OID_TIME, 1183, "time", "time without time zone", 8, 'D', "TIME"},
    {OID_TIMESTAMP, 1115, "timestamp", "timestamp without time zone", 8, 'D', "TIMESTAMP"},
    {OID_TIMESTAMPTZ, 1185, "timestamptz", "timestamp with time zone", 8, 'D', "TIMESTAMP WITH TIME ZONE"},
    {OID_INTERVAL, 1187, "interval", "interval", 16, 'T', "INTERVAL"},
    {OID_TIMETZ, 1270, "timetz", "time with time zone", 12, 'D', "TIME WITH TIME ZONE"},
    {OID_NUMERIC, 1231, "numeric", "numeric", -1, 'N', "DECIMAL(38,10)"},
    {OID_UUID, 2951, "uuid", "uuid", 16, 'U', "UUID"},
    /* No table's column is given as one of these. */
    {OID_CHAR, 1002, "char", "\"char\"", 1, 'Z', "VARCHAR"},
    {OID_NAME, 1003, "name", "name", 64, 'S', "VARCHAR"},
    {OID_OID, 1028, "oid", "oid", 4, 'N', "UINTEGER"},
    {OID_BPCHAR, 1014, "bpchar", "character", -1, 'S', "VARCHAR"},
    {OID_VARCHAR, 1015, "varchar", "character varying", -1, 'S', "VARCHAR"},
    {OID_JSONB, 3807, "jsonb", "jsonb", -1, 'U', "JSON"},
    {0},
};

/* DuckDB's types that go as another, or under another name. */
static const struct {
    const char *name;
    enum postgres_oid oid;
    int digits;
} stand_ins[] = {
    {"TINYINT", OID_INT2, 0},
    {"UTINYINT", OID_INT2, 0},
    {"USMALLINT", OID_INT4, 0},
    {"UINTEGER", OID_INT8, 0},
    {"UBIGINT", OID_NUMERIC, 20},
    {"HUGEINT", OID_NUMERIC, 39},
    {"UHUGEINT", OID_NUMERIC, 39},
    {"BIGNUM", OID_NUMERIC, 0},
    {"DECIMAL", OID_NUMERIC, 0},
    {"TIMESTAMP_S", OID_TIMESTAMP, 0},
    {"TIMESTAMP_MS", OID_TIMESTAMP, 0},
    {"TIMESTAMP_NS", OID_TIMESTAMP, 0},
    {"TIME_NS", OID_TIME, 0},
    {TYPE_OID, OID_OID, 0},
    {TYPE_LETTER, OID_CHAR, 0},
    {"STRUCT", OID_JSON, 0},
    {"MAP", OID_JSON, 0},
    {"UNION", OID_JSON, 0},
};

static bool starts_with_name(const char *type, size_t length, const char *name) {
    return strncmp(type, name, length) == 0 && !name[length];
}

static struct postgres_column plain_column_for(const char *type) {
    size_t length = strcspn(type, "([");
    for (size_t i = 0; i < COUNT_OF(stand_ins); i++) {
        if (!starts_with_name(type, length, stand_ins[i].name))
            continue;
        struct postgres_column column = postgres_column_of(stand_ins[i].oid);
        long digits = stand_ins[i].digits, scale = 0;
        if (stand_ins[i].oid == OID_NUMERIC && type[length] == '(') {
            char *comma;
            digits = strtol(type + length + 1, &comma, 10);
            scale = strtol(comma + 1, NULL, 10);
        }
        column.modifier = digits ? (int32_t)(digits << 16 | scale) + MODIFIER_BASE : -1;
        return column;
    }
    for (const struct postgres_type *known = postgres_types; known->name; known++)
        if (starts_with_name(type, length, known->duckdb_name))
            return postgres_column_of(known->oid);
    return postgres_column_of(OID_TEXT);
}

struct postgres_column postgres_column_for(const char *duckdb_type) {
    struct postgres_column column = plain_column_for(duckdb_type);
    assert(column.type);
    if (!text_ends(duckdb_type, "]"))
        return column;
    if (column.type->oid == OID_JSON || strrchr(duckdb_type, '[')[-1] == ']')
        return postgres_column_of(OID_JSON);
    column.is_array = true;
    return column;
}

struct postgres_column postgres_column_of(uint32_t oid) {
    for (const struct postgres_type *type = postgres_types; type->name; type++)
        if (oid == type->oid || oid == type->array_oid)
            return (struct postgres_column){.type = type, .is_array = oid != type->oid, .modifier = -1};
    return (struct postgres_column){.modifier = -1};
}

uint32_t postgres_column_oid(struct postgres_column column) {
    return column.is_array ? column.type->array_oid : column.type->oid;
}

void postgres_digits(struct postgres_column column, int *precision, int *scale) {
    if (column.modifier < MODIFIER_BASE)
        return;
    *precision = (column.modifier - MODIFIER_BASE) >> 16;
    *scale = (column.modifier - MODIFIER_BASE) & UINT16_MAX;
}

/* Gives what follows the item, or NULL. */
static const char *read_item(struct arena *arena, const char *at, strings *items) {
    struct buf item = {.arena = arena};
    bool is_quoted = *at == '"';
    size_t kept = 0;
    for (at += is_quoted; *at && !strchr(is_quoted ? "\"" : "\",{}", *at); at++) {
        bool is_escaped = *at == '\\' && at[1];
        at += is_escaped;
        buf_byte(&item, *at);
        kept = is_quoted || is_escaped || !strchr(SPACES, *at) ? item.len : kept;
    }
    if (is_quoted ? *at != '"' : !kept)
        return NULL;
    buf_truncate(&item, kept);
    PUSH(arena, *items, !is_quoted && name_equal(buf_text(&item), "NULL") ? NULL : buf_text(&item));
    return at + is_quoted + strspn(at + is_quoted, SPACES);
}

bool postgres_array_read(struct arena *arena, const char *text, strings *items) {
    const char *at = text + strspn(text, SPACES);
    *items = (strings){0};
    if (*at != '{')
        return false;
    at += 1 + strspn(at + 1, SPACES);
    while (*at != '}') {
        if (items->len && *at++ != ',')
            return false;
        if (!(at = read_item(arena, at + strspn(at, SPACES), items)))
            return false;
    }
    return !at[1 + strspn(at + 1, SPACES)];
}

const struct postgres_setting *postgres_setting_named(postgres_settings settings, const char *name) {
    EACH (setting, settings)
        if (name_equal(setting->name, name))
            return setting;
    return NULL;
}
