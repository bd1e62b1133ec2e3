/* A snapshot from Delta Lake's log. */
#include "base/document.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/lake/deletion_vector.h"

#include <inttypes.h>
#include <unistd.h>

enum { LATEST_READER = 3 };
/* With variantType, only a column of that type is refused. */
#define KNOWN_FEATURES                                                                                                 \
    "columnMapping deletionVectors timestampNtz v2Checkpoint vacuumProtocolCheck typeWidening typeWidening-preview "   \
    "variantType variantType-preview"

static bool check_protocol(const json_t *protocol, struct error *err) {
    const json_t *features = json_object_get(protocol, "readerFeatures");
    int64_t version = json_integer_at(protocol, "minReaderVersion", INT32_MAX);
    if (version > LATEST_READER)
        return fail(err, ENOTSUP, "it needs a reader of Delta Lake's protocol %" PRId64 ", and this is one of %d",
                    version, LATEST_READER);
    for (size_t i = 0; i < json_array_size(features); i++) {
        const char *feature = json_string_value(json_array_get(features, i));
        if (feature && !name_listed(feature, KNOWN_FEATURES))
            return fail(err, ENOTSUP, "it has the Delta Lake feature %s, which cannot be read", feature);
    }
    return true;
}

static bool mark_partition(lake_fields fields, const char *name, struct error *err) {
    EACH (field, fields)
        if (name_equal(field->name, name) && field->type && !text_equal(field->type, "BLOB"))
            return field->is_partition = true;
    return fail(err, ENOTSUP, "its partition column %s is missing, binary or nested", name ? name : "null");
}

static bool read_schema(struct remote_call call, const struct delta_log *log, struct lake_snapshot *snapshot) {
    const json_t *partitions = json_object_get(log->metadata, "partitionColumns");
    const char *schema = json_text_at(log->metadata, "schemaString"),
               *provider = json_text_at(json_object_get(log->metadata, "format"), "provider"),
               *mode = json_text_at(json_object_get(log->metadata, "configuration"), "delta.columnMapping.mode");
    if (!mode || json_integer_at(log->protocol, "minReaderVersion", 1) < 2)
        mode = "none";
    if (provider && !name_equal(provider, "parquet"))
        return fail(call.err, ENOTSUP, "its files have the format %s, which cannot be read", provider);
    if (!name_listed(mode, "none name id"))
        return fail(call.err, ENOTSUP, "it has the column mapping mode %s, which cannot be read", mode);
    const json_t *type = schema ? json_in_arena(call.arena, json_loads(schema, JSON_ALLOW_NUL, NULL)) : NULL;
    if (!lake_schema_of_delta(call.arena, type, !name_equal(mode, "none"), &snapshot->fields, call.err))
        return false;
    snapshot->match = name_equal(mode, "id") ? MATCH_BY_ID : MATCH_BY_NAME;
    snapshot->schema_version = digest_of(call.arena, CONCAT(call.arena, mode, schema));
    for (size_t i = 0; i < json_array_size(partitions); i++)
        if (!mark_partition(snapshot->fields, json_string_value(json_array_get(partitions, i)), call.err))
            return false;
    return true;
}

/* An empty value is NULL, whatever the type. A time without a zone is in UTC. */
static const char *partition_value(struct arena *arena, const struct lake_field *field, const struct delta_file *file) {
    EACH (value, file->partition_values) {
        if (!name_equal(value->name, field->key) || !value->text || !*value->text)
            continue;
        bool lacks_zone = text_ends(field->type, "TIME ZONE") && !strchr(value->text, 'T');
        return sql_text(arena, lacks_zone ? CONCAT(arena, value->text, "+00") : value->text);
    }
    return "NULL";
}

static bool make_file(struct remote_call call, const struct lake_folder *folder, const struct delta_log *log,
                      lake_fields fields, struct delta_file *added) {
    struct arena *arena = call.arena = log->arena;
    struct lake_file *file = NEW(arena, struct lake_file);
    struct buf version = {.arena = arena};
    buf_printf(&version, "%" PRId64 " %" PRId64, added->size, added->modified);
    if (!lake_folder_locate(call, folder, added->location, version.bytes, added->size, &file->object))
        return false;
    EACH (field, fields) {
        if (!field->is_partition)
            continue;
        const char *value = partition_value(arena, field, added);
        PUSH(arena, file->constants, (struct named_text){arena_text(arena, field->key), value});
        buf_printf(&version, " %s", value);
    }
    if (added->vector.where && added->vector.cardinality) {
        const struct lake_deletes *deletes = deletion_vector_list(call, arena, folder, added->vector);
        if (!deletes)
            return false;
        PUSH(arena, file->deletes, deletes);
        buf_printf(&version, " %s", deletes->object.version);
    }
    file->version = version.bytes;
    added->made = file;
    added->made_under = log->metadata;
    return true;
}

/* Its list of positions is in the store, which anyone may clear. */
static bool is_made(const struct delta_log *log, const struct delta_file *file) {
    return file->made_under == log->metadata &&
           (!file->made->deletes.len || access(file->made->deletes.at[0]->object.path, F_OK) == 0);
}

static bool read_snapshot(struct remote_call call, const struct lake_folder *folder, const char *pinned, void **memory,
                          struct lake_snapshot *snapshot) {
    struct delta_log *log = *memory;
    bool ok = delta_log_update(call, folder, &log);
    *memory = log;
    if (!ok)
        return false;
    arena_keep(call.arena, log->arena);
    if (!check_protocol(log->protocol, call.err) || !read_schema(call, log, snapshot)) {
        error_prefix(call.err, "%s", folder->name);
        return false;
    }
    size_t cursor = 0;
    for (struct delta_file *file; (file = map_next(&log->files, &cursor));) {
        if (!is_made(log, file) && !make_file(call, folder, log, snapshot->fields, file))
            return false;
        PUSH(call.arena, snapshot->files, file->made);
    }
    return true;
}

static void forget(void *log) {
    arena_free(log ? ((struct delta_log *)log)->arena : NULL);
}

const struct lake_format delta_format = {
    .name = "delta", .title = "Delta Lake", .metadata = DELTA_LOG, .read = read_snapshot, .forget = forget};
