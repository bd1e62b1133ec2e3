#include "base/cache.h"

#include "base/map.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct entry {
    struct entry *older, *newer;
    void *value;
    size_t size;
    char *key;
    uint64_t version;
};

struct cache {
    size_t budget;
    struct cache_values values;
    pthread_mutex_t lock; /* guards all below */
    struct map entries;
    struct entry ring; /* its `newer` is the oldest */
    size_t size;
};

struct cache *cache_new(size_t budget, struct cache_values values) {
    struct cache *cache = heap_alloc(sizeof *cache);
    *cache = (struct cache){.budget = budget,
                            .values = values,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .ring = {.older = &cache->ring, .newer = &cache->ring}};
    return cache;
}

static void unlink_entry(struct entry *entry) {
    entry->older->newer = entry->newer;
    entry->newer->older = entry->older;
}

static void make_newest(struct cache *cache, struct entry *entry) {
    entry->newer = &cache->ring;
    entry->older = cache->ring.older;
    entry->older->newer = cache->ring.older = entry;
}

static void drop(struct cache *cache, struct entry *entry) {
    unlink_entry(entry);
    map_remove(&cache->entries, entry->key);
    cache->size -= entry->size;
    cache->values.release(entry->value);
    free(entry->key);
    free(entry);
}

static void shrink_to(struct cache *cache, size_t size) {
    for (struct entry *oldest = cache->ring.newer, *next; cache->size > size; oldest = next) {
        next = oldest->newer;
        drop(cache, oldest);
    }
}

void cache_free(struct cache *cache) {
    shrink_to(cache, 0);
    map_free(&cache->entries);
    free(cache);
}

size_t cache_budget(const struct cache *cache) {
    return cache->budget;
}

void *cache_get(struct cache *cache, const char *key) {
    return cache_get_version(cache, key, 0);
}

void *cache_get_version(struct cache *cache, const char *key, uint64_t version) {
    pthread_mutex_lock(&cache->lock);
    struct entry *entry = map_get(&cache->entries, key);
    void *value = entry && entry->version == version ? entry->value : NULL;
    if (value) {
        unlink_entry(entry);
        make_newest(cache, entry);
        cache->values.retain(value);
    }
    pthread_mutex_unlock(&cache->lock);
    return value;
}

void cache_put(struct cache *cache, const char *key, void *value, size_t size) {
    cache_put_version(cache, key, 0, value, size);
}

void cache_put_version(struct cache *cache, const char *key, uint64_t version, void *value, size_t size) {
    size += sizeof(struct entry) + strlen(key);
    if (size > cache->budget)
        return;
    struct entry *entry = heap_alloc(sizeof *entry);
    *entry = (struct entry){.value = value, .size = size, .key = heap_copy(key), .version = version};
    cache->values.retain(value);
    pthread_mutex_lock(&cache->lock);
    struct entry *before = map_get(&cache->entries, key);
    if (before)
        drop(cache, before);
    shrink_to(cache, cache->budget - size);
    map_put(&cache->entries, entry->key, entry);
    make_newest(cache, entry);
    cache->size += size;
    pthread_mutex_unlock(&cache->lock);
}

size_t cache_size(struct cache *cache) {
    pthread_mutex_lock(&cache->lock);
    size_t size = cache->size;
    pthread_mutex_unlock(&cache->lock);
    return size;
}
