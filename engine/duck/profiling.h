/* DuckDB's own profile of a statement. Private to this folder. */
#pragma once

#include "base/profile.h"

#include <duckdb.h>

#define PROFILING_ON                                                                                                   \
    "SET enable_profiling = 'no_output'; SET custom_profiling_settings = '{\"OPERATOR_TYPE\": \"true\","               \
    " \"OPERATOR_TIMING\": \"true\", \"OPERATOR_CARDINALITY\": \"true\"}'"
#define PROFILING_OFF "PRAGMA disable_profiling"

/* Adds the operators of the statement that has last ended on the connection. Their names hold nothing of the SQL. */
void profiling_read(duckdb_connection connection, struct profile *profile);
