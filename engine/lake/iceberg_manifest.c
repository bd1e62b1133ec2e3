#include "engine/lake/iceberg_manifest.h"

#include "base/document.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/lake/avro_rows.h"

#include <inttypes.h>
#include <stdlib.h>

enum { STATUS_DELETED = 2, FILE_PATH_ID = 2147483546 };

struct reading {
    struct remote_call call;
    const struct lake_folder *folder;
    const struct iceberg_metadata *metadata;
    const struct iceberg_manifest *manifest;
    const json_t *spec;
    iceberg_entries *entries;
};

static unsigned byte_at(const char *hex, size_t i) {
    return (unsigned)strtoul((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
}

static const char *text_of_hex(struct arena *arena, const char *hex) {
    if (!hex)
        return NULL;
    char *text = arena_alloc(arena, strlen(hex) / 2 + 1);
    for (size_t i = 0; hex[2 * i]; i++)
        text[i] = (char)byte_at(hex, i);
    return text;
}

/* Of 4 or 8 bytes, the least first. */
static bool integer_of_hex(const char *hex, int64_t *value) {
    size_t size = hex ? strlen(hex) / 2 : 0;
    uint64_t bits = 0;
    if (size != sizeof(int32_t) && size != sizeof(int64_t))
        return false;
    for (size_t i = size; i--;)
        bits = bits << 8 | byte_at(hex, i);
    *value = size == sizeof(int32_t) ? (int32_t)bits : (int64_t)bits;
    return true;
}

/* Its digits are in two's complement, the greatest byte first. */
static const char *decimal_of_hex(struct arena *arena, const char *hex, const char *type) {
    unsigned __int128 bits = *hex >= '8' ? ~(unsigned __int128)0 : 0;
    for (size_t i = 0; hex[2 * i]; i++)
        bits = bits << 8 | byte_at(hex, i);
    bool is_negative = (__int128)bits < 0;
    char digits[48] = "", *start = digits + sizeof digits - 1;
    bits = is_negative ? -bits : bits;
    for (long places = strtol(strchr(type, ',') + 1, NULL, 10); bits || places >= 0; bits /= 10) {
        *--start = (char)('0' + (int)(bits % 10));
        if (--places == 0)
            *--start = '.';
    }
    return arena_printf(arena, "'%s%s'", is_negative ? "-" : "", start);
}

static const char *sql_of_value(struct arena *arena, const json_t *value, const char *type) {
    int64_t number = json_integer_value(value);
    const char *text = json_string_value(value);
    if (json_is_boolean(value))
        return json_is_true(value) ? "true" : "false";
    if (json_is_real(value))
        return arena_printf(arena, "'%.17g'", json_real_value(value));
    if (text && text_starts(type, "DECIMAL"))
        return strlen(text) % 2 ? "NULL" : decimal_of_hex(arena, text, type);
    if (text)
        return text_equal(type, "BLOB") ? CONCAT(arena, "unhex(", sql_text(arena, text), ")") : sql_text(arena, text);
    if (!json_is_integer(value))
        return "NULL";
    if (text_equal(type, "DATE"))
        return arena_printf(arena, "DATE '1970-01-01' + %" PRId64, number);
    if (text_starts(type, "TIME"))
        return arena_printf(arena, "make_timestamp%s(%" PRId64 ")", text_ends(type, "ZONE") ? "tz" : "", number);
    return arena_printf(arena, "%" PRId64, number);
}

/* A column that a file lacks has the value that the file is partitioned by, if that is the column itself. */
static void read_partition(const struct reading *reading, json_t *tuple, struct iceberg_entry *entry) {
    struct arena *arena = reading->call.arena;
    struct buf key = {.arena = arena};
    const char *name;
    json_t *value;
    size_t i = 0;
    json_object_foreach (tuple, name, value) {
        const json_t *field = json_array_get(reading->spec, i++);
        const char *transform = json_text_at(field, "transform");
        if (text_equal(transform, "void"))
            continue;
        const struct lake_field *source = NULL;
        EACH (column, reading->metadata->fields)
            source = column->type && column->id == json_integer_at(field, "source-id", -1) ? column : source;
        buf_printf(&key, " %" PRId64 " ", reading->manifest->spec_id);
        if (source && text_starts(source->type, "DECIMAL")) /* whose bytes grow in number when it is widened */
            buf_add(&key, sql_of_value(arena, value, source->type));
        else
            json_append(&key, value, JSON_ENCODE_ANY);
        if (source && text_equal(transform, "identity"))
            PUSH(arena, entry->constants,
                 (struct named_text){arena_text(arena, source->key), sql_of_value(arena, value, source->type)});
    }
    entry->partition = buf_text(&key);
}

/* A map with integer keys is a list of pairs, mostly in the order of the other maps. */
static const json_t *value_for(const json_t *pairs, int64_t id, size_t likely_place) {
    size_t count = json_array_size(pairs);
    for (size_t i = 0; i < count; i++) {
        const json_t *pair = json_array_get(pairs, (likely_place + i) % count);
        if (json_integer_at(pair, "key", -1) == id)
            return json_object_get(pair, "value");
    }
    return NULL;
}

static void read_bounds(struct arena *arena, const json_t *file, struct iceberg_entry *entry) {
    const json_t *lower = json_object_get(file, "lower_bounds"), *upper = json_object_get(file, "upper_bounds");
    for (size_t i = 0; i < json_array_size(lower); i++) {
        struct iceberg_range range = {.id = json_integer_at(json_array_get(lower, i), "key", -1)};
        const json_t *nulls = value_for(json_object_get(file, "null_value_counts"), range.id, i);
        range.may_have_nulls = !json_is_integer(nulls) || json_integer_value(nulls);
        if (integer_of_hex(json_text_at(json_array_get(lower, i), "value"), &range.least) &&
            integer_of_hex(json_string_value(value_for(upper, range.id, i)), &range.most))
            PUSH(arena, entry->ranges, range);
    }
    if (entry->content != ICEBERG_POSITION_DELETES)
        return;
    const char *only = arena_text(arena, json_text_at(file, "referenced_data_file"));
    entry->first_target = only ? only : text_of_hex(arena, json_string_value(value_for(lower, FILE_PATH_ID, 0)));
    entry->last_target = only ? only : text_of_hex(arena, json_string_value(value_for(upper, FILE_PATH_ID, 0)));
}

static bool take_entry(void *context, json_t *record) {
    const struct reading *reading = context;
    struct arena *arena = reading->call.arena;
    const json_t *file = json_object_get(record, "data_file"), *ids = json_object_get(file, "equality_ids");
    const char *format = json_text_at(file, "file_format");
    int64_t content = json_integer_at(file, "content", ICEBERG_DATA);
    if (json_integer_at(record, "status", 0) == STATUS_DELETED)
        return true;
    struct iceberg_entry entry = {.content = (enum iceberg_content)content,
                                  .location = arena_text(arena, json_text_at(file, "file_path")),
                                  .sequence = json_integer_at(record, "sequence_number", reading->manifest->sequence)};
    if (!entry.location || !format || content < ICEBERG_DATA || content > ICEBERG_EQUALITY_DELETES)
        return fail(reading->call.err, ENOTSUP, "%s has an entry of an unknown kind", reading->manifest->object.name);
    if (!name_equal(format, "parquet"))
        return fail(reading->call.err, ENOTSUP, "%s has the format %s, and only Parquet can be read", entry.location,
                    format);
    if (!iceberg_locate(reading->call, reading->folder, reading->metadata, entry.location,
                        json_integer_at(file, "file_size_in_bytes", -1),
                        json_integer_at(record, "snapshot_id", reading->manifest->snapshot_id), &entry.object))
        return false;
    read_partition(reading, json_object_get(file, "partition"), &entry);
    read_bounds(arena, file, &entry);
    for (size_t i = 0; i < json_array_size(ids); i++)
        PUSH(arena, entry.equality_ids, json_integer_value(json_array_get(ids, i)));
    PUSH(arena, *reading->entries, entry);
    return true;
}

bool iceberg_manifest_read(struct remote_call call, const struct lake_folder *folder,
                           const struct iceberg_metadata *metadata, const struct iceberg_manifest *manifest,
                           iceberg_entries *entries) {
    struct reading reading = {.call = call,
                              .folder = folder,
                              .metadata = metadata,
                              .manifest = manifest,
                              .spec = iceberg_partition_fields(metadata, manifest->spec_id),
                              .entries = entries};
    if (!reading.spec)
        return fail(call.err, EINVAL, "%s has a partition spec that the table lacks", manifest->object.name);
    return avro_rows_read(call, &manifest->object, take_entry, &reading) &&
           (manifest->live_count < 0 || (size_t)manifest->live_count == entries->len ||
            fail(call.err, EINVAL, "%s is damaged: it has %zu of its %" PRId64 " files", manifest->object.name,
                 entries->len, manifest->live_count));
}
