#include "engine/lake/iceberg_metadata.h"

#include "base/document.h"
#include "base/file.h"
#include "base/grid.h"
#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <zlib.h>

enum { LATEST_FORMAT = 2 };

/* v7.metadata.json, or 00007-UUID.metadata.json. -1 for any other file. */
static int64_t number_of(const struct lake_object *file) {
    const char *name = path_name(file->name), *digits = name + (*name == 'v');
    bool is_metadata = text_ends(name, ".metadata.json") || text_ends(name, ".metadata.json.gz");
    return is_metadata && isdigit((unsigned char)*digits) ? cell_integer(digits) : -1;
}

static bool refuse_rivals(struct error *err, const struct lake_object *one, const struct lake_object *other) {
    error_set(err, EINVAL, "only a catalog can tell whether %s or %s is the table's", one->name,
              path_name(other->name));
    error_hint(
        err, "remove the metadata of the failed commit or of the dropped table, or give the current file as the path");
    return false;
}

bool iceberg_metadata_find(struct remote_call call, const struct lake_folder *folder, const char *pinned,
                           struct iceberg_history *found) {
    lake_objects files = {0};
    const struct lake_object *latest = NULL, *rival = NULL, *first = NULL;
    if (!lake_folder_list(call, folder, ICEBERG_METADATA, NULL, &files))
        return false;
    EACH (file, files) {
        int64_t number = number_of(file);
        if (pinned ? !text_equal(path_name(file->name), pinned) : number < 0)
            continue;
        if (!number && first && !number_of(first)) /* two tables began in this folder */
            return refuse_rivals(call.err, first, file);
        first = !first || number < number_of(first) ? file : first;
        if (!latest || number >= number_of(latest)) {
            rival = latest && number == number_of(latest) ? latest : NULL;
            latest = file;
        }
    }
    if (!latest || !first)
        return fail(call.err, ENOENT, "%s has no %s in its folder " ICEBERG_METADATA, folder->name,
                    pinned ? pinned : "*.metadata.json");
    *found = (struct iceberg_history){.earliest = *first, .latest = *latest};
    return rival ? refuse_rivals(call.err, rival, latest) : lake_object_examine(call, folder, &found->latest);
}

static size_t read_unpacked(void *bytes, size_t size, void *file) {
    return (size_t)gzread(file, bytes, (unsigned)size);
}

static const json_t *item_with_id(const json_t *list, const char *key, int64_t id) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_integer_at(json_array_get(list, i), key, 0) == id)
            return json_array_get(list, i);
    return NULL;
}

static bool understand(struct remote_call call, struct iceberg_metadata *metadata) {
    const json_t *json = metadata->json, *schema = item_with_id(json_object_get(json, "schemas"), "schema-id",
                                                                json_integer_at(json, "current-schema-id", -1));
    int64_t format = json_integer_at(json, "format-version", 0),
            current = json_integer_at(json, "current-snapshot-id", -1);
    const char *mapping = json_text_at(json_object_get(json, "properties"), "schema.name-mapping.default");
    if (format < 1 || format > LATEST_FORMAT)
        return fail(call.err, ENOTSUP, "it has Iceberg's format version %" PRId64 ", and only 1 and 2 can be read",
                    format);
    if (current != -1 &&
        !(metadata->snapshot = item_with_id(json_object_get(json, "snapshots"), "snapshot-id", current)))
        return fail(call.err, EINVAL, "its current snapshot is missing");
    schema = schema ? schema : json_object_get(json, "schema");
    metadata->name_mapping = mapping ? json_in_arena(call.arena, json_loads(mapping, 0, NULL)) : NULL;
    if (!lake_schema_of_iceberg(call.arena, schema, metadata->name_mapping, &metadata->fields, call.err))
        return false;
    struct buf all = {.arena = call.arena};
    json_append(&all, schema, JSON_COMPACT);
    buf_add(&all, mapping ? mapping : "");
    metadata->schema_version = digest_of(call.arena, all.bytes);
    return true;
}

/* NULL on failure. */
static const json_t *load(struct remote_call call, const struct lake_folder *folder, struct lake_object object) {
    struct remote_call passing = {.arena = arena_new(), .cancel = call.cancel, .err = call.err};
    bool is_fetched = lake_object_fetch(passing, folder, object);
    gzFile file = is_fetched ? gzopen(object.path, "rbe") : NULL;
    if (is_fetched && !file)
        error_from_errno(call.err, "cannot read %s", object.name);
    arena_free(passing.arena);
    if (!file)
        return NULL;
    json_error_t syntax;
    const json_t *json = json_in_arena(call.arena, json_load_callback(read_unpacked, file, 0, &syntax));
    gzclose(file);
    if (!json)
        error_set(call.err, EINVAL, "%s is damaged: %s", object.name, syntax.text);
    return json;
}

/* A writer may have removed the earliest since it was listed. */
static bool check_is_one_table(struct remote_call call, const struct lake_folder *folder,
                               struct iceberg_history history, const char *uuid) {
    call.arena = arena_new();
    const json_t *earliest = load(call, folder, history.earliest);
    const char *other = json_text_at(earliest, "table-uuid");
    bool ok = earliest ? !uuid || !other || text_equal(uuid, other) ||
                             refuse_rivals(call.err, &history.earliest, &history.latest)
                       : call.err->code == ENOENT || call.err->code == ESTALE;
    arena_free(call.arena);
    return ok;
}

bool iceberg_metadata_read(struct remote_call call, const struct lake_folder *folder, struct iceberg_history history,
                           struct iceberg_metadata *metadata) {
    *metadata = (struct iceberg_metadata){.json = load(call, folder, history.latest)};
    if (!metadata->json || !check_is_one_table(call, folder, history, json_text_at(metadata->json, "table-uuid")))
        return false;
    if (understand(call, metadata))
        return true;
    error_prefix(call.err, "%s", history.latest.name);
    return false;
}

const struct lake_field *iceberg_column(struct arena *arena, const struct iceberg_metadata *metadata, int64_t id) {
    const json_t *schemas = json_object_get(metadata->json, "schemas");
    lake_fields fields = metadata->fields;
    for (size_t left = json_array_size(schemas);; left--) {
        EACH (field, fields)
            if (field->id == id)
                return field;
        if (!left || !lake_schema_of_iceberg(arena, json_array_get(schemas, left - 1), metadata->name_mapping, &fields,
                                             &(struct error){0}))
            return NULL;
    }
}

const json_t *iceberg_partition_fields(const struct iceberg_metadata *metadata, int64_t spec_id) {
    const json_t *specs = json_object_get(metadata->json, "partition-specs");
    return specs ? json_object_get(item_with_id(specs, "spec-id", spec_id), "fields")
                 : json_object_get(metadata->json, "partition-spec");
}

bool iceberg_locate(struct remote_call call, const struct lake_folder *folder, const struct iceberg_metadata *metadata,
                    const char *location, int64_t size, int64_t snapshot_id, struct lake_object *object) {
    struct arena *passing = arena_new();
    const char *written = json_text_at(metadata->json, "location"),
               *whole = lake_folder_resolve(passing, folder, location);
    char *home = arena_text(passing, written ? lake_folder_resolve(passing, folder, written) : folder->root);
    for (size_t length = strlen(home); length > 1 && home[length - 1] == '/';)
        home[--length] = '\0';
    const char *below = path_below(whole, home);
    bool ok = lake_folder_locate(call, folder, below ? CONCAT(passing, folder->root, "/", below) : whole,
                                 arena_printf(passing, "%" PRId64 " %" PRId64, size, snapshot_id), size, object);
    arena_free(passing);
    return ok;
}
