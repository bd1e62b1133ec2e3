/* pg_catalog and information_schema, as one reader may see them. Each reader's is a small DuckDB instance of its own,
 * which holds nothing else. Any thread may ask. */
#pragma once

#include "base/shown_table.h"
#include "engine/duck/db.h"
#include "engine/postgres/spellings.h"
#include "engine/query/outcome.h"

struct postgres_catalogs *postgres_catalogs_new(void);
void postgres_catalogs_free(struct postgres_catalogs *catalogs); /* accepts NULL */

struct catalog_query {
    struct postgres_catalogs *catalogs;
    struct postgres_context context;
    bool is_admin;
    shown_tables tables;
    strings databases;
    const char *sql; /* respelled */
    const struct cancel *cancel;
};

/* What they give lives in the arena. An error has its place in the SQL. */
bool catalog_describe(const struct catalog_query *query, struct arena *arena, columns *described, struct error *err);
/* For SQL with $names, as db_parameter_types(). */
bool catalog_parameter_types(const struct catalog_query *query, struct arena *arena, columns *types, struct error *err);
void catalog_answer(const struct catalog_query *query, struct outcome *outcome); /* a new one */
