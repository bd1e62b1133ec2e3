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

enum { SHARD_ROWS = 250000, MOST_SHARDS = 64, LONGEST_NAME = 80 };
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

static const char *sorted_rows(struct arena *arena, const struct model *model, const struct index *index,
                               const char *relation, bool is_sorted, size_t shard, size_t shard_count) {
    struct buf items = {.arena = arena}, order = {.arena = arena};
    fields held = cuboid_keys(arena, model, index);
    EACH (state, index->states)
        PUSH(arena, held, *state);
    EACH (field, held) {
        buf_separate(&items, ", ");
        buf_printf(&items, "CAST(CAST(%s AS %s) AS %s) AS %s", (*field)->stored, (*field)->type,
                   type_in_parquet((*field)->type), (*field)->stored);
    }
    for (size_t i = 0; !is_sorted && i < index->sort_key_count; i++)
        buf_printf(&order, "%sgrouped.%s", i ? ", " : " ORDER BY ", index->keys.at[i]->stored);
    const char *where =
        shard_count == 1 ? ""
                         : arena_printf(arena, " WHERE %s %% %zu = %zu",
                                        rows_shard_hash(arena, index->shard->stored, index->shard), shard_count, shard);
    return arena_printf(arena, "SELECT %s FROM %s AS grouped%s%s", items.bytes, relation, where, buf_text(&order));
}

/* A Bloom filter that has -0.0 denies having 0.0. */
static const char *file_options(struct arena *arena, const struct index *index, int64_t rows) {
    bool has_floats = false;
    EACH (key, index->keys)
        has_floats |= type_is_float((*key)->type);
    return arena_printf(arena, "ROW_GROUP_SIZE %d%s",
                        index->def->detail ? SMALLEST_ROW_GROUP : (int)cuboid_row_group(rows),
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
    size_t shard_count = index->shard ? MIN((size_t)rows / SHARD_ROWS + 2, MOST_SHARDS) : 1;
    for (size_t shard = 0; shard < shard_count; shard++) {
        struct cuboid_file file = {.path = arena_printf(arena, "%s/%s%s.parquet", folder, name,
                                                        index->shard ? arena_printf(arena, "-%zu", shard) : "")};
        if (!write_file(call, sorted_rows(arena, model, index, relation, is_sorted, shard, shard_count),
                        file_options(arena, index, rows), path_join(arena, store_folder, file.path), &file))
            return false;
        PUSH(arena, cuboid.files, file);
    }
    PUSH(arena, batch->cuboids, cuboid);
    builder->job->cuboids_written++;
    return true;
}
