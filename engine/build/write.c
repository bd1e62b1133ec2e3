/* Cuboid files. Each is written under a name that nothing else has, and counts for nothing until it is published. */
#include "engine/build/builder.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/build/retention.h"
#include "engine/duck/quote.h"
#include "engine/sql/types.h"

#include "engine/build/build.h"
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>

enum { SHARD_ROWS = 250000, MOST_SHARDS = 64, LONGEST_NAME = 80, FEWEST_ROWS_TO_DIVIDE = 100000, PARTS_IN_MEMORY = 32 };
enum { SMALLEST_ROW_GROUP = 16384, LARGEST_ROW_GROUP = 122880, ROW_GROUPS_WANTED = 8 };

int64_t cuboid_row_group(int64_t rows) {
    return MIN(MAX(rows / ROW_GROUPS_WANTED, SMALLEST_ROW_GROUP), LARGEST_ROW_GROUP);
}

fields cuboid_keys(struct arena *arena, const struct model *model, const struct index *index) {
    fields keys = {0};
    EACH (key, index->keys)
        PUSH(arena, keys, *key);
    for (size_t n = 1; n < model->relations.len; n++)
        if (index->joins & RELATION(n))
            PUSH(arena, keys, model->relations.at[n].matched);
    return keys;
}

/* Folders are named for people only: the catalog has the paths. */
static const char *folder_name(struct arena *arena, const char *name) {
    char *safe = arena_slice(arena, name, text_clip(name, LONGEST_NAME));
    for (char *c = safe; *c; c++)
        if (strchr("/\\*?[]=", *c) || (c == safe && *c == '.'))
            *c = '_';
    return safe;
}

static const char *content_name(struct arena *arena, const struct cuboid_record *cuboid,
                                const struct batch_record *batch) {
    struct buf all = {.arena = arena};
    buf_printf(&all, "%s %s", cuboid->keys_digest, cuboid->states);
    EACH (id, batch->slice_ids)
        buf_printf(&all, " %" PRId64, *id);
    EACH (join, batch->joins)
        buf_printf(&all, " %s %s", join->signature, join->version);
    uint64_t attempt = 0;
    if (getrandom(&attempt, sizeof attempt, 0) < 0)
        attempt = (uint64_t)clock_unix_ms();
    return arena_printf(arena, "%.16s-%012" PRIx64, digest_of(arena, all.bytes), attempt >> 16);
}

/* One cuboid's files. */
struct writing {
    const struct model *model;
    const struct index *index;
    const char *relation;
    bool is_sorted;
    bool is_narrow; /* its exact sums have 64 bits, which Parquet can pack */
    strings parts;  /* a condition for each file; none if one file has all */
};

static const char *stored_type(struct arena *arena, const struct field *field, bool is_narrow) {
    enum { MOST_PLACES = 9 };
    if (is_narrow && field->kind == &state_sum && type_is_decimal(field->type) &&
        type_scale(field->type) <= MOST_PLACES)
        return arena_printf(arena, "DECIMAL(18,%d)", type_scale(field->type));
    return type_in_parquet(field->type);
}

static const char *sorted_rows(struct arena *arena, const struct writing *writing, size_t part) {
    const struct index *index = writing->index;
    struct buf items = {.arena = arena}, order = {.arena = arena};
    fields held = cuboid_keys(arena, writing->model, index);
    EACH (state, index->states)
        PUSH(arena, held, *state);
    EACH (field, held) {
        buf_separate(&items, ", ");
        const char *value = (*field)->kind == &state_sum
                                ? (*field)->stored
                                : CONCAT(arena, "CAST(", (*field)->stored, " AS ", (*field)->type, ")");
        buf_printf(&items, "CAST(%s AS %s) AS %s", value, stored_type(arena, *field, writing->is_narrow),
                   (*field)->stored);
    }
    for (size_t i = 0; !writing->is_sorted && i < index->sort_key_count; i++)
        buf_printf(&order, "%sgrouped.%s", i ? ", " : " ORDER BY ", index->keys.at[i]->stored);
    const char *where = writing->parts.len ? CONCAT(arena, " WHERE ", writing->parts.at[part]) : "";
    return arena_printf(arena, "SELECT %s FROM %s AS grouped%s%s", items.bytes, writing->relation, where,
                        buf_text(&order));
}

static void divide_by_shard(struct arena *arena, struct writing *writing, int64_t rows) {
    const struct field *shard = writing->index->shard;
    size_t count = MIN((size_t)rows / SHARD_ROWS + 2, MOST_SHARDS);
    for (size_t i = 0; i < count; i++)
        PUSH(arena, writing->parts,
             arena_printf(arena, "%s %% %zu = %zu", rows_shard_hash(arena, shard->stored, shard), count, i));
}

