#include "engine/source/folder_cache.h"

#include "base/file.h"
#include "base/map.h"

struct folder_cache {
    struct watcher *watcher;
    struct arena *arena; /* of the maps; it grows until the next listing afresh */
    struct map statuses, entries, findings;
    size_t settled_size; /* of the arena, after that listing */
    bool is_afresh;
};

static void free_maps(void *context) {
    arena_free(((struct folder_cache *)context)->arena);
}

struct folder_cache *folder_cache_new(struct arena *arena, struct watcher *watcher) {
    struct folder_cache *cache = NEW(arena, struct folder_cache);
    cache->watcher = watcher;
    arena_defer(arena, free_maps, cache);
    return cache;
}

static bool forget_reported(struct folder_cache *cache) {
    struct arena *arena = arena_new();
    strings paths = {0};
    bool are_all = watcher_take_changes(cache->watcher, arena, &paths);
    EACH (path, paths) {
        map_remove(&cache->statuses, *path);
        map_remove(&cache->entries, path_folder(arena, *path));
        for (const char *above = *path; above[0] && above[1]; above = path_folder(arena, above))
            map_remove(&cache->findings, above);
    }
    arena_free(arena);
    return are_all;
}

void folder_cache_begin(struct folder_cache *cache, bool afresh) {
    enum { MOST_GROWTH = 8 };
    bool knows_all_changes = forget_reported(cache);
    cache->is_afresh =
        afresh || !knows_all_changes || !cache->arena || arena_size(cache->arena) > MOST_GROWTH * cache->settled_size;
    if (!cache->is_afresh)
        return;
    arena_free(cache->arena);
    cache->arena = arena_new();
    cache->statuses = cache->entries = cache->findings = (struct map){.arena = cache->arena};
    watcher_begin(cache->watcher);
}

void folder_cache_end(struct folder_cache *cache) {
    if (!cache->is_afresh)
        return;
    watcher_end(cache->watcher);
    cache->settled_size = arena_size(cache->arena);
}

/* A change between an earlier look at a file and its new watch would go unreported. */
void folder_cache_watch(struct folder_cache *cache, const char *path, bool spare) {
    const struct stat *known =
        cache && watcher_add(cache->watcher, path, spare) ? map_get(&cache->statuses, path) : NULL;
    if (known && !S_ISDIR(known->st_mode))
        map_remove(&cache->statuses, path);
}

bool folder_cache_stat(struct folder_cache *cache, const char *path, struct stat *status) {
    const struct stat *known = cache ? map_get(&cache->statuses, path) : NULL;
    if (known) {
        *status = *known;
        return true;
    }
    if (lstat(path, status) != 0)
        return false;
    if (cache)
        map_put(&cache->statuses, arena_text(cache->arena, path), arena_copy(cache->arena, status, sizeof *status));
    return true;
}

bool folder_cache_list(struct folder_cache *cache, struct arena *arena, const char *path, strings *names,
                       struct error *err) {
    const strings *known = cache ? map_get(&cache->entries, path) : NULL;
    if (known) {
        *names = *known;
        return true;
    }
    if (!folder_list(cache ? cache->arena : arena, path, names, err))
        return false;
    if (cache)
        map_put(&cache->entries, arena_text(cache->arena, path), arena_copy(cache->arena, names, sizeof *names));
    return true;
}

struct arena *folder_cache_arena(struct folder_cache *cache) {
    return cache->arena;
}

void folder_cache_remember(struct folder_cache *cache, const char *folder, const void *found) {
    map_put(&cache->findings, arena_text(cache->arena, folder), found);
}

const void *folder_cache_recall(const struct folder_cache *cache, const char *folder) {
    return map_get(&cache->findings, folder);
}
