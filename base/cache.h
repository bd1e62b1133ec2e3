/* A bounded table of shared values, which drops the least recently used. Any thread may use it. */
#pragma once

#include "base/arena.h"

struct cache_values {
    void (*retain)(void *value);
    void (*release)(void *value);
};

struct cache;
struct cache *cache_new(size_t budget, struct cache_values values);
void cache_free(struct cache *cache);
size_t cache_budget(const struct cache *cache);
size_t cache_size(struct cache *cache);                /* of what it holds */
void *cache_get(struct cache *cache, const char *key); /* retained for the caller; NULL when absent */
/* Retains the value, in place of any with that key. One that exceeds the budget is not kept. */
void cache_put(struct cache *cache, const char *key, void *value, size_t size);
/* The same for a key whose value goes out of date: only the version that was put last is found. */
void *cache_get_version(struct cache *cache, const char *key, uint64_t version);
void cache_put_version(struct cache *cache, const char *key, uint64_t version, void *value, size_t size);
