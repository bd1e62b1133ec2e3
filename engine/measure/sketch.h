/* States that SQL has no type for. Each is a BLOB: a tag, a version, the kind's own bytes, and a checksum.
 * Every kind gives the same state whatever the order in which rows and states were merged (floats aside). */
#pragma once

#include "base/buf.h"

/* One input value: an integer, up to two numbers, or bytes, by the kind's `input`. */
struct sample {
    int64_t integer;
    double x, y;
    const char *bytes;
    size_t length;
};

enum sample_type { SAMPLE_INTEGER, SAMPLE_NUMBER, SAMPLE_PAIR, SAMPLE_BYTES };

/* Reads stored bytes; numbers are little-endian, as on every platform that DuckDB runs on. */
struct cursor {
    const char *at;
    size_t left;
};
const char *cursor_take(struct cursor *cursor, size_t size); /* NULL if there is less */
bool cursor_read(struct cursor *cursor, void *into, size_t size);

struct sketch_reading {
    const char *name;
    bool is_count, takes_rank;
    bool (*read)(void *state, double rank, double *value); /* false gives NULL */
};

struct sketch_kind {
    const char *name;
    char tag;
    enum sample_type input;
    size_t size; /* of a state; all zeroes is an empty one */
    void (*add)(void *state, const struct sample *sample);
    void (*encode)(void *state, struct buf *out);
    bool (*absorb)(void *state, struct cursor *encoded); /* merges it in; false if it is malformed */
    void (*release)(void *state);                        /* what the state points to; may be NULL */
    bool (*intersect)(void *state, void *other);         /* false if they do not go together; may be NULL */
    const struct sketch_reading *readings;               /* ended by one without a name */
};

extern const struct sketch_kind integer_set_sketch, value_set_sketch, hll_sketch, quantile_sketch, moments_sketch,
    counts_sketch;
extern const struct sketch_kind *const sketch_kinds[]; /* ended by NULL */

void *sketch_new(const struct sketch_kind *kind);
void sketch_free(const struct sketch_kind *kind, void *state); /* accepts NULL */
void sketch_store(const struct sketch_kind *kind, void *state, struct buf *out);
bool sketch_merge(const struct sketch_kind *kind, void *state, void *other);
/* Merges a stored state in. False if it is damaged, of another kind, or of a later version. */
bool sketch_absorb(const struct sketch_kind *kind, void *state, const char *stored, size_t size);

/* What sketch_store() writes around the kind's own bytes, and what sketch_absorb() checks of it. */
void sketch_begin(const struct sketch_kind *kind, struct buf *out);
void sketch_end(struct buf *out);
bool sketch_open(const struct sketch_kind *kind, const char *stored, size_t size, struct cursor *body);
