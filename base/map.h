/* A hash table from text to pointers. Keys are borrowed and must outlive their entries.
 * With an arena it lives there; without one it is on the heap, and its owner calls map_free(). */
#pragma once

#include "base/arena.h"

struct map_entry {
    const char *key; /* NULL in a free slot */
    void *value;
    uint64_t hash;
};

struct map {
    struct arena *arena;
    struct map_entry *slots;
    size_t len, cap;
};

const char *address_key(struct arena *arena, const void *address);
void *map_get(const struct map *map, const char *key); /* NULL when absent */
void map_put(struct map *map, const char *key, const void *value);
void map_remove(struct map *map, const char *key);
/* Steps through the values in no set order: start with *cursor at 0; NULL after the last. */
void *map_next(const struct map *map, size_t *cursor);
void map_free(struct map *map);
