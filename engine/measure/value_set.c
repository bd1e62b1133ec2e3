/* An exact set of values of any type, each as the bytes of its sort key. Stored: (length, bytes) in order.
 * A state holds them in the same way, so a value takes no more memory than it does on disk. */
#include "engine/measure/value_set.h"

#include <roaring/roaring.h>
#include <stdlib.h>

enum { FEWEST_BYTES_TO_TIDY = 4096 };

struct value_set {
    char *bytes; /* the values; up to `sorted` they are in order, without repeats */
    size_t size, room, sorted;
    roaring_bitmap_t *codes; /* in their place, if a book has recoded them */
    uint64_t book;
};

const char *stored_value_take(struct cursor *cursor) {
    return cursor->left >= sizeof(uint32_t) ? cursor_take(cursor, stored_value_size(cursor->at)) : NULL;
}

static int compare_values(const char *a, const char *b) {
    size_t x = stored_value_size(a), y = stored_value_size(b), skip = sizeof(uint32_t);
    int order = memcmp(a + skip, b + skip, MIN(x, y) - skip);
    return order ? order : (x > y) - (x < y);
}

static const char *end_of_run(const char *at, const char *end) {
    for (const char *last = NULL; at < end && (!last || compare_values(last, at) < 0); at += stored_value_size(at))
        last = at;
    return at;
}

/* The runs lie one after the other. Gives the end of what it has written. */
static char *merge_runs(const char *a, const char *middle, const char *end, char *out) {
    const char *b = middle;
    while (a < middle && b < end) {
        int order = compare_values(a, b);
        size_t size = stored_value_size(order <= 0 ? a : b);
        out = mempcpy(out, order <= 0 ? a : b, size);
        a += order <= 0 ? size : 0;
        b += order >= 0 ? size : 0;
    }
    return mempcpy(mempcpy(out, a, (size_t)(middle - a)), b, (size_t)(end - b));
}

/* A merge sort of the runs that are there, since each absorbed state is one. Gives the size without repeats. */
static size_t sort_values(char *bytes, size_t size) {
    if (end_of_run(bytes, bytes + size) == bytes + size)
        return size;
    char *spare = heap_resize(NULL, size), *from = bytes, *to = spare;
    for (size_t runs = 2; runs > 1;) {
        char *out = to, *read = from;
        runs = 0;
        for (const char *at = from, *end = from + size; at < end; runs++) {
            const char *middle = end_of_run(at, end), *next = end_of_run(middle, end);
            out = merge_runs(at, middle, next, out);
            at = next;
        }
        size = (size_t)(out - to);
        from = to;
        to = read;
    }
    if (from == spare)
        memcpy(bytes, spare, size);
    free(spare);
    return size;
}

static void tidy(struct value_set *set) {
    if (set->sorted == set->size)
        return;
    size_t size = set->sorted + sort_values(set->bytes + set->sorted, set->size - set->sorted);
    set->sorted = set->size = set->sorted ? sort_values(set->bytes, size) : size;
}

static char *extend(struct value_set *set, size_t size) {
    if (set->size > 2 * set->sorted + FEWEST_BYTES_TO_TIDY)
        tidy(set);
    if (set->size + size > set->room)
        set->bytes = heap_resize(set->bytes, set->room = MAX(set->size + size, set->room + set->room / 4));
    set->size += size;
    return set->bytes + set->size - size;
}

static void add(void *state, const struct sample *sample) {
    uint32_t length = (uint32_t)sample->length;
    memcpy(mempcpy(extend(state, sizeof length + length), &length, sizeof length), sample->bytes, length);
}

static void encode(void *state, struct buf *out) {
    struct value_set *set = state;
    tidy(set);
    buf_append(out, set->bytes, set->size);
    if (!set->codes)
        return;
    buf_append(out, &(uint32_t){CODED_MARK}, sizeof(uint32_t));
    buf_append(out, &set->book, sizeof set->book);
    roaring_bitmap_portable_serialize(set->codes, buf_extend(out, roaring_bitmap_portable_size_in_bytes(set->codes)));
}

static bool absorb_codes(struct value_set *set, struct cursor *encoded) {
    uint64_t book;
    if (!cursor_read(encoded, &book, sizeof book) || set->size || (set->codes && set->book != book))
        return false;
    size_t size = encoded->left;
    roaring_bitmap_t *codes = roaring_bitmap_portable_deserialize_safe(cursor_take(encoded, size), size);
    if (!codes)
        return false;
    if (set->codes) {
        roaring_bitmap_or_inplace(set->codes, codes);
        roaring_bitmap_free(codes);
    } else {
        set->codes = codes;
        set->book = book;
    }
    return true;
}

static bool absorb(void *state, struct cursor *encoded) {
    struct value_set *set = state;
    struct cursor all = *encoded;
    uint32_t first;
    if (cursor_read(encoded, &first, sizeof first) && first == CODED_MARK)
        return absorb_codes(set, encoded);
    for (*encoded = all; encoded->left;)
        if (set->codes || !stored_value_take(encoded))
            return false;
    if (all.left)
        memcpy(extend(set, all.left), all.at, all.left);
    return true;
}

static void release(void *state) {
    struct value_set *set = state;
    free(set->bytes);
    if (set->codes)
        roaring_bitmap_free(set->codes);
}

static bool intersect(void *state, void *other_state) {
    struct value_set *set = state, *other = other_state;
    size_t kept = 0;
    if (set->book != other->book)
        return false;
    if (set->codes)
        roaring_bitmap_and_inplace(set->codes, other->codes);
    tidy(set);
    tidy(other);
    for (size_t a = 0, b = 0; a < set->size && b < other->size;) {
        int order = compare_values(set->bytes + a, other->bytes + b);
        size_t size = stored_value_size(order <= 0 ? set->bytes + a : other->bytes + b);
        if (!order) {
            memmove(set->bytes + kept, set->bytes + a, size);
            kept += size;
        }
        a += order <= 0 ? size : 0;
        b += order >= 0 ? size : 0;
    }
    set->sorted = set->size = kept;
    return true;
}

static bool count(void *state, double rank, double *value) {
    struct value_set *set = state;
    size_t total = set->codes ? roaring_bitmap_get_cardinality(set->codes) : 0;
    tidy(set);
    for (size_t at = 0; at < set->size; at += stored_value_size(set->bytes + at))
        total++;
    *value = (double)total;
    return true;
}

static const struct sketch_reading readings[] = {{"count", .is_count = true, .read = count}, {0}};
const struct sketch_kind value_set_sketch = {.name = "values",
                                             .tag = 'V',
                                             .input = SAMPLE_BYTES,
                                             .size = sizeof(struct value_set),
                                             .add = add,
                                             .encode = encode,
                                             .absorb = absorb,
                                             .release = release,
                                             .intersect = intersect,
                                             .readings = readings};
