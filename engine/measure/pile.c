#include "engine/measure/pile.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_UNTIDY = 64 };

bool pile_add(struct pile *pile, const void *item, size_t size) {
    if (pile->len == pile->cap) {
        pile->cap = pile->cap ? pile->cap * 2 : 2;
        pile->items = heap_resize(pile->items, pile->cap * size);
    }
    memcpy((char *)pile->items + pile->len++ * size, item, size);
    return pile->len >= 2 * pile->tidy_len + LEAST_UNTIDY;
}

void pile_tidy(struct pile *pile, size_t size, int (*compare)(const void *, const void *),
               void (*fold)(void *, const void *)) {
    if (pile->len == pile->tidy_len)
        return;
    qsort(pile->items, pile->len, size, compare);
    char *last = pile->items;
    for (size_t i = 1; i < pile->len; i++) {
        const char *item = (char *)pile->items + i * size;
        if (compare(last, item) != 0)
            memmove(last += size, item, size);
        else if (fold)
            fold(last, item);
    }
    pile->len = pile->tidy_len = (size_t)(last - (char *)pile->items) / size + 1;
}

int compare_uint64(const void *a, const void *b) {
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}
