/* A snapshot from Iceberg's metadata, its manifest list and those of its manifests that are new. */
#include "base/grid.h"
#include "base/map.h"
#include "base/text.h"
#include "engine/lake/avro_rows.h"
#include "engine/lake/iceberg_deletes.h"

#include <inttypes.h>

enum { FETCHED_AT_ONCE = 32 };

struct known_manifest {
    struct arena *arena;
    iceberg_entries entries;
};

/* What one file of metadata gave. Immutable. */
struct known_table {
    struct arena *arena;
    const char *version;
    struct iceberg_metadata metadata;
    VEC(struct iceberg_manifest) listed;
    struct map manifests; /* by manifest_key() -> struct known_manifest */
    struct lake_snapshot snapshot;
};

struct reading {
    struct remote_call call; /* with the table's arena */
    const struct lake_folder *folder;
    struct known_table *table;
    const struct known_table *previous; /* or NULL */
};

static bool add_manifest(struct reading *reading, const char *location, int64_t size,
                         struct iceberg_manifest manifest) {
    if (!location)
        return fail(reading->call.err, EINVAL, "a manifest of %s has no path", reading->folder->name);
    if (!iceberg_locate(reading->call, reading->folder, &reading->table->metadata, location, size, manifest.snapshot_id,
                        &manifest.object))
        return false;
    PUSH(reading->call.arena, reading->table->listed, manifest);
    return true;
}

/* Writers of version 1 name the counts otherwise. */
static int64_t count_of(const json_t *record, const char *name, const char *older_name) {
    return json_integer_at(record, name, json_integer_at(record, older_name, -1));
}

static bool take_listed(void *reading, json_t *record) {
    int64_t added = count_of(record, "added_files_count", "added_data_files_count"),
            existing = count_of(record, "existing_files_count", "existing_data_files_count");
    return add_manifest(reading, json_text_at(record, "manifest_path"), json_integer_at(record, "manifest_length", -1),
                        (struct iceberg_manifest){.sequence = json_integer_at(record, "sequence_number", 0),
                                                  .snapshot_id = json_integer_at(record, "added_snapshot_id", 0),
                                                  .spec_id = json_integer_at(record, "partition_spec_id", 0),
                                                  .live_count = added < 0 || existing < 0 ? -1 : added + existing});
}

static bool list_manifests(struct reading *reading) {
    const struct iceberg_metadata *metadata = &reading->table->metadata;
    const json_t *in_place = json_object_get(metadata->snapshot, "manifests");
    const char *location = json_text_at(metadata->snapshot, "manifest-list");
    if (location) {
        struct remote_call call = {.arena = arena_new(), .cancel = reading->call.cancel, .err = reading->call.err};
        struct lake_object list;
        bool ok = iceberg_locate(call, reading->folder, metadata, location, -1,
                                 json_integer_at(metadata->snapshot, "snapshot-id", 0), &list) &&
                  lake_object_fetch(call, reading->folder, list) && avro_rows_read(call, &list, take_listed, reading);
        if (ok && !reading->table->listed.len &&
            cell_integer(json_text_at(json_object_get(metadata->snapshot, "summary"), "total-data-files")) > 0)
            ok = fail(call.err, EINVAL, "%s is damaged: it lists no manifest", list.name);
        arena_free(call.arena);
        return ok;
    }
    if (metadata->snapshot && (!in_place || json_array_size(json_object_get(metadata->json, "partition-specs")) > 1))
        return fail(reading->call.err, ENOTSUP, "the snapshot of %s has no manifest list", reading->folder->name);
    struct iceberg_manifest manifest = {.spec_id = json_integer_at(metadata->json, "default-spec-id", 0),
                                        .live_count = -1};
    for (size_t i = 0; i < json_array_size(in_place); i++)
        if (!add_manifest(reading, json_string_value(json_array_get(in_place, i)), -1, manifest))
            return false;
    return true;
}

/* Its entries take their sequence numbers from the list, and the types of their constants from the schema. */
static const char *manifest_key(const struct known_table *table, const struct iceberg_manifest *manifest) {
    return arena_printf(table->arena, "%s %" PRId64 " %s", manifest->object.name, manifest->sequence,
                        table->metadata.schema_version);
}

