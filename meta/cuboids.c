#include "meta/cuboids.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <unistd.h>

/* A copied store keeps its bytes but not its times, so a changed time only calls for a closer look. */
bool cuboid_file_is_intact(const char *path, const struct cuboid_file *file) {
    struct stat status;
    if (stat(path, &status) != 0 || status.st_size != file->bytes)
        return false;
    if (file_mtime_ns(&status) == file->mtime)
        return true;
    struct arena *arena = arena_new();
    bool is_same = text_equal(file_digest(arena, path, &(struct error){0}), file->digest);
    arena_free(arena);
    return is_same;
}

bool cuboids_revision(struct catalog *catalog, const char *project, int64_t *revision, struct error *err) {
    struct arena *arena = arena_new();
    grid rows;
    bool ok = catalog_query(catalog, arena, &rows, err, "SELECT stamp FROM revision WHERE project = ?", "t", project);
    *revision = rows.len ? cell_integer(rows.at[0][0]) : 0;
    arena_free(arena);
    return ok;
}

static bool query_model(struct model_key key, struct arena *arena, grid *rows, struct error *err, const char *sql) {
    return catalog_query(key.catalog, arena, rows, err, sql, "tt", key.project, key.model);
}

/* Takes the next row if it belongs to this batch. Rows and batches are both in the order of batch ids. */
static const char **next_of_batch(grid *rows, const struct batch_record *batch) {
    if (!rows->len || cell_integer(rows->at[0][0]) != batch->id)
        return NULL;
    rows->len--;
    return *rows->at++;
}

static void read_cuboids(struct arena *arena, grid *files, struct batch_record *batch) {
    for (const char **row; (row = next_of_batch(files, batch));) {
        if (cell_integer(row[6]) == 0)
            PUSH(arena, batch->cuboids,
                 (struct cuboid_record){.id = cell_integer(row[1]),
                                        .rows = cell_integer(row[2]),
                                        .keys_digest = row[3],
                                        .states = row[4],
                                        .expires_at = cell_integer(row[5]),
                                        .files = {0}});
        struct cuboid_file file = {
            .path = row[7], .digest = row[8], .bytes = cell_integer(row[9]), .mtime = cell_integer(row[10])};
        if (batch->cuboids.len)
            PUSH(arena, batch->cuboids.at[batch->cuboids.len - 1].files, file);
    }
}

#define OF_MODEL " WHERE project = ? AND model = ?"

bool cuboids_load(struct model_key key, struct arena *arena, struct model_records *records, struct error *err) {
    grid slices, batches, members, joins, files;
    bool ok = catalog_begin(key.catalog, false, err) &&
              query_model(key, arena, &slices, err,
                          "SELECT id, rows, file_key, segment, earliest, latest, has_null, by_value FROM slice" OF_MODEL
                          " ORDER BY id") &&
              query_model(key, arena, &batches, err,
                          "SELECT id, built_at, segment, segmentation FROM batch" OF_MODEL " ORDER BY id") &&
              query_model(key, arena, &members, err,
                          "SELECT batch, slice FROM batch JOIN batch_slice ON batch = id" OF_MODEL " ORDER BY 1, 2") &&
              query_model(key, arena, &joins, err,
                          "SELECT batch, signature, version, unmatched, multiplied FROM batch"
                          " JOIN batch_join ON batch = id" OF_MODEL " ORDER BY 1") &&
              query_model(key, arena, &files, err,
                          "SELECT batch, cuboid, rows, shape, states, expires_at, shard, path, digest, bytes, mtime"
                          " FROM batch JOIN cuboid ON batch = batch.id JOIN cuboid_file ON cuboid = cuboid.id" OF_MODEL
                          " AND NOT withdrawn ORDER BY batch, cuboid, shard");
    if (!catalog_end(key.catalog, ok, err) || !ok)
        return false;

    *records = (struct model_records){0};
    EACH (each, slices) {
        const char **row = *each;
        PUSH(arena, records->slices,
             (struct slice_record){.id = cell_integer(row[0]),
                                   .rows = cell_integer(row[1]),
                                   .file_key = row[2],
                                   .segment = row[3],
                                   .earliest = row[4],
                                   .latest = row[5],
                                   .has_null = cell_true(row[6]),
                                   .by_value = row[7]});
    }
    EACH (each, batches) {
        const char **row = *each;
        struct batch_record batch = {
            .id = cell_integer(row[0]), .built_at = cell_integer(row[1]), .segment = row[2], .segmentation = row[3]};
        while ((row = next_of_batch(&members, &batch)))
            PUSH(arena, batch.slice_ids, cell_integer(row[1]));
        while ((row = next_of_batch(&joins, &batch)))
            PUSH(arena, batch.joins,
                 (struct join_record){.signature = row[1],
                                      .version = row[2],
                                      .unmatched = cell_integer(row[3]),
                                      .multiplied = cell_integer(row[4])});
        read_cuboids(arena, &files, &batch);
        PUSH(arena, records->batches, batch);
    }
    return true;
}

