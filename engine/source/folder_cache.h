/* Remembers what folders hold until a watcher reports a change, so that listing a table again asks the kernel only
 * about what has changed. For one thread at a time.
 */
#pragma once

#include "base/error.h"
#include "engine/source/watcher.h"

#include <sys/stat.h>

struct folder_cache;
struct folder_cache *folder_cache_new(struct arena *arena, struct watcher *watcher); /* it lasts as long as the arena */
/* Around each listing. The first forgets what has been reported, or everything. */
void folder_cache_begin(struct folder_cache *cache, bool afresh);
void folder_cache_end(struct folder_cache *cache);

/* These accept NULL, and then just ask. Paths are absolute, and have no link but at the end. A folder must be watched
 * before it or its entries are asked about. `spare` is as for watcher_add(). */
void folder_cache_watch(struct folder_cache *cache, const char *path, bool spare);
bool folder_cache_stat(struct folder_cache *cache, const char *path, struct stat *status); /* as lstat(); sets errno */
/* As folder_list(). The names last until the next listing begins, or as long as the arena. */
bool folder_cache_list(struct folder_cache *cache, struct arena *arena, const char *path, strings *names,
                       struct error *err);

/* What was found beneath a folder is kept until any path beneath it changes. It must live in the cache's arena, and
 * have come by no link. These need a cache. */
struct arena *folder_cache_arena(struct folder_cache *cache);
void folder_cache_remember(struct folder_cache *cache, const char *folder, const void *found);
const void *folder_cache_recall(const struct folder_cache *cache, const char *folder); /* or NULL */
