/* The types of expressions and queries, and the values of constants, asked of DuckDB once each. Any thread may ask. */
#pragma once

#include "engine/duck/db.h"
#include "engine/sql/tree.h"

struct typing;
struct typing *typing_new(struct arena *arena, struct db *binder); /* it lasts as long as the arena */
/* NULL if a part of it does not bind; whether aggregates stand where they may is not judged. The text lives in `arena`.
 */
const char *typing_of(struct typing *typing, struct arena *arena, struct expr *expr);
const char *typing_ask(struct typing *typing, struct arena *arena, struct expr *expr); /* of DuckDB, whole and anew */
/* As db_describe(), db_parameter_types() and db_query(), on the typing's binder. The last is for a query that reads no
 * table and no clock. */
bool typing_describe(struct typing *typing, struct db_call call, const char *query, columns *described);
bool typing_parameter_types(struct typing *typing, struct db_call call, const char *query, columns *types);
bool typing_evaluate(struct typing *typing, struct db_call call, const char *query, size_t width, grid *rows);
