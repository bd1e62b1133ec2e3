/* The types of the commonest operations, so that DuckDB need not be asked. */
#pragma once

#include "engine/sql/tree.h"

/* `types` has one for each of the node's operands, or NULL where it is not known. With a type, DuckDB is sure to bind
 * the node; NULL says nothing. */
const char *type_by_rule(struct arena *arena, const struct expr *node, const char *const *types);
