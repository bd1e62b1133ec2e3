/* Integer sums for each value of a packed key: the inner loop of a build. */
#pragma once

#include "engine/duck/db.h"

#define PACKED_UNSEEN INT64_MIN /* a sum of no values, which is NULL */

struct packed_table {
    size_t width; /* of a slot, in words: the key plus one, then the sums */
    int64_t *slots;
    unsigned bits;
    size_t count;
    bool overflowed;
};

/* addends[s] has a value for each row, or PACKED_UNSEEN. */
void packed_table_add(struct packed_table *table, const uint64_t *keys, size_t rows, const int64_t *const *addends);
size_t packed_table_bytes(const struct packed_table *table);
/* Moves it into an existing DuckDB table of BIGINT columns: the key, then the sums. */
bool packed_table_move(struct packed_table *table, struct db_call call, const char *name);
