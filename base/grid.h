/* A small table of text in an arena, as a database returned it. SQL's NULL is a NULL cell. */
#pragma once

#include "base/arena.h"

#include <stdlib.h>

typedef VEC(const char **) grid; /* rows of cells */

static inline int64_t cell_integer(const char *cell) {
    return cell ? strtoll(cell, NULL, 10) : 0;
}

/* DuckDB spells true "true", and SQLite "1". */
static inline bool cell_true(const char *cell) {
    return cell && (cell[0] == 't' || cell[0] == '1');
}
