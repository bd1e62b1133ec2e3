/* The connector for objects in S3. */
#include "base/file.h"
#include "engine/source/bucket_listing.h"
#include "engine/source/file_names.h"
#include "engine/source/lake_listing.h"

struct bucket {
    const struct attachment *attachment;
    const struct lake_format *lake_format; /* as the last listing found it, or NULL */
    struct lake_memory *lake;
};

static bool takes(const struct table_def *def) {
    return def->connection && def->connection->type == CONNECTION_S3;
}

static void *attach(struct arena *arena, const struct attachment *attachment) {
    return arena_copy(arena, &(struct bucket){.attachment = attachment, .lake = lake_memory_new(arena)},
                      sizeof(struct bucket));
}

static bool find_lake_format(struct remote_call call, const struct table_def *def, const struct lake_format **found) {
    static const struct lake_format *const formats[] = {&delta_format, &iceberg_format};
    *found = lake_format_named(def->format);
    for (size_t i = 0; i < COUNT_OF(formats) && !*found && !strchr(def->path, '*'); i++) {
        bool is_delta = formats[i] == &delta_format;
        struct s3_listing listing = {
            .prefix = CONCAT(call.arena, path_join(call.arena, def->path, formats[i]->metadata), "/"),
            .is_shallow = true,
            .first_only = is_delta};
        s3_objects objects = {0};
        if (!s3_list(call, def->connection, listing, &objects))
            return false;
        EACH (object, objects)
            *found = is_delta || name_lake_format(formats[i]->metadata, path_name(object->url)) ? formats[i] : *found;
    }
    return true;
}

static struct listing list(void *source, struct arena *arena, enum listing_kind kind) {
    struct bucket *bucket = source;
    const struct attachment *attachment = bucket->attachment;
    struct error err;
    struct remote_call call = {.arena = arena, .cancel = attachment->stop, .err = &err};
    struct listing listing = listing_of_remote(arena, &bucket_connector, attachment);
    bool ok = (bucket->lake_format || find_lake_format(call, attachment->def, &bucket->lake_format)) &&
              (bucket->lake_format ? lake_listing_fill(call, attachment, bucket->lake_format, attachment->def->path,
                                                       bucket->lake, &listing)
                                   : bucket_listing_fill(call, attachment, &listing));
    if (!ok) {
        bucket->lake_format = NULL;
        listing_fail(arena, &listing, &err);
    }
    return listing;
}

/* Reading an object fails unless it has the listed version. */
static bool is_unchanged(const struct part *part, struct error *err) {
    return true;
}

const struct connector bucket_connector = {
    .takes = takes, .is_remote = true, .attach = attach, .list = list, .is_unchanged = is_unchanged};
