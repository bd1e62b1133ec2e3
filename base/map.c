#include "base/map.h"
#include "base/number.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static uint64_t hash_key(const char *key) {
    return XXH3_64bits(key, strlen(key));
}

static struct map_entry *slot_for(const struct map *map, const char *key, uint64_t hash) {
    for (size_t i = hash;; i++) {
        struct map_entry *slot = &map->slots[i & (map->cap - 1)];
        if (!slot->key || (slot->hash == hash && strcmp(slot->key, key) == 0))
            return slot;
    }
}

void *map_get(const struct map *map, const char *key) {
    return map->len ? slot_for(map, key, hash_key(key))->value : NULL;
}

static void grow(struct map *map) {
    struct map old = *map;
    map->cap = old.cap ? old.cap * 2 : 16;
    size_t size = map->cap * sizeof *map->slots;
    map->slots = map->arena ? arena_alloc(map->arena, size) : heap_alloc(size);
    for (size_t i = 0; i < old.cap; i++)
        if (old.slots[i].key)
            *slot_for(map, old.slots[i].key, old.slots[i].hash) = old.slots[i];
    map_free(&old);
}

void map_put(struct map *map, const char *key, const void *value) {
    if (map->len * 2 >= map->cap)
        grow(map);
    uint64_t hash = hash_key(key);
    struct map_entry *slot = slot_for(map, key, hash);
    map->len += !slot->key;
    *slot = (struct map_entry){.key = key, .value = (void *)value, .hash = hash};
}

void map_remove(struct map *map, const char *key) {
    struct map_entry *slot = map->len ? slot_for(map, key, hash_key(key)) : NULL;
    if (!slot || !slot->key)
        return;
    *slot = (struct map_entry){0};
    map->len--;
    /* Entries that probed past the freed slot must be placed again. */
    for (size_t i = (size_t)(slot - map->slots) + 1; map->slots[i & (map->cap - 1)].key; i++) {
        struct map_entry moved = map->slots[i & (map->cap - 1)];
        map->slots[i & (map->cap - 1)] = (struct map_entry){0};
        *slot_for(map, moved.key, moved.hash) = moved;
    }
}

void *map_next(const struct map *map, size_t *cursor) {
    while (*cursor < map->cap)
        if (map->slots[(*cursor)++].key)
            return map->slots[*cursor - 1].value;
    return NULL;
}

void map_free(struct map *map) {
    if (!map->arena)
        free(map->slots);
    *map = (struct map){.arena = map->arena};
}

const char *address_key(struct arena *arena, const void *address) {
    char digits[NUMBER_TEXT_SIZE];
    return arena_slice(arena, digits, number_format(digits, (uintptr_t)address, 0));
}