void cuboids_wake_watchers(struct catalog *catalog) {
    struct arena *arena = arena_new();
    int fd = open(path_join(arena, catalog_folder(catalog), PUBLISHED_FILE), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0) { /* without it, watchers notice at their next periodic reading */
        futimens(fd, NULL);
        close(fd);
    }
    arena_free(arena);
}

/* Ends a transaction that changed the model's records. The stamp is random so that a store that was deleted
 * and built again never repeats one. */
static bool commit_revision(struct model_key key, bool ok, struct error *err) {
    ok = ok && catalog_run(key.catalog, err, "REPLACE INTO revision VALUES (?, random())", "t", key.project);
    if (!catalog_end(key.catalog, ok, err))
        return false;
    cuboids_wake_watchers(key.catalog);
    return true;
}

static bool add_slice(struct model_key key, const struct slice_record *slice, struct error *err) {
    return catalog_run(key.catalog, err, "INSERT OR IGNORE INTO slice VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                       "ttttittit", key.project, key.model, slice->file_key, slice->segment, slice->rows,
                       slice->earliest, slice->latest, (int64_t)slice->has_null, slice->by_value);
}

bool cuboids_add_slices(struct model_key key, slice_records slices, struct error *err) {
    bool ok = catalog_begin(key.catalog, true, err);
    EACH (slice, slices)
        ok = ok && add_slice(key, slice, err);
    return commit_revision(key, ok, err);
}

bool cuboids_fuse_slices(struct model_key key, slice_fusions fusions, struct error *err) {
    bool ok = catalog_begin(key.catalog, true, err);
    EACH (fusion, fusions) {
        ok = ok && add_slice(key, &fusion->fused, err);
        EACH (part, fusion->parts)
            ok = ok &&
                 catalog_run(key.catalog, err,
                             "UPDATE OR REPLACE batch_slice SET slice = (SELECT id FROM slice" OF_MODEL
                             " AND file_key = ? AND segment = ?) WHERE slice = ? AND EXISTS"
                             " (SELECT 1 FROM cuboid WHERE cuboid.batch = batch_slice.batch AND expires_at IS NULL)",
                             "tttti", key.project, key.model, fusion->fused.file_key, fusion->fused.segment, *part);
    }
    return commit_revision(key, ok, err);
}

static bool add_batch(struct model_key key, struct arena *arena, struct batch_record *batch, struct error *err) {
    grid added;
    if (!catalog_query(key.catalog, arena, &added, err, "INSERT INTO batch VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id",
                       "tttti", key.project, key.model, batch->segment, batch->segmentation, batch->built_at))
        return false;
    batch->id = cell_integer(added.at[0][0]);
    bool ok = true;
    EACH (slice, batch->slice_ids)
        ok = ok && catalog_run(key.catalog, err, "INSERT INTO batch_slice VALUES (?, ?)", "ii", batch->id, *slice);
    EACH (join, batch->joins)
        ok = ok && catalog_run(key.catalog, err, "INSERT INTO batch_join VALUES (?, ?, ?, ?, ?)", "ittii", batch->id,
                               join->signature, join->version, join->unmatched, join->multiplied);
    return ok;
}

static bool add_cuboid(struct catalog *catalog, struct arena *arena, int64_t batch, const struct cuboid_record *cuboid,
                       struct error *err) {
    grid added;
    bool ok = catalog_query(
        catalog, arena, &added, err,
        "INSERT INTO cuboid(batch, shape, states, rows, expires_at) VALUES (?, ?, ?, ?, nullif(?, 0)) RETURNING id",
        "ittii", batch, cuboid->keys_digest, cuboid->states, cuboid->rows, cuboid->expires_at);
    EACH (file, cuboid->files)
        ok = ok && catalog_run(catalog, err, "INSERT INTO cuboid_file VALUES (?, ?, ?, ?, ?, ?)", "iitiit",
                               cell_integer(added.at[0][0]), (int64_t)(file - cuboid->files.at), file->path,
                               file->bytes, file->mtime, file->digest);
    return ok;
}

bool cuboids_publish(struct model_key key, batch_records batches, retentions changes, struct error *err) {
    struct arena *arena = arena_new();
    bool ok = catalog_begin(key.catalog, true, err);
    EACH (batch, batches) {
        ok = ok && (batch->id || add_batch(key, arena, batch, err));
        EACH (cuboid, batch->cuboids)
            ok = ok && add_cuboid(key.catalog, arena, batch->id, cuboid, err);
    }
    EACH (retention, changes)
        ok = ok &&
             catalog_run(key.catalog, err, "UPDATE cuboid SET expires_at = nullif(?, 0), withdrawn = ? WHERE id = ?",
                         "iii", retention->expires_at, (int64_t)retention->withdrawn, retention->id);
    arena_free(arena);
    return commit_revision(key, ok, err);
}

