/* Percentiles at any rank: a histogram over the leading bits of each number, so that buckets are narrow in
 * proportion to their values. It keeps as many bits as leave it MOST_BUCKETS, so with few distinct values it is
 * exact. Unlike a t-digest it does not depend on the order of merging, and every route gives the same answer.
 * Stored: the bits dropped, the least and greatest value, then (bucket, count) in order. */
#include "engine/measure/sketch.h"
#include "engine/measure/sorted_buffer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BUCKETS = 4096 };
#define SIGN_BIT (UINT64_C(1) << 63)

struct bucket {
    uint64_t key, count;
};

struct quantiles {
    struct sorted_buffer buckets;
    struct span {
        uint64_t dropped_bits, least, greatest;
    } span;
};

/* An integer that orders as the number does. */
static uint64_t ordered_bits(double number) {
    uint64_t bits;
    number += 0.0; /* -0.0 becomes 0.0 */
    memcpy(&bits, &number, sizeof bits);
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

static double number_of(uint64_t ordered) {
    uint64_t bits = ordered & SIGN_BIT ? ordered ^ SIGN_BIT : ~ordered;
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static void fold_counts(void *first, const void *other) {
    ((struct bucket *)first)->count += ((const struct bucket *)other)->count;
}

static void coarsen(struct quantiles *sketch, uint64_t bits) {
    for (size_t i = 0; i < sketch->buckets.len; i++)
        ((struct bucket *)sketch->buckets.items)[i].key >>= bits;
    sketch->span.dropped_bits += bits;
    sketch->buckets.sorted_len = 0;
}

static size_t buckets_after(const struct sorted_buffer *tidy_buckets, uint64_t bits) {
    const struct bucket *buckets = tidy_buckets->items;
    size_t count = 1;
    for (size_t i = 1; i < tidy_buckets->len; i++)
        count += buckets[i].key >> bits != buckets[i - 1].key >> bits;
    return count;
}

static void tidy(struct quantiles *sketch) {
    sorted_buffer_sort(&sketch->buckets, sizeof(struct bucket), compare_uint64, fold_counts);
    uint64_t bits = 0;
    while (buckets_after(&sketch->buckets, bits) > MOST_BUCKETS)
        bits++;
    if (bits) {
        coarsen(sketch, bits);
        sorted_buffer_sort(&sketch->buckets, sizeof(struct bucket), compare_uint64, fold_counts);
    }
}

static void widen(struct quantiles *sketch, struct span span) {
    bool empty = !sketch->buckets.len;
    sketch->span.least = empty ? span.least : MIN(sketch->span.least, span.least);
    sketch->span.greatest = empty ? span.greatest : MAX(sketch->span.greatest, span.greatest);
    if (span.dropped_bits > sketch->span.dropped_bits)
        coarsen(sketch, span.dropped_bits - sketch->span.dropped_bits);
}

static void add_bucket(struct quantiles *sketch, struct bucket bucket, uint64_t dropped_bits) {
    bucket.key >>= sketch->span.dropped_bits - dropped_bits;
    struct bucket *known =
        sketch->buckets.sorted_len
            ? bsearch(&bucket, sketch->buckets.items, sketch->buckets.sorted_len, sizeof bucket, compare_uint64)
            : NULL;
    if (known)
        known->count += bucket.count;
    else if (sorted_buffer_add(&sketch->buckets, &bucket, sizeof bucket))
        tidy(sketch);
}

static void add(void *state, const struct sample *sample) {
    if (!isfinite(sample->x)) /* as DuckDB's own skips them */
        return;
    uint64_t key = ordered_bits(sample->x);
    widen(state, (struct span){0, key, key});
    add_bucket(state, (struct bucket){.key = key, .count = 1}, 0);
}

static void encode(void *state, struct buf *out) {
    struct quantiles *sketch = state;
    tidy(sketch);
    buf_append(out, &sketch->span, sizeof sketch->span);
    buf_append(out, sketch->buckets.items, sketch->buckets.len * sizeof(struct bucket));
}

static bool absorb(void *state, struct cursor *encoded) {
    struct span span;
    if (!cursor_read(encoded, &span, sizeof span) || span.dropped_bits > 52)
        return false;
    if (encoded->left)
        widen(state, span);
    for (struct bucket bucket; cursor_read(encoded, &bucket, sizeof bucket);) {
        if (bucket.key > UINT64_MAX >> span.dropped_bits)
            return false;
        add_bucket(state, bucket, span.dropped_bits);
    }
    return true;
}

static void release(void *state) {
    free(((struct quantiles *)state)->buckets.items);
}

/* The first value at or past the rank, as quantile_disc gives it, taking a bucket's values to be evenly spread. */
static bool value_at(void *state, double rank, double *value) {
    struct quantiles *sketch = state;
    tidy(sketch);
    const struct bucket *bucket = sketch->buckets.items;
    double total = 0;
    for (size_t i = 0; i < sketch->buckets.len; i++)
        total += (double)bucket[i].count;
    if (!sketch->buckets.len)
        return false;
    double wanted = fmax(ceil(rank * total * (1 - 0x1p-50)), 1);
    bool is_first = wanted == 1, is_last = wanted >= total;
    for (size_t i = 1; i < sketch->buckets.len && wanted > (double)bucket->count; i++)
        wanted -= (double)bucket++->count;
    uint64_t start = bucket->key << sketch->span.dropped_bits, width = (UINT64_C(1) << sketch->span.dropped_bits) - 1;
    double low = number_of(MAX(start, sketch->span.least)), high = number_of(MIN(start + width, sketch->span.greatest));
    if (is_first || is_last)
        *value = is_first ? low : high;
    else
        *value = low + (high - low) * (wanted - 0.5) / (double)bucket->count;
    *value = fabs(*value) < 0x1p-1022 ? 0 : *value; /* the bucket of zero */
    return true;
}

static const struct sketch_reading readings[] = {{"at", .takes_rank = true, .read = value_at}, {0}};
const struct sketch_kind quantile_sketch = {.name = "quantiles",
                                            .tag = 'Q',
                                            .input = SAMPLE_NUMBER,
                                            .size = sizeof(struct quantiles),
                                            .add = add,
                                            .encode = encode,
                                            .absorb = absorb,
                                            .release = release,
                                            .intersect = NULL,
                                            .readings = readings};
