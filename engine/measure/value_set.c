/* An exact set of values of any type, each as the bytes of its sort key. Stored: (length, bytes) in order. */
#include "engine/measure/sketch.h"
#include "engine/measure/sorted_buffer.h"

#include <stdlib.h>
#include <string.h>

struct value {
    uint32_t length;
    char bytes[];
};
typedef struct value *value_ref; /* a state is a sorted buffer of these, and owns them */

static int compare_values(const void *a, const void *b) {
    const struct value *x = *(const value_ref *)a, *y = *(const value_ref *)b;
    int order = memcmp(x->bytes, y->bytes, MIN(x->length, y->length));
    return order ? order : (x->length > y->length) - (x->length < y->length);
}

static void drop_repeat(void *first, const void *other) {
    free(*(const value_ref *)other);
}

static value_ref *tidy(struct sorted_buffer *set) {
    sorted_buffer_sort(set, sizeof(value_ref), compare_values, drop_repeat);
    return set->items;
}

static void add(void *state, const struct sample *sample) {
    value_ref value = heap_resize(NULL, sizeof *value + sample->length);
    value->length = (uint32_t)sample->length;
    memcpy(value->bytes, sample->bytes, sample->length);
    if (sorted_buffer_add(state, &value, sizeof(value_ref)))
        tidy(state);
}

static void encode(void *state, struct buf *out) {
    value_ref *values = tidy(state);
    for (size_t i = 0; i < ((struct sorted_buffer *)state)->len; i++)
        buf_append(out, values[i], sizeof(struct value) + values[i]->length);
}

static bool absorb(void *state, struct cursor *encoded) {
    for (uint32_t length; cursor_read(encoded, &length, sizeof length);) {
        struct sample sample = {.bytes = cursor_take(encoded, length), .length = length};
        if (!sample.bytes)
            return false;
        add(state, &sample);
    }
    return true;
}

static void release(void *state) {
    struct sorted_buffer *set = state;
    for (size_t i = 0; i < set->len; i++)
        free(((value_ref *)set->items)[i]);
    free(set->items);
}

static void intersect(void *state, void *other) {
    struct sorted_buffer *set = state;
    value_ref *values = tidy(set), *others = tidy(other);
    size_t kept = 0, other_count = ((struct sorted_buffer *)other)->len;
    for (size_t i = 0; i < set->len; i++) {
        if (other_count && bsearch(&values[i], others, other_count, sizeof(value_ref), compare_values))
            values[kept++] = values[i];
        else
            free(values[i]);
    }
    set->len = set->sorted_len = kept;
}

static bool count(void *state, double rank, double *value) {
    tidy(state);
    *value = (double)((struct sorted_buffer *)state)->len;
    return true;
}

static const struct sketch_reading readings[] = {{"count", .is_count = true, .read = count}, {0}};
const struct sketch_kind value_set_sketch = {.name = "values",
                                             .tag = 'V',
                                             .input = SAMPLE_BYTES,
                                             .size = sizeof(struct sorted_buffer),
                                             .add = add,
                                             .encode = encode,
                                             .absorb = absorb,
                                             .release = release,
                                             .intersect = intersect,
                                             .readings = readings};
