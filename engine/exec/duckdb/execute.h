/* Runs a statement on DuckDB, and keeps its rows. */
#pragma once

#include "engine/duck/db.h"
#include "engine/output/result.h"

/* The result has its columns and limits already. Unless the query has a LIMIT, the default one applies. After a failure
 * the result may hold some rows. */
bool execute_on_duckdb(struct db_call call, const char *query, bool has_limit, struct result *result);
