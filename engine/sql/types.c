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

bool type_is_integer(const char *type) {
    return type_integer_bits(type) > 0;
}

bool type_is_decimal(const char *type) {
    return type && text_starts(type, "DECIMAL(") && text_ends(type, ")");
}

int type_precision(const char *type) {
    return type_is_decimal(type) ? (int)cell_integer(type + strlen("DECIMAL(")) : 0;
}

int type_scale(const char *type) {
    const char *comma = type_is_decimal(type) ? strchr(type, ',') : NULL;
    return comma ? (int)cell_integer(comma + 1) : 0;
}

bool type_is_float(const char *type) {
    return text_equal(type, "DOUBLE") || text_equal(type, "FLOAT");
}

bool type_is_exact_number(const char *type) {
    return type_is_integer(type) || type_is_decimal(type);
}

bool type_is_number(const char *type) {
    return type_is_exact_number(type) || type_is_float(type);
}

bool type_is_timestamp(const char *type) {
    return type && text_starts(type, "TIMESTAMP") && !type_is_nested(type);
}

bool type_is_time_point(const char *type) {
    return type_is_timestamp(type) || text_equal(type, "DATE");
}

bool type_is_text(const char *type) {
    return type && !type_is_nested(type) && (name_listed(type, "VARCHAR BLOB JSON") || text_starts(type, "ENUM"));
}

bool type_is_nested(const char *type) {
    return type && (text_ends(type, "]") || text_starts(type, "STRUCT(") || text_starts(type, "MAP(") ||
                    text_starts(type, "UNION("));
}

bool type_equality_is_identity(const char *type) {
    return type_is_exact_number(type) || type_is_time_point(type) ||
           (type && name_listed(type, "VARCHAR BOOLEAN UUID BLOB TIME"));
}

const char *type_in_parquet(const char *type) {
    if (!type || type_is_nested(type))
        return NULL;
    if (type_integer_bits(type) >= 128)
        return "VARCHAR"; /* COPY would write a DOUBLE */
    if (text_equal(type, "TIMESTAMP_S") || text_equal(type, "TIMESTAMP_MS"))
        return "TIMESTAMP";
    return type_equality_is_identity(type) || type_is_float(type) ? type : "VARCHAR";
}
