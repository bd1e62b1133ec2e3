/* What a reader may see. One who is restricted gets a bound project of their own, whose DuckDB instances know only
 * their tables, rows and columns; so no form of SQL can name anything else. */
#pragma once

#include "engine/project/workspace.h"

/* Binds the look's rules, or failing that the last good ones, or failing that closes everything. */
void access_bind(struct bound_project *bound, struct db_call call, const char *builders_store, const char *project);
bool access_is_admin(const struct bound_project *bound, uid_t user);
/* The snapshot as this reader sees it. It lives in the arena, and borrows the one given. */
const struct snapshot *access_restrict(struct arena *arena, const struct snapshot *snapshot,
                                       const struct principal *reader, struct error *err);

/* NULL if the table is closed. Without restrictions, every table has a grant to all of it. */
const struct grant *access_grant(const struct bound_project *bound, const struct table *table);
/* Whether the reader may see all the columns of an expression over a model. */
bool access_allows(const struct bound_project *bound, const struct model *model, const struct expr *expr);
/* A scan of the rows that the reader may see, with every column. Nothing outside it runs on the others. */
const char *access_scan(struct arena *arena, const struct bound_project *bound, const struct table *table,
                        source_files files);
