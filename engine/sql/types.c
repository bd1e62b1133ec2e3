#include "engine/sql/types.h"

#include "base/grid.h"
#include "base/text.h"

#include <string.h>

int type_integer_bits(const char *type) {
    static const char *const names[] = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT"};
    bool is_unsigned = type && type[0] == 'U';
    for (size_t i = 0; type && i < COUNT_OF(names); i++)
        if (text_equal(type + is_unsigned, names[i]))
            return (8 << i) + is_unsigned;
    return 0;
}

enum type_kind type_kind(const char *type) {
    static const char *const plain[] = {[KIND_BOOLEAN] = "BOOLEAN",
                                        [KIND_FLOAT] = "FLOAT",
                                        [KIND_DOUBLE] = "DOUBLE",
                                        [KIND_VARCHAR] = "VARCHAR",
                                        [KIND_BLOB] = "BLOB",
                                        [KIND_JSON] = "JSON",
                                        [KIND_UUID] = "UUID",
                                        [KIND_TIME] = "TIME",
                                        [KIND_DATE] = "DATE",
                                        [KIND_TIMESTAMP] = "TIMESTAMP",
                                        [KIND_TIMESTAMP_S] = "TIMESTAMP_S",
                                        [KIND_TIMESTAMP_MS] = "TIMESTAMP_MS",
                                        [KIND_TIMESTAMP_NS] = "TIMESTAMP_NS",
                                        [KIND_TIMESTAMPTZ] = TYPE_TIMESTAMPTZ};
    if (!type)
        return KIND_OTHER;
    for (size_t kind = 0; kind < COUNT_OF(plain); kind++)
        if (plain[kind] && *plain[kind] == *type && strcmp(plain[kind], type) == 0)
            return (enum type_kind)kind;
    if (type_integer_bits(type))
        return KIND_INTEGER;
    if (text_ends(type, "]") || text_starts(type, "STRUCT(") || text_starts(type, "MAP(") ||
        text_starts(type, "UNION("))
        return KIND_NESTED;
    if (text_starts(type, "DECIMAL("))
        return KIND_DECIMAL;
    return text_starts(type, "ENUM") ? KIND_ENUM : KIND_OTHER;
}

#define ONE(kind) (1U << (kind))
enum {
    EXACT_NUMBERS = ONE(KIND_INTEGER) | ONE(KIND_DECIMAL),
    FLOATS = ONE(KIND_FLOAT) | ONE(KIND_DOUBLE),
    TIMESTAMPS = ONE(KIND_TIMESTAMP) | ONE(KIND_TIMESTAMP_S) | ONE(KIND_TIMESTAMP_MS) | ONE(KIND_TIMESTAMP_NS) |
                 ONE(KIND_TIMESTAMPTZ),
    TIME_POINTS = TIMESTAMPS | ONE(KIND_DATE),
};

static bool is_among(const char *type, unsigned kinds) {
    return ONE(type_kind(type)) & kinds;
}

bool type_is(const char *type, enum type_kind kind) {
    return type_kind(type) == kind;
}

bool type_is_integer(const char *type) {
    return type_is(type, KIND_INTEGER);
}

bool type_is_decimal(const char *type) {
    return type_is(type, KIND_DECIMAL);
}

int type_precision(const char *type) {
    return type_is_decimal(type) ? (int)cell_integer(type + strlen("DECIMAL(")) : 0;
}

int type_scale(const char *type) {
    const char *comma = type_is_decimal(type) ? strchr(type, ',') : NULL;
    return comma ? (int)cell_integer(comma + 1) : 0;
}

bool type_is_float(const char *type) {
    return is_among(type, FLOATS);
}

bool type_is_exact_number(const char *type) {
    return is_among(type, EXACT_NUMBERS);
}

bool type_is_number(const char *type) {
    return is_among(type, EXACT_NUMBERS | FLOATS);
}

bool type_is_timestamp(const char *type) {
    return is_among(type, TIMESTAMPS);
}

bool type_is_time_point(const char *type) {
    return is_among(type, TIME_POINTS);
}

bool type_is_text(const char *type) {
    return is_among(type, ONE(KIND_VARCHAR) | ONE(KIND_BLOB) | ONE(KIND_JSON) | ONE(KIND_ENUM));
}

bool type_is_nested(const char *type) {
    return type_is(type, KIND_NESTED);
}

bool type_equality_is_identity(const char *type) {
    return is_among(type, EXACT_NUMBERS | TIME_POINTS | ONE(KIND_VARCHAR) | ONE(KIND_BOOLEAN) | ONE(KIND_UUID) |
                              ONE(KIND_BLOB) | ONE(KIND_TIME));
}

const char *type_in_parquet(const char *type) {
    if (!type || type_is_nested(type))
        return NULL;
    if (type_integer_bits(type) >= 128)
        return "VARCHAR"; /* COPY would write a DOUBLE */
    if (is_among(type, ONE(KIND_TIMESTAMP_S) | ONE(KIND_TIMESTAMP_MS)))
        return "TIMESTAMP";
    return type_equality_is_identity(type) || type_is_float(type) ? type : "VARCHAR";
}
