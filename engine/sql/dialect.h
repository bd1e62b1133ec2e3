/* SQL as Kylin's users and JDBC/ODBC drivers write it, respelled for DuckDB in one pass over the tokens.
 * Only forms that DuckDB itself would not run are touched. */
#pragma once

#include "engine/duck/db.h"
#include "engine/sql/token.h"
#include "engine/sql/tree.h"

struct respelling {
    size_t from, from_length; /* in the user's text */
    size_t to, to_length;     /* in ours */
};

struct translation {
    const char *text; /* without its closing semicolons */
    VEC(struct respelling) changes;
};

/* With `dates_as_text`, date_trunc and to_timestamp take text, as Kylin's do: for SQL that does not bind without. */
struct translation dialect_translate(struct arena *arena, const struct tokens *tokens, bool dates_as_text);
size_t dialect_original_offset(const struct translation *translation, size_t offset);

/* Defines the functions which translated SQL may call. */
bool dialect_register(struct db_call call);
/* Whether release 0.1 may have given this node another value. Its columns must have their types. */
bool dialect_was_wrong(const struct expr *call, const char *time_zone);
