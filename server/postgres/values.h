/* Values between the protocol's two formats and DuckDB's text. */
#pragma once

#include "base/postgres.h"
#include "engine/api/statement.h"

enum { NUMERIC_BASE_DIGITS = 4, NUMERIC_NEGATIVE = 0x4000 };

/* encode.c. How a result's column is sent. */
struct output {
    struct postgres_column column;
    bool is_binary;
    bool is_json;     /* it is sent from the row's JSON */
    bool is_verbatim; /* DuckDB's text is the value's bytes */
};
struct output output_for(struct postgres_column column, const char *duckdb_type, bool is_binary);
/* Whether a column that was described as the first can carry the values of the second. */
bool column_holds(struct postgres_column described, struct postgres_column actual);
/* Appends a value that is not NULL. False if it does not fit the type. */
bool value_encode(struct buf *out, const struct output *output, struct cell value);

/* decode.c. A value without a type must be text. The parameter lives in the arena, and has no name. */
bool value_decode(struct arena *arena, struct postgres_column column, bool is_binary, struct cell bytes,
                  struct parameter *parameter);
struct parameter value_stand_in(struct postgres_column column); /* a NULL of the type, which it must have */
