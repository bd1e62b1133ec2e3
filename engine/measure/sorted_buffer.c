#include "engine/measure/sorted_buffer.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_UNSORTED = 64 };

bool sorted_buffer_add(struct sorted_buffer *buffer, const void *item, size_t size) {
    if (buffer->len == buffer->cap) {
        buffer->cap = buffer->cap ? buffer->cap * 2 : 2;
        buffer->items = heap_resize(buffer->items, buffer->cap * size);
    }
    memcpy((char *)buffer->items + buffer->len++ * size, item, size);
    return buffer->len >= 2 * buffer->sorted_len + LEAST_UNSORTED;
}

void sorted_buffer_sort(struct sorted_buffer *buffer, size_t size, int (*compare)(const void *, const void *),
                        void (*fold)(void *, const void *)) {
    if (buffer->len == buffer->sorted_len)
        return;
    qsort(buffer->items, buffer->len, size, compare);
    char *last = buffer->items;
    for (size_t i = 1; i < buffer->len; i++) {
        const char *item = (char *)buffer->items + i * size;
        if (compare(last, item) != 0)
            memmove(last += size, item, size);
        else if (fold)
            fold(last, item);
    }
    buffer->len = buffer->sorted_len = (size_t)(last - (char *)buffer->items) / size + 1;
}

int compare_uint64(const void *a, const void *b) {
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}
