/* DuckDB's failures as ours. The code and the cause come from the type of its exception; its words decide only whether
 * a disk is full, which no type tells. Its advice on settings is dropped. */
#pragma once

#include "base/error.h"

/* Turns DuckDB's report of a failure in `sql` into an error. Returns its place in sql, in bytes, or -1. */
ptrdiff_t db_error_read(const char *report, const char *sql, struct error *err);
/* The same for the parts of a report; position may be NULL. */
ptrdiff_t db_error_from(const char *kind, const char *message, const char *position, const char *sql,
                        struct error *err);
