/* Aggregation groups, as in Apache Kylin but without its implicit base cuboid. A cuboid is the mandatory
 * dimensions plus one choice for each unit: a plain dimension or a joint is in or out, and a hierarchy gives
 * a prefix. max_dimensions bounds the units that are in. */
#pragma once

#include "base/document.h"
#include "meta/index_def.h"

/* Appends the group's indexes, named GROUP:dimension+dimension, or records a mistake in the document. */
void group_expand(struct place place, const char *name, struct indexes_def *into);
