/* Keeps users' SQL to the project's tables. This refuses what would reveal or change the instance that runs it;
 * files are out of reach because every query is first bound in an instance that can open none. */
#pragma once

#include "base/product.h"
#include "engine/sql/parse.h"
#include "engine/sql/token.h"
#include "meta/project_def.h"

#define INTERNAL_PREFIX "cuboidfs_" /* of the functions and schemas that only our own SQL may name */

enum { SQL_DEPTH_LIMIT = 200 };

/* Sets *about_schema for a query on information_schema, which needs no data. Fails with EACCES. */
bool guard_check(const struct mentions *mentions, const struct project_def *project, bool *about_schema,
                 struct error *err);

/* SQL in a definition: one expression in the dialect, which may call no more than a query may. */
struct expr *guard_parse_expression(struct db_call call, const char *sql);
/* Refuses text that is too long or too deeply nested to hand to the parser. */
bool guard_tokenize(struct arena *arena, const char *sql, struct tokens *tokens, struct error *err);
