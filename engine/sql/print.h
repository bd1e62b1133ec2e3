/* Trees as SQL. Every operation is bracketed and every name quoted, so DuckDB parses the same tree back. */
#pragma once

#include "engine/sql/tree.h"

/* All the CTEs that it reaches come first, under unique names: any part of a statement prints as a whole one. */
const char *print_query(struct arena *arena, struct query *query);
const char *print_expr(struct arena *arena, const struct expr *expr);
/* The alias of relation n, under which its resolved columns are printed. */
const char *print_relation(struct arena *arena, size_t relation);

/* For messages: columns by their bare names, and few brackets. */
const char *print_for_user(struct arena *arena, const struct expr *expr);

/* Text that is the same for expressions that must have the same value and type: operands that commute are in
 * a set order, and columns carry their types. With `relations`, relation n is spelled relations[n]. */
const char *expr_key(struct arena *arena, const struct expr *expr, const char *const *relations);
/* Stores each node's key in it, for a tree that the caller owns and will ask about often. Returns the root's. */
const char *expr_keep_keys(struct arena *arena, struct expr *expr);
