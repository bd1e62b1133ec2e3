#include "engine/source/connector.h"

#include "base/text.h"

#include <stdlib.h>

/* The first that takes a table has it; the last takes any. */
static const struct connector *const connectors[] = {&bucket_connector, &database_connector, &files_connector};

const struct connector *connector_for(const struct table_def *def) {
    size_t i = 0;
    while (i + 1 < COUNT_OF(connectors) && !connectors[i]->takes(def))
        i++;
    return connectors[i];
}

struct listing listing_of_remote(struct arena *arena, const struct connector *connector,
                                 const struct attachment *attachment) {
    struct object_cache *cache = arena_copy(arena, &attachment->cache, sizeof *cache);
    cache->folder = arena_text(arena, cache->folder);
    return (struct listing){
        .connector = connector, .cache = cache, .own_folder = arena_text(arena, attachment->own_folder)};
}

void listing_fail(struct arena *arena, struct listing *listing, const struct error *err) {
    listing->parts.len = 0;
    listing->lake = NULL;
    listing->problem = arena_copy(arena, err, sizeof *err);
}

int part_compare_names(const void *a, const void *b) {
    return strcmp(((const struct part *)a)->name, ((const struct part *)b)->name);
}

void parts_sort(part_list parts) {
    if (parts.len)
        qsort(parts.at, parts.len, sizeof *parts.at, part_compare_names);
}

static void add_line(struct buf *all, const char *line) {
    buf_add(all, line);
    buf_byte(all, '\n');
}

static void add_parts(struct buf *all, part_list list) {
    EACH (part, list) {
        add_line(all, part->name);
        add_line(all, part->version);
    }
}

const char *listing_stamp(struct arena *arena, const struct listing *listing) {
    struct buf all = {0};
    add_line(&all, listing->problem ? listing->problem->message : "");
    buf_add(&all, listing->lake ? listing->lake->schema_version : "");
    add_parts(&all, listing->parts);
    add_parts(&all, listing->empty_parts);
    EACH (note, listing->notes)
        add_line(&all, *note);
    const char *stamp = text_digest(arena, all.bytes, all.len);
    buf_free(&all);
    return stamp;
}
