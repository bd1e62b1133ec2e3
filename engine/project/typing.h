/* The types of resolved expressions, asked of DuckDB once each. Any thread may ask. */
#pragma once

#include "engine/duck/db.h"
#include "engine/sql/tree.h"

struct typing;
struct typing *typing_new(struct arena *arena, struct db *binder); /* it lasts as long as the arena */
/* NULL if the expression does not bind by itself. The text lives in `arena`. */
const char *typing_of(struct typing *typing, struct arena *arena, struct expr *expr);
