/* How often each number occurs, for exact quantiles. Stored: a scale, then each value in order with its count.
 * Where all values are whole at that power of ten, each is the step from the last; else a double. */
#include "base/number.h"
#include "engine/measure/sketch.h"
#include "engine/measure/sorted_buffer.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SCALE = 6, UNSCALED = 255, VARINT_BITS = 7, VARINT_MORE = 1 << VARINT_BITS };
#define LARGEST_SCALED 1e15

struct entry {
    double value;
    uint64_t count;
};

/* NaN comes last, as in SQL. */
static int compare_entries(const void *left, const void *right) {
    double a = ((const struct entry *)left)->value, b = ((const struct entry *)right)->value;
    return isnan(a) || isnan(b) ? (isnan(a) != 0) - (isnan(b) != 0) : (a > b) - (a < b);
}

static void add_counts(void *first, const void *other) {
    ((struct entry *)first)->count += ((const struct entry *)other)->count;
}

static struct entry *tidy(struct sorted_buffer *counts) {
    sorted_buffer_sort(counts, sizeof(struct entry), compare_entries, add_counts);
    return counts->items;
}

static void add(void *state, const struct sample *sample) {
    if (sorted_buffer_add(state, &(struct entry){.value = sample->x, .count = (uint64_t)sample->y},
                          sizeof(struct entry)))
        tidy(state);
}

static void put_varint(struct buf *out, uint64_t number) {
    for (; number >= VARINT_MORE; number >>= VARINT_BITS)
        buf_byte(out, (char)(number | VARINT_MORE));
    buf_byte(out, (char)number);
}

static bool read_varint(struct cursor *encoded, uint64_t *number) {
    *number = 0;
    for (unsigned shift = 0; shift < 64; shift += VARINT_BITS) {
        const char *byte = cursor_take(encoded, 1);
        if (!byte)
            return false;
        *number |= (uint64_t)(*byte & (VARINT_MORE - 1)) << shift;
        if (!(*byte & VARINT_MORE))
            return true;
    }
    return false;
}

static int scale_of(const struct entry *entries, size_t count) {
    for (int scale = 0; scale <= MOST_SCALE; scale++) {
        double unit = (double)power_of_ten(scale);
        size_t whole = 0;
        while (whole < count && fabs(entries[whole].value * unit) < LARGEST_SCALED &&
               round(entries[whole].value * unit) / unit == entries[whole].value)
            whole++;
        if (whole == count)
            return scale;
    }
    return UNSCALED;
}

static void encode(void *state, struct buf *out) {
    const struct entry *entries = tidy(state);
    size_t count = ((struct sorted_buffer *)state)->len;
    int scale = scale_of(entries, count);
    double unit = scale == UNSCALED ? 0 : (double)power_of_ten(scale);
    uint64_t last = 0;
    buf_byte(out, (char)scale);
    for (size_t i = 0; i < count; i++) {
        if (scale == UNSCALED) {
            buf_append(out, &entries[i].value, sizeof(double));
        } else {
            uint64_t scaled = (uint64_t)llround(entries[i].value * unit);
            put_varint(out, scaled - last);
            last = scaled;
        }
        put_varint(out, entries[i].count);
    }
}

static bool decode(struct cursor *encoded, struct sorted_buffer *into) {
    unsigned char scale;
    if (!cursor_read(encoded, &scale, 1) || (scale > MOST_SCALE && scale != UNSCALED))
        return false;
    double unit = scale == UNSCALED ? 0 : (double)power_of_ten(scale);
    for (uint64_t scaled = 0, step = 0; encoded->left;) {
        struct entry entry;
        if (!(scale == UNSCALED ? cursor_read(encoded, &entry.value, sizeof entry.value)
                                : read_varint(encoded, &step)) ||
            !read_varint(encoded, &entry.count))
            return false;
        if (scale != UNSCALED)
            entry.value = (double)(int64_t)(scaled += step) / unit;
        sorted_buffer_add(into, &entry, sizeof entry);
    }
    into->sorted_len = into->len;
    return true;
}

/* Two runs of like length are merged in one pass, which is far quicker than sorting them together. */
static void merge_runs(struct sorted_buffer *counts, const struct sorted_buffer *other) {
    const struct entry *a = tidy(counts), *b = other->items;
    struct sorted_buffer merged = {0};
    for (size_t i = 0, j = 0; i < counts->len || j < other->len;) {
        int order = i == counts->len || j == other->len ? (i == counts->len) - (j == other->len)
                                                        : compare_entries(a + i, b + j);
        struct entry next = order <= 0 ? a[i++] : b[j++];
        next.count += order ? 0 : b[j++].count;
        sorted_buffer_add(&merged, &next, sizeof next);
    }
    merged.sorted_len = merged.len;
    free(counts->items);
    *counts = merged;
}

static bool absorb(void *state, struct cursor *encoded) {
    enum { MOST_TIMES_AS_LONG = 16 };
    struct sorted_buffer *counts = state, other = {0};
    bool ok = decode(encoded, &other);
    if (other.len * MOST_TIMES_AS_LONG >= counts->len)
        merge_runs(counts, &other);
    else
        for (size_t i = 0; i < other.len; i++)
            if (sorted_buffer_add(counts, (struct entry *)other.items + i, sizeof(struct entry)))
                tidy(counts);
    free(other.items);
    return ok;
}

static void release(void *state) {
    free(((struct sorted_buffer *)state)->items);
}

static bool total(void *state, double rank, double *value) {
    const struct sorted_buffer *counts = state;
    *value = 0;
    for (size_t i = 0; i < counts->len; i++)
        *value += (double)((struct entry *)counts->items)[i].count;
    return true;
}

/* The value at this place, from 0, among all of them in order. */
static bool value_at(void *state, double place, double *value) {
    const struct entry *entries = tidy(state);
    for (size_t i = 0; i < ((struct sorted_buffer *)state)->len; i++) {
        *value = entries[i].value;
        if ((place -= (double)entries[i].count) < 0)
            return true;
    }
    return false;
}

static const struct sketch_reading readings[] = {
    {"total", .is_count = true, .read = total}, {"at", .takes_rank = true, .read = value_at}, {0}};
const struct sketch_kind counts_sketch = {.name = "counts",
                                          .tag = 'C',
                                          .input = SAMPLE_PAIR,
                                          .size = sizeof(struct sorted_buffer),
                                          .add = add,
                                          .encode = encode,
                                          .absorb = absorb,
                                          .release = release,
                                          .readings = readings};
