/* The state of builder_aggregate_packed(). Private to the packed_* files. */
#pragma once

#include "engine/build/builder.h"
#include "engine/build/packed_lookup.h"
#include "engine/build/packed_table.h"

/* A key's code is its value less `least`, and NULL's is `span`, so codes keep the order. */
struct packed_key {
    const struct field *field; /* NULL for the unit */
    int64_t least, span;
    size_t relation; /* if that is a packed lookup; else 0 */
    size_t place;    /* in its combinations; else in the stream */
};

/* A column that DuckDB hands over: an addend, a key, or a key of a lookup, which becomes a combination. */
struct stream_column {
    const struct field *state;
    const struct packed_lookup *lookup;
    int64_t least, span;
};

/* What a column of the stream adds to an index's key. */
struct axis {
    size_t column;
    unsigned shift;                  /* of a plain key */
    uint64_t *parts;                 /* for each combination: its bits of the packed key */
    size_t count, stride;            /* of its digits, in a dense table */
    uint64_t *offsets, *digit_parts; /* for each combination: its digit times the stride; for each digit */
};

/* An index without a parent. */
struct root {
    struct grouped *grouped;
    positions keys;   /* among all */
    positions states; /* columns of the stream */
    VEC(struct axis) axes;
    struct packed_table table;
    pthread_mutex_t lock; /* of the table */
};

struct packed_aggregate {
    struct builder *builder;
    struct wave *wave;
    const char *fact;
    bool inner;
    relation_set by_array;
    struct packed_lookup *lookups; /* for each relation, as the next */
    size_t *lookup_columns;
    VEC(struct packed_key) keys;
    VEC(struct stream_column) stream;
    struct buf items;
    VEC(struct root) roots;
    _Atomic int64_t rows;
    atomic_size_t bytes;
};

static inline unsigned key_bits(const struct packed_key *key) {
    return 64 - (unsigned)__builtin_clzll((uint64_t)key->span | 1);
}

/* packed_sink.c */
#define PACKED_SINK "cuboidfs_aggregate_packed"
bool packed_sink_register(struct builder *builder);
void root_lay_out(struct packed_aggregate *packed, struct root *root); /* its axes and its table */
uint64_t root_key_at(const void *context, size_t slot);                /* of a dense table */
