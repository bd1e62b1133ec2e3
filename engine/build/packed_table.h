/* Integer sums for each value of a packed key: the inner loop of a build. */
#pragma once

#include "engine/duck/db.h"

#define PACKED_UNSEEN INT64_MIN /* a sum of no values, which is NULL */

/* All zeroes, but for `sums`, is an empty hash table: a slot has its key plus one, then the sums.
 * A dense one has only the sums, and its caller gives slots in place of keys. */
struct packed_table {
    size_t sums;
    int64_t *slots;
    bool overflowed;
    unsigned bits;
    size_t count;

    size_t dense_slots, counter; /* the sum that counts rows, and so tells which slots are taken */
    bool **seen;                 /* for each sum that has met a NULL, and each slot: whether it has a value */
};

void packed_table_make_dense(struct packed_table *table, size_t slots, size_t counter);
/* addends[s] has a value for each row, or PACKED_UNSEEN. */
void packed_table_add(struct packed_table *table, const uint64_t *keys, size_t rows, const int64_t *const *addends);
size_t packed_table_bytes(const struct packed_table *table); /* that it has grown by */
void packed_table_free(struct packed_table *table);

struct dense_keys {
    const void *context;
    uint64_t (*key_at)(const void *context, size_t slot);
};
/* Copies it into an existing DuckDB table of BIGINT columns: the key, then the sums. */
bool packed_table_move(const struct packed_table *table, struct dense_keys keys, struct db_call call, const char *name);
