/* SQL as Kylin's users and JDBC/ODBC drivers write it, respelled for DuckDB in one pass over the tokens.
 * Only forms that DuckDB itself would not run are touched. */
#pragma once

#include "engine/duck/db.h"
#include "engine/sql/edits.h"
#include "engine/sql/tree.h"

/* The text has no closing semicolons.
 * With `dates_as_text`, date_trunc and to_timestamp take text, as Kylin's do: for SQL that does not bind without. */
struct translation dialect_translate(struct arena *arena, const struct tokens *tokens, bool dates_as_text);

/* Defines the functions which translated SQL may call. */
bool dialect_register(struct db_call call);
/* Whether release 0.1 may have given this node another value. Its columns must have their types. */
bool dialect_was_wrong(const struct expr *call, const char *time_zone);
