/* Fixed-size items that are appended as they come and sorted now and then, each time their number has doubled.
 * Sketches use it in place of a hash table, because their stored form is sorted anyway. */
#pragma once

#include "base/arena.h"

struct sorted_buffer {
    void *items; /* on the heap; the owner frees it */
    size_t len, cap, sorted_len;
};

/* Says whether it is time to tidy. */
bool sorted_buffer_add(struct sorted_buffer *buffer, const void *item, size_t size);
/* Sorts, and folds each run of equal items into its first; without `fold`, the others are dropped. */
void sorted_buffer_sort(struct sorted_buffer *buffer, size_t size, int (*compare)(const void *, const void *),
                        void (*fold)(void *first, const void *other));
int compare_uint64(const void *a, const void *b); /* also for items that start with one */
