/* Parameters are written into the SQL as literals, so that a statement is matched, cached and recorded as any other. */
#pragma once

#include "engine/api/statement.h"
#include "engine/sql/dialect.h"

strings parameters_find(struct arena *arena, const struct tokens *tokens);
/* The text with a literal for each, and where each went. Fails unless they are exactly the statement's `names`. */
bool parameters_fill(struct arena *arena, const struct tokens *tokens, strings names, struct execution execution,
                     struct translation *filled, struct error *err);
/* Moves an error's line and column from the filled text to the tokens'. */
void parameters_place_error(const struct tokens *tokens, const struct translation *filled, struct error *err);
