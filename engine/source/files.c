/* The connector for files on this machine's filesystems. */
#include "engine/source/file_listing.h"
#include "engine/source/lake_listing.h"
#include "engine/source/landed.h"
#include "engine/source/log_range.h"

struct files {
    const struct attachment *attachment;
    struct watcher *watcher;
    struct folder_cache *cache;
    struct lake_memory *lake;
};

static bool takes(const struct table_def *def) {
    return def->path != NULL;
}

static void *attach(struct arena *arena, const struct attachment *attachment) {
    struct files *files = NEW(arena, struct files);
    *files = (struct files){.attachment = attachment,
                            .watcher = watcher_new(arena, attachment->context->notifier),
                            .lake = lake_memory_new(arena)};
    files->cache = folder_cache_new(arena, files->watcher);
    return files;
}

static void read_lake(struct arena *arena, const struct attachment *attachment, struct lake_memory *memory,
                      struct listing *listing) {
    const struct table_def *def = attachment->def;
    struct error err;
    struct remote_call call = {.arena = arena, .cancel = attachment->stop, .err = &err};
    bool ok = true;
    if (listing->lake_format)
        ok = lake_listing_fill(call, attachment, listing->lake_format, listing->root, memory, listing);
    else if (lake_is_pinned(def))
        ok = lake_listing_fill(call, attachment, &iceberg_format, listing->parts.at[0].path, memory, listing);
    else if (lake_format_named(def->format))
        ok = fail(&err, EINVAL, "%s is no folder, as a table of the format %s is", def->path, def->format);
    if (!ok)
        listing_fail(arena, listing, &err);
}

static struct listing list(void *source, struct arena *arena, enum listing_kind kind) {
    struct files *files = source;
    const struct attachment *attachment = files->attachment;
    struct folder_cache *cache = kind == LIST_WITH_LEFT_OUT ? NULL : files->cache;
    if (cache)
        folder_cache_begin(cache, kind == LIST_AFRESH);
    struct listing listing = file_listing_make(arena, attachment->def, attachment->context, cache);
    if (cache)
        folder_cache_end(cache);
    unsigned mismatches = log_range_mismatches(); /* each calls for a closer look at the logs */
    EACH (part, listing.parts)
        part->version =
            part->grows && mismatches ? arena_printf(arena, "%s %u", part->version, mismatches) : part->version;
    if (attachment->def->topic)
        landed_listing_finish(arena, attachment->def, &listing, kind);
    else if (!listing.problem)
        read_lake(arena, attachment, cache ? files->lake : lake_memory_new(arena), &listing);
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
