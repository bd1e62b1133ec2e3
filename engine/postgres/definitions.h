/* The catalog's tables and functions, as the SQL files here define them. */
#pragma once

#include "base/arena.h"

#define STANDARD_SCHEMA "standard_schema" /* for information_schema, which is DuckDB's own */
#define OBJECT_TYPES "regclass regtype regnamespace regrole regproc regprocedure"

/* The first needs nothing. The second needs the given_ tables filled. */
const char *catalog_tables_sql(void);
const char *catalog_contents_sql(void);
/* Names are in lower case, without a schema. */
bool catalog_defines(const char *name);
bool catalog_defines_table_function(const char *name);
