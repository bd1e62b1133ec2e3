/* Sketches as SQL functions, for DuckDB to build and merge. Only our own SQL may call them. */
#pragma once

#include "engine/duck/db.h"

/* Gives an instance the SQL functions of every sketch kind K: the aggregates cuboidfs_K(input) and
 * cuboidfs_K_merge(state), and the scalars cuboidfs_K_READING(state) and cuboidfs_K_common(state, state).
 * No rows give a NULL state.
 *
 * DuckDB crashes if such an aggregate is called with OVER or ORDER BY. We never write those, and the guard
 * keeps users' SQL from naming the functions. */
bool sketches_register(struct db_call call);
