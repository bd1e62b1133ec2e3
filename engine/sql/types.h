/* Questions about types, which are carried as DuckDB spells them, since they have parameters and parts. Decisions go by
 * their kind. Each accepts NULL, and answers no. */
#pragma once

#include "base/arena.h"

#define TYPE_TIMESTAMPTZ "TIMESTAMP WITH TIME ZONE"

enum type_kind {
    KIND_OTHER,
    KIND_BOOLEAN,
    KIND_INTEGER, /* of any width */
    KIND_DECIMAL,
    KIND_FLOAT,
    KIND_DOUBLE,
    KIND_VARCHAR,
    KIND_BLOB,
    KIND_JSON,
    KIND_ENUM,
    KIND_UUID,
    KIND_TIME,
    KIND_DATE,
    KIND_TIMESTAMP,
    KIND_TIMESTAMP_S,
    KIND_TIMESTAMP_MS,
    KIND_TIMESTAMP_NS,
    KIND_TIMESTAMPTZ,
    KIND_NESTED,
};
enum type_kind type_kind(const char *type);
bool type_is(const char *type, enum type_kind kind);

int type_integer_bits(const char *type); /* that a signed integer needs to hold all its values, or 0 */
int type_scale(const char *type);        /* of a DECIMAL, else 0 */
int type_precision(const char *type);    /* of a DECIMAL, else 0 */
bool type_is_integer(const char *type);
bool type_is_decimal(const char *type);
bool type_is_float(const char *type);
bool type_is_exact_number(const char *type);
bool type_is_number(const char *type);
bool type_is_timestamp(const char *type);  /* of any precision, with or without a zone */
bool type_is_time_point(const char *type); /* a timestamp or a DATE */
bool type_is_text(const char *type);       /* its values can be spelled with any characters */
bool type_is_nested(const char *type);
/* Whether two values that compare equal are the same value; 0.0 and -0.0 are not, nor 1 month and 30 days. */
bool type_equality_is_identity(const char *type);
/* The type in which a Parquet file keeps such values unchanged; NULL if there is none. */
const char *type_in_parquet(const char *type);
