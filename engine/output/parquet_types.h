/* The type in which a result's column is written to Parquet. */
#pragma once

#include "base/arena.h"

/* At any depth, HUGEINT becomes DECIMAL(38,0), since COPY would write a DOUBLE; and a struct's unnamed fields become
 * v1, v2 and so on. */
const char *parquet_result_type(struct arena *arena, const char *type);
