#include "engine/source/lake_listing.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/source/own_files.h"

struct lake_memory {
    const struct lake_format *format; /* that the rest is of; NULL before the first listing */
    const char *root;                 /* on the heap */
    void *kept;
};

static void forget(void *context) {
    struct lake_memory *memory = context;
    if (memory->format)
        memory->format->forget(memory->kept);
    free((void *)memory->root);
    *memory = (struct lake_memory){0};
}

struct lake_memory *lake_memory_new(struct arena *arena) {
    struct lake_memory *memory = NEW(arena, struct lake_memory);
    arena_defer(arena, forget, memory);
    return memory;
}

const struct lake_format *lake_format_named(const char *format) {
    if (text_equal(format, delta_format.name))
        return &delta_format;
    return text_equal(format, iceberg_format.name) ? &iceberg_format : NULL;
}

bool lake_is_pinned(const struct table_def *def) {
    return lake_format_named(def->format) == &iceberg_format && strstr(path_name(def->path), ".metadata.json");
}

static const char *root_of(struct arena *arena, const char *path, bool is_pinned) {
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return is_pinned ? path_folder(arena, path_folder(arena, path)) : arena_slice(arena, path, length);
}

bool lake_listing_fill(struct remote_call call, const struct attachment *attachment, const struct lake_format *format,
                       const char *at, struct lake_memory *memory, struct listing *listing) {
    struct arena *arena = call.arena;
    bool is_pinned = lake_is_pinned(attachment->def);
    struct lake_snapshot *snapshot = NEW(arena, struct lake_snapshot);
    struct lake_folder folder = {.root = root_of(arena, at, is_pinned),
                                 .name = root_of(arena, attachment->def->path, is_pinned),
                                 .cache = listing->cache,
                                 .own_folder = attachment->own_folder,
                                 .mountpoint = attachment->context->mountpoint,
                                 .follows_links = !attachment->context->shared};
    if (memory->format != format || !text_equal(memory->root, folder.root)) {
        forget(memory);
        *memory = (struct lake_memory){.format = format, .root = heap_copy(folder.root)};
    }
    listing->parts = (part_list){0};
    listing->is_folder = true;
    listing->root = listing->cache ? NULL : folder.root;
    if (!format->read(call, &folder, is_pinned ? path_name(at) : NULL, &memory->kept, snapshot))
        return false;
    strings own = {0};
    listing->lake = snapshot;
    EACH (each, snapshot->files) {
        const struct lake_file *file = *each;
        PUSH(arena, listing->parts,
             (struct part){.name = file->object.name,
                           .version = file->version,
                           .size = file->object.size,
                           .path = file->object.path,
                           .object = file->object.object,
                           .lake = file});
        if (file->deletes.len && file->deletes.at[0]->kind == DELETES_LISTED)
            PUSH(arena, own, file->deletes.at[0]->object.path);
    }
    parts_sort(listing->parts);
    own_files_sweep(path_join(arena, folder.own_folder, DELETES_FOLDER), own);
    for (size_t i = 1; i < listing->parts.len; i++)
        if (text_equal(listing->parts.at[i - 1].name, listing->parts.at[i].name))
            return fail(call.err, EINVAL, "the metadata of %s has %s twice", folder.name, listing->parts.at[i].name);
    return true;
}
