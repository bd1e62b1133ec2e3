/* From names to the columns that they stand for. Results live in the arena, and share what is unchanged. */
#pragma once

#include "engine/sql/tree.h"

/* A copy of an expression with each name replaced by resolve(name), but for lambdas' parameters.
 * NULL as soon as resolve gives NULL. Subqueries are left as they are. `within_aggregate` tells the resolver
 * that the name stands in an aggregate's arguments. */
struct expr *resolve_names(struct arena *arena, struct expr *expr,
                           struct expr *(*resolve)(void *context, struct expr *name, bool within_aggregate),
                           void *context);
/* `column` with the rest of a dotted name, from names.at[first] on, as struct fields. */
struct expr *resolve_fields(struct arena *arena, struct expr *column, strings names, size_t first);
