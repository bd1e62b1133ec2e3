/* Answering from indexes a PIVOT that takes its columns from the data. Private to the engine. */
#pragma once

#include "engine/plan/plan.h"
#include "engine/query/bound_statement.h"

/* Where indexes give the values, it binds the statement anew with them written in, and says so. */
bool pivot_close(struct plan_request request, const struct tokens *tokens, struct bound_statement *statement);
