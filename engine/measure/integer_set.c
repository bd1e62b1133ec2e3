/* An exact set of 64-bit integers: a Roaring bitmap of the low halves for each high half. Values whose high half
 * has few others stay loose, since a bitmap apiece would cost scattered ids several times their size.
 * Stored: the count of loose values, those values, then (high half, size, portable bitmap) to the end. */
#include "engine/measure/sketch.h"
#include "engine/measure/sorted_buffer.h"

#include <roaring/roaring.h>

enum { LEAST_FOR_A_BITMAP = 8 };

struct bucket {
    uint64_t high;
    roaring_bitmap_t *low;
};

struct integer_set {
    struct sorted_buffer loose;   /* uint64_t; once tidy, none is in a bucket's range */
    struct sorted_buffer buckets; /* once tidy, one for each high half */
};

static void fold_buckets(void *first, const void *other) {
    roaring_bitmap_or_inplace(((struct bucket *)first)->low, ((const struct bucket *)other)->low);
    roaring_bitmap_free(((const struct bucket *)other)->low);
}

static roaring_bitmap_t *bitmap_for(const struct integer_set *set, uint64_t high) {
    const struct bucket *bucket = set->buckets.sorted_len ? bsearch(&high, set->buckets.items, set->buckets.sorted_len,
                                                                    sizeof *bucket, compare_uint64)
                                                          : NULL;
    return bucket ? bucket->low : NULL;
}

static void tidy(struct integer_set *set) {
    sorted_buffer_sort(&set->buckets, sizeof(struct bucket), compare_uint64, fold_buckets);
    sorted_buffer_sort(&set->loose, sizeof(uint64_t), compare_uint64, NULL);
    uint64_t *values = set->loose.items;
    size_t kept = 0;
    for (size_t start = 0, end = 0; start < set->loose.len; start = end) {
        uint64_t high = values[start] >> 32;
        while (end < set->loose.len && values[end] >> 32 == high)
            end++;
        roaring_bitmap_t *low = bitmap_for(set, high);
        if (!low && end - start >= LEAST_FOR_A_BITMAP)
            sorted_buffer_add(&set->buckets, &(struct bucket){.high = high, .low = low = roaring_bitmap_create()},
                              sizeof(struct bucket));
        for (size_t i = start; i < end; i++) {
            if (low)
                roaring_bitmap_add(low, (uint32_t)values[i]);
            else
                values[kept++] = values[i];
        }
    }
    set->loose.len = set->loose.sorted_len = kept;
    sorted_buffer_sort(&set->buckets, sizeof(struct bucket), compare_uint64, fold_buckets);
}

static void add_value(struct integer_set *set, uint64_t value) {
    roaring_bitmap_t *low = bitmap_for(set, value >> 32);
    if (low)
        roaring_bitmap_add(low, (uint32_t)value);
    else if (sorted_buffer_add(&set->loose, &value, sizeof value))
        tidy(set);
}

static void add(void *state, const struct sample *sample) {
    add_value(state, (uint64_t)sample->integer);
}

static void encode(void *state, struct buf *out) {
    struct integer_set *set = state;
    tidy(set);
    uint32_t loose = (uint32_t)set->loose.len;
    buf_append(out, &loose, sizeof loose);
    buf_append(out, set->loose.items, loose * sizeof(uint64_t));
    for (size_t i = 0; i < set->buckets.len; i++) {
        const struct bucket *bucket = (struct bucket *)set->buckets.items + i;
        roaring_bitmap_run_optimize(bucket->low);
        uint32_t header[2] = {(uint32_t)bucket->high, (uint32_t)roaring_bitmap_portable_size_in_bytes(bucket->low)};
        buf_append(out, header, sizeof header);
        roaring_bitmap_portable_serialize(bucket->low, buf_extend(out, header[1]));
    }
}

static bool absorb(void *state, struct cursor *encoded) {
    struct integer_set *set = state;
    uint32_t loose, header[2];
    if (!cursor_read(encoded, &loose, sizeof loose))
        return false;
    for (uint64_t value; loose; loose--) {
        if (!cursor_read(encoded, &value, sizeof value))
            return false;
        add_value(set, value);
    }
    while (cursor_read(encoded, header, sizeof header)) {
        const char *bytes = cursor_take(encoded, header[1]);
        struct bucket bucket = {.high = header[0],
                                .low = bytes ? roaring_bitmap_portable_deserialize_safe(bytes, header[1]) : NULL};
        roaring_bitmap_t *low = bitmap_for(set, bucket.high);
        if (!bucket.low)
            return false;
        if (low)
            fold_buckets(&(struct bucket){.low = low}, &bucket);
        else if (sorted_buffer_add(&set->buckets, &bucket, sizeof bucket) || set->buckets.len < LEAST_FOR_A_BITMAP)
            tidy(set);
    }
    return true;
}

static void release(void *state) {
    struct integer_set *set = state;
    for (size_t i = 0; i < set->buckets.len; i++)
        roaring_bitmap_free(((struct bucket *)set->buckets.items)[i].low);
    free(set->buckets.items);
    free(set->loose.items);
}

static void add_loose_in_both(struct integer_set *common, const struct integer_set *set,
                              const struct integer_set *other) {
    for (size_t i = 0; i < set->loose.len; i++) {
        uint64_t value = ((uint64_t *)set->loose.items)[i];
        const roaring_bitmap_t *low = bitmap_for(other, value >> 32);
        if (low ? roaring_bitmap_contains(low, (uint32_t)value)
                : other->loose.len &&
                      bsearch(&value, other->loose.items, other->loose.len, sizeof value, compare_uint64))
            add_value(common, value);
    }
}

static bool intersect(void *state, void *other) {
    struct integer_set *set = state, common = {0};
    tidy(set);
    tidy(other);
    for (size_t i = 0; i < set->buckets.len; i++) {
        const struct bucket *bucket = (struct bucket *)set->buckets.items + i;
        const roaring_bitmap_t *low = bitmap_for(other, bucket->high);
        if (low)
            sorted_buffer_add(&common.buckets,
                              &(struct bucket){.high = bucket->high, .low = roaring_bitmap_and(bucket->low, low)},
                              sizeof *bucket);
    }
    add_loose_in_both(&common, set, other);
    add_loose_in_both(&common, other, set);
    release(set);
    *set = common;
    return true;
}

static bool count(void *state, double rank, double *value) {
    struct integer_set *set = state;
    tidy(set);
    *value = (double)set->loose.len;
    for (size_t i = 0; i < set->buckets.len; i++)
        *value += (double)roaring_bitmap_get_cardinality(((struct bucket *)set->buckets.items)[i].low);
    return true;
}

static const struct sketch_reading readings[] = {{"count", .is_count = true, .read = count}, {0}};
const struct sketch_kind integer_set_sketch = {.name = "integers",
                                               .tag = 'I',
                                               .input = SAMPLE_INTEGER,
                                               .size = sizeof(struct integer_set),
                                               .add = add,
                                               .encode = encode,
                                               .absorb = absorb,
                                               .release = release,
                                               .intersect = intersect,
                                               .readings = readings};