bool cuboids_expire_orphans(struct catalog *catalog, bool (*exists)(void *, const char *project, const char *model),
                            void *context, int64_t expires_at, struct error *err) {
    struct arena *arena = arena_new();
    grid models;
    bool ok = catalog_query(catalog, arena, &models, err, "SELECT DISTINCT project, model FROM batch", "");
    EACH (model, models)
        if (ok && !exists(context, (*model)[0], (*model)[1]))
            ok = catalog_run(catalog, err,
                             "UPDATE cuboid SET expires_at = ? WHERE expires_at IS NULL"
                             " AND batch IN (SELECT id FROM batch" OF_MODEL ")",
                             "itt", expires_at, (*model)[0], (*model)[1]);
    arena_free(arena);
    return ok;
}

bool cuboids_sweep(struct catalog *catalog, int64_t now, struct arena *arena, strings *kept_paths, struct error *err) {
    grid paths = {0};
    bool ok = catalog_begin(catalog, true, err) &&
              catalog_run(catalog, err,
                          "UPDATE revision SET stamp = random() WHERE project IN"
                          " (SELECT project FROM batch JOIN cuboid ON batch = batch.id WHERE expires_at <= ?)",
                          "i", now) &&
              catalog_run(catalog, err, "DELETE FROM cuboid WHERE expires_at <= ?", "i", now) &&
              catalog_run(catalog, err, "DELETE FROM batch WHERE id NOT IN (SELECT batch FROM cuboid)", "") &&
              catalog_query(catalog, arena, &paths, err, "SELECT path FROM cuboid_file", "");
    EACH (path, paths)
        PUSH(arena, *kept_paths, (*path)[0]);
    return catalog_end(catalog, ok, err);
}

bool cuboids_forget_slices(struct model_key key, slice_records slices, struct error *err) {
    bool ok = catalog_begin(key.catalog, true, err);
    /* A file's slices go together: with only some of them it would pass for a file with fewer rows. */
    EACH (slice, slices)
        ok = ok && catalog_run(key.catalog, err,
                               "DELETE FROM slice WHERE project = ?1 AND model = ?2 AND file_key = ?3 AND NOT EXISTS"
                               " (SELECT 1 FROM slice JOIN batch_slice ON slice = id"
                               " WHERE project = ?1 AND model = ?2 AND file_key = ?3)",
                               "ttt", key.project, key.model, slice->file_key);
    return commit_revision(key, ok, err);
}

const char *cuboids_revisions(struct catalog *catalog, struct arena *arena, struct error *err) {
    grid rows;
    return catalog_query(catalog, arena, &rows, err,
                         "SELECT coalesce(group_concat(stamp), '') FROM (SELECT stamp FROM revision ORDER BY project)",
                         "")
               ? digest_of(arena, rows.at[0][0])
               : NULL;
}

bool cuboids_list_files(struct catalog *catalog, struct arena *arena, cuboid_files *files, size_t *kept_count,
                        struct error *err) {
    grid rows;
    bool ok = catalog_query(
        catalog, arena, &rows, err,
        "SELECT path, digest, bytes, mtime, expires_at IS NULL FROM cuboid JOIN cuboid_file ON cuboid = id"
        " ORDER BY 5 DESC, id DESC",
        "");
    *files = (cuboid_files){0};
    EACH (row, rows) {
        PUSH(arena, *files,
             (struct cuboid_file){(*row)[0], (*row)[1], cell_integer((*row)[2]), cell_integer((*row)[3])});
        if (kept_count && cell_integer((*row)[4]))
            *kept_count = files->len;
    }
    return ok;
}

bool cuboids_revise_all(struct catalog *catalog, struct error *err) {
    bool ok = catalog_run(catalog, err, "UPDATE revision SET stamp = random()", "");
    cuboids_wake_watchers(catalog);
    return ok;
}

bool cuboids_forget_file(struct catalog *catalog, const char *path, struct error *err) {
    bool ok =
        catalog_begin(catalog, true, err) &&
        catalog_run(catalog, err, "DELETE FROM cuboid WHERE id IN (SELECT cuboid FROM cuboid_file WHERE path = ?)", "t",
                    path) &&
        catalog_run(catalog, err, "DELETE FROM batch WHERE id NOT IN (SELECT batch FROM cuboid)", "");
    return catalog_end(catalog, ok, err) && cuboids_revise_all(catalog, err);
}
