/* Release 0.1 misread some values and had some wrong functions. What it built from those, and nothing else, is stale.
 */
#pragma once

#include "engine/model/model.h"

/* Whether it may have given this expression another value, on the rows of these fact files. Accepts NULL. */
bool expr_was_wrong(const struct model *model, const struct expr *expr, source_files fact_files);
bool index_was_wrong(const struct model *model, const struct index *index, source_files fact_files);
bool join_was_wrong(const struct model *model, const struct relation *relation);
