/* The connector for files on this machine's filesystems. */
#include "engine/source/file_listing.h"

struct files {
    const struct table_def *def;
    const struct source_context *context;
    struct watcher *watcher;
    struct folder_cache *cache;
};

static bool takes(const struct table_def *def) {
    return def->path != NULL;
}

static void *attach(struct arena *arena, const struct table_def *def, const struct source_context *context) {
    struct files *files = NEW(arena, struct files);
    *files = (struct files){.def = def, .context = context, .watcher = watcher_new(arena, context->notifier)};
    files->cache = folder_cache_new(arena, files->watcher);
    return files;
}

static struct listing list(void *source, struct arena *arena, enum listing_kind kind) {
    struct files *files = source;
    if (kind == LIST_WITH_LEFT_OUT)
        return file_listing_make(arena, files->def, files->context, NULL);
    folder_cache_begin(files->cache, kind == LIST_AFRESH);
    struct listing listing = file_listing_make(arena, files->def, files->context, files->cache);
    folder_cache_end(files->cache);
    return listing;
}

static uint64_t count_changes(void *source) {
    return watcher_count(((struct files *)source)->watcher);
}

static struct blind_spot blind_spot(void *source) {
    return watcher_blind_spot(((struct files *)source)->watcher);
}

const struct connector files_connector = {.takes = takes,
                                          .attach = attach,
                                          .list = list,
                                          .count_changes = count_changes,
                                          .blind_spot = blind_spot,
                                          .is_unchanged = file_is_unchanged};
