/* Where a table's files disagree. */
#pragma once

#include "engine/source/table.h"

/* For a table that has its final columns. Adds its notes and gains, and fails if a file cannot belong to it. */
bool agreement_check(struct arena *arena, struct table *table, struct error *err);
