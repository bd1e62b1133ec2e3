/* models.NAME, a model as one table, and MEASURE() on it. Both are spelled out before binding, so they hit what that
 * text would hit, and the reader's rules apply to it as to any other. */
#pragma once

#include "engine/project/access.h"
#include "engine/sql/parse.h"

/* Replaces `sql` if the statement has either, and then spoils its tree. The call is on the bound project's binder. */
bool model_tables_expand(struct db_call call, const struct bound_project *bound, const struct parsed_statement *parsed,
                         const char **sql);