/* DuckDB holds many copies of the sketches that it sorts and writes, so large ones go into several files, in order. */
static bool divide_by_size(struct db_call call, struct writing *writing, size_t part_bytes) {
    struct arena *arena = call.arena;
    const struct index *index = writing->index;
    struct buf size = {.arena = arena}, keys = size;
    EACH (state, index->states)
        if (type_is((*state)->type, KIND_BLOB))
            buf_printf(&size, "coalesce(octet_length(%s), 0) + ", (*state)->stored);
    for (size_t i = 0; i < index->sort_key_count; i++)
        buf_printf(&keys, "grouped.%s, 'ASC NULLS LAST', ", index->keys.at[i]->stored);
    if (!size.len || !keys.len)
        return true;
    const char *place = CONCAT(arena, "create_sort_key(", keys.bytes, "'', 'ASC NULLS LAST')");
    grid ends;
    if (!db_query(
            call,
            arena_printf(arena,
                         "SELECT hex(max(place)) FROM (SELECT place, (sum(size) OVER (ORDER BY place) - 1) // "
                         "greatest(%zu, sum(size) OVER () // %d) AS part"
                         " FROM (SELECT %s AS place, %s0 AS size FROM %s AS grouped)) GROUP BY part ORDER BY part",
                         part_bytes, MOST_SHARDS, place, size.bytes, writing->relation),
            &ends))
        return false;
    for (size_t i = 0; ends.len > 1 && i < ends.len; i++)
        PUSH(arena, writing->parts,
             CONCAT(arena, place, " > unhex('", i ? ends.at[i - 1][0] : "", "') AND ", place, " <= unhex('",
                    ends.at[i][0], "')"));
    return true;
}

/* Version 2 packs integers by their differences. DuckDB's search for a dictionary takes longer than all else, unless it
 * gives up early; a detail index needs its dictionaries for their Bloom filters. One that has -0.0 denies having 0.0.
 */
static const char *file_options(struct arena *arena, const struct index *index, int64_t rows) {
    bool has_floats = false;
    EACH (key, index->keys)
        has_floats |= type_is_float((*key)->type);
    return arena_printf(arena, "PARQUET_VERSION v2, ROW_GROUP_SIZE %d%s%s",
                        index->def->detail ? SMALLEST_ROW_GROUP : (int)cuboid_row_group(rows),
                        index->def->detail ? "" : ", DICTIONARY_SIZE_LIMIT 2048",
                        has_floats ? ", WRITE_BLOOM_FILTER false" : "");
}

static bool write_file(struct db_call call, const char *rows, const char *options, const char *path,
                       struct cuboid_file *file) {
    struct stat status;
    if (!db_run(call,
                arena_printf(call.arena, "COPY (%s) TO %s (FORMAT parquet, COMPRESSION zstd, %s, USE_TMP_FILE false)",
                             rows, sql_text(call.arena, path), options)) ||
        !file_sync(path, call.err) || !(file->digest = file_digest(call.arena, path, call.err)))
        return false;
    if (stat(path, &status) != 0)
        return fail_errno(call.err, "cannot read %s", path);
    file->bytes = status.st_size;
    file->mtime = file_mtime_ns(&status);
    return true;
}

static const char *stored_besides_keys(struct arena *arena, const struct model *model, const struct index *index) {
    strings names = {0};
    for (size_t n = 1; n < model->relations.len; n++)
        if (index->joins & RELATION(n))
            PUSH(arena, names, model->relations.at[n].matched->stored);
    EACH (state, index->states)
        PUSH(arena, names, (*state)->stored);
    PUSH(arena, names, BUILT_AFTER_0_1);
    return text_join(arena, names, " ");
}

static bool write_files(const struct builder *builder, struct db_call call, const struct writing *writing,
                        const char *stem, struct cuboid_record *cuboid) {
    struct arena *arena = call.arena;
    cuboid->files.len = 0;
    for (size_t part = 0; part < MAX(writing->parts.len, 1); part++) {
        struct cuboid_file file = {.path =
                                       CONCAT(arena, stem, writing->parts.len ? arena_printf(arena, "-%zu", part) : "",
                                              writing->is_narrow ? NARROW_SUFFIX : ".parquet")};
        if (!write_file(call, sorted_rows(arena, writing, part), file_options(arena, writing->index, cuboid->rows),
                        path_join(arena, builder->workspace->builders_store, file.path), &file))
            return false;
        PUSH(arena, cuboid->files, file);
    }
    return true;
}

bool builder_write(struct builder *builder, struct arena *arena, const struct index *index, const char *relation,
                   int64_t rows, bool is_sorted, struct batch_record *batch) {
    const struct model *model = builder->coverage->model;
    struct model_key key = builder->job->key;
    struct db_call call = builder->call;
    call.arena = arena;
    /* It expires unless the build finishes. */
    struct cuboid_record cuboid = {.rows = rows,
                                   .keys_digest = index->keys_digest,
                                   .states = stored_besides_keys(arena, model, index),
                                   .expires_at = clock_unix_ms() + UNREFERENCED_KEPT_MS};
    const char *store_folder = builder->workspace->builders_store, *name = content_name(arena, &cuboid, batch);
    const char *folder = arena_printf(arena, CUBOIDS_FOLDER "/%s/%s/%s/%s", folder_name(arena, key.project),
                                      folder_name(arena, key.model), folder_name(arena, batch->segment),
                                      folder_name(arena, index->def->name));
    if (!folder_make(path_join(arena, store_folder, folder), 0700, call.err))
        return false;
    struct writing writing = {
        .model = model, .index = index, .relation = relation, .is_sorted = is_sorted, .is_narrow = true};
    if (index->shard)
        divide_by_shard(arena, &writing, rows);
    else if (builder->rows_in_all >= FEWEST_ROWS_TO_DIVIDE &&
             !divide_by_size(call, &writing, builder->memory / PARTS_IN_MEMORY))
        return false;
    const char *stem = path_join(arena, folder, name);
    if (!write_files(builder, call, &writing, stem, &cuboid)) {
        writing.is_narrow = false;
        if (call.err->code != EINVAL || !write_files(builder, call, &writing, stem, &cuboid))
            return false;
    }
    PUSH(arena, batch->cuboids, cuboid);
    builder->job->cuboids_written++;
    return true;
}
