/* A model's own joins, as far as the reader may see their tables and keys. */
#pragma once

#include "engine/project/access.h"

bool model_check_open(const struct bound_project *bound, const struct model *model, struct error *err);
/* What follows FROM, with the model's filter. The model's expressions print as they are over it. */
const char *model_joins_sql(struct arena *arena, const struct bound_project *bound, const struct model *model);
/* Whether the reader may see the expression's columns, and those joins have its tables. */
bool model_shows(const struct bound_project *bound, const struct model *model, const struct expr *expr);
