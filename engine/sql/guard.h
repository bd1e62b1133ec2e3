/* Keeps users' SQL to the project's tables. This refuses what would reveal or change the instance that runs it;
 * files are out of reach because every query is first bound in an instance that can open none. */
#pragma once

#include "engine/sql/parse.h"
#include "meta/project_def.h"

#define INTERNAL_PREFIX "cuboidfs_" /* of the functions and schemas that only our own SQL may name */

/* Sets *about_schema for a query on information_schema, which needs no data. Fails with EACCES. */
bool guard_check(const struct mentions *mentions, const struct project_def *project, bool *about_schema,
                 struct error *err);