static bool read_manifest(const struct reading *reading, const struct iceberg_manifest *manifest) {
    struct known_table *table = reading->table;
    struct remote_call call = {.arena = arena_new(), .cancel = reading->call.cancel, .err = reading->call.err};
    struct known_manifest *known = NEW(call.arena, struct known_manifest);
    known->arena = call.arena;
    arena_adopt(table->arena, known->arena);
    map_put(&table->manifests, manifest_key(table, manifest), known);
    return iceberg_manifest_read(call, reading->folder, &table->metadata, manifest, &known->entries);
}

static bool read_manifests(const struct reading *reading) {
    struct known_table *table = reading->table;
    VEC(const struct iceberg_manifest *) unknown = {0};
    lake_objects objects = {0};
    EACH (manifest, table->listed) {
        const char *key = manifest_key(table, manifest);
        const struct known_manifest *known = reading->previous ? map_get(&reading->previous->manifests, key) : NULL;
        if (known) {
            arena_keep(table->arena, known->arena);
            map_put(&table->manifests, key, known);
        } else {
            PUSH(table->arena, unknown, manifest);
            PUSH(table->arena, objects, manifest->object);
        }
    }
    bool ok = true;
    for (size_t first = 0; ok && first < unknown.len; first += FETCHED_AT_ONCE) {
        lake_objects batch = {.at = objects.at + first, .len = MIN(FETCHED_AT_ONCE, objects.len - first)};
        struct remote_call call = {.arena = arena_new(), .cancel = reading->call.cancel, .err = reading->call.err};
        ok = lake_objects_fetch(call, reading->folder, batch);
        for (size_t i = 0; ok && i < batch.len; i++)
            ok = read_manifest(reading, unknown.at[first + i]);
        arena_free(call.arena);
    }
    return ok;
}

static bool read_table(struct reading *reading, struct iceberg_history history) {
    struct known_table *table = reading->table;
    const struct iceberg_metadata *metadata = &table->metadata;
    iceberg_entry_list entries = {0};
    if (!iceberg_metadata_read(reading->call, reading->folder, history, &table->metadata) || !list_manifests(reading) ||
        !read_manifests(reading))
        return false;
    EACH (manifest, table->listed) {
        const struct known_manifest *known = map_get(&table->manifests, manifest_key(table, manifest));
        EACH (entry, known->entries)
            PUSH(table->arena, entries, entry);
    }
    table->snapshot = (struct lake_snapshot){.fields = metadata->fields,
                                             .match = metadata->name_mapping ? MATCH_BY_ID_OR_NAME : MATCH_BY_ID,
                                             .schema_version = metadata->schema_version};
    return iceberg_deletes_assign(reading->call, metadata, entries, &table->snapshot);
}

static void forget(void *table) {
    arena_free(table ? ((struct known_table *)table)->arena : NULL);
}

static bool read_snapshot(struct remote_call call, const struct lake_folder *folder, const char *pinned, void **memory,
                          struct lake_snapshot *snapshot) {
    struct known_table *table = *memory;
    struct iceberg_history history;
    if (!iceberg_metadata_find(call, folder, pinned, &history))
        return false;
    const char *version =
        CONCAT(call.arena, history.earliest.name, "\n", history.latest.name, "\n", history.latest.version);
    if (!table || !text_equal(table->version, version)) {
        struct arena *arena = arena_new();
        table = NEW(arena, struct known_table);
        *table = (struct known_table){.arena = arena, .version = arena_text(arena, version), .manifests.arena = arena};
        struct reading reading = {.call = {.arena = arena, .cancel = call.cancel, .err = call.err},
                                  .folder = folder,
                                  .table = table,
                                  .previous = *memory};
        bool ok = read_table(&reading, history);
        forget(ok ? *memory : table);
        if (!ok)
            return false;
        *memory = table;
    }
    arena_keep(call.arena, table->arena);
    *snapshot = table->snapshot;
    return true;
}

const struct lake_format iceberg_format = {
    .name = "iceberg", .title = "Iceberg", .metadata = ICEBERG_METADATA, .read = read_snapshot, .forget = forget};
