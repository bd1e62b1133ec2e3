/* What a reader's catalog is made from. Private to this folder. */
#pragma once

#include "engine/postgres/catalog.h"

const char *given_tables_sql(struct arena *arena, const struct catalog_query *query);              /* fills them */
const char *given_settings_sql(struct arena *arena, const struct postgres_connection *connection); /* a query */
