#include "engine/source/formats.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/source/file_names.h"
#include "engine/source/format_text.h"
#include "engine/source/reader.h"
#include "engine/source/zstd_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define RETIRED "retired" /* a file beside a copy whose original has changed */
enum { UNUSED_COPY_KEPT_SECONDS = 3600, RETIRED_COPY_KEPT_SECONDS = 5, MOST_IN_A_BATCH = 128 };
enum { PROBE_VERSION = 2 }; /* rises when probes find something else, so that files are probed again */

struct learner {
    struct db_call call;
    const struct table *table;
    const char *copies, *new_copies; /* the table's folders of them: in the store, and where they can be written */
    struct arena *lasting;           /* the table's; the call's is freed sooner */
    struct map memos;                /* a file's key -> its count of rows, a space, and its format */
};

static const char *key_of(const struct learner *learner, const struct source_file *file) {
    return arena_printf(learner->call.arena, "%s-%d-%d", file->listed_version, PROBE_VERSION,
                        learner->table->def->project_format);
}

/* A copy keeps the key=value folders of its original, since they are columns. */
static const char *copy_path(const struct learner *learner, const struct source_file *file) {
    struct arena *arena = learner->call.arena;
    const char *path = key_of(learner, file);
    strings folders = text_split(arena, path_folder(arena, file->part->name), "/");
    EACH (folder, folders)
        path = strchr(*folder, '=') ? path_join(arena, path, *folder) : path;
    const char *stored = arena_printf(arena, "%s/%s/rows", learner->copies, path);
    return text_equal(learner->copies, learner->new_copies) || access(stored, R_OK) == 0
               ? stored
               : arena_printf(arena, "%s/%s/rows", learner->new_copies, path);
}

static bool probe_unpacked(struct probe *probe) {
    const struct reader *reader = probe->format->reader;
    const struct part *file = probe->text = probe->file->part;
    if (!name_is_zstd(file->name) || (reader != &csv_reader && reader != &json_reader))
        return reader->probe(probe);
    const char *draft = probe_draft_path(probe);
    if (!draft)
        return false;
    struct part unpacked = {.name = file->name, .path = arena_printf(probe->call.arena, "%s.text", draft)};
    probe->text = &unpacked;
    bool ok = zstd_file_unpack(probe->call, file, unpacked.path) && reader->probe(probe);
    probe->text = file;
    unlink(unpacked.path);
    return ok;
}

/* A database that has moved on never has this version again, so a later moment of it will do. */
static const char *probe_one(struct probe *probe) {
    struct db_call call = probe->call;
    const struct source_file *file = probe->file;
    if (!cancel_allows(call.cancel, call.err))
        return NULL;
    bool ok = probe_unpacked(probe);
    const char *draft = probe->format->copied ? probe_draft_path(probe) : NULL;
    ok = ((probe->read_one_moment && !file->is_digested) || file->connector->is_unchanged(file->part, call.err)) &&
         ok &&
         (!probe->format->copied ||
          (draft && file_sync(draft, call.err) &&
           (rename(draft, probe->copy_path) == 0 || fail_errno(call.err, "cannot write %s", probe->copy_path))));
    if (draft)
        unlink(draft);
    return ok ? format_to_text(call.arena, probe->format) : NULL;
}

static bool probe_alike(struct learner *learner, const struct reader *reader, source_files files) {
    struct db_call call = learner->call;
    struct map footers = {.arena = call.arena}, by_layout = footers;
    if (reader->read_footers && !reader->read_footers(call, files, &footers))
        return false;
    EACH (file, files) {
        const struct file_footer *footer = map_get(&footers, (*file)->path);
        struct file_format format = {.reader = reader, .options = ""};
        struct probe probe = {.call = call,
                              .def = learner->table->def,
                              .requested = learner->table->requested,
                              .file = *file,
                              .format = &format,
                              .copy_path = copy_path(learner, *file),
                              .rows = footer ? footer->rows : 0};
        const char *text = footer ? map_get(&by_layout, footer->layout) : NULL;
        if (text ? !(*file)->connector->is_unchanged((*file)->part, call.err) : !(text = probe_one(&probe)))
            return false;
        if (footer && !probe.read_values)
            map_put(&by_layout, footer->layout, text);
        map_put(&learner->memos, key_of(learner, *file), arena_printf(call.arena, "%" PRId64 " %s", probe.rows, text));
    }
    return true;
}

/* They are fetched a batch at a time, since the cache may not hold them all. */
static bool probe_objects(struct learner *learner, const struct reader *reader, source_files files) {
    const struct object_cache *cache = learner->table->listing->cache;
    bool footers_only = reader == &lake_file_reader || (reader->read_footers && !learner->table->requested.len),
         ok = true;
    for (size_t first = 0, count; ok && first < files.len; first += count) {
        struct remote_call call = {.arena = arena_new(), .cancel = learner->call.cancel, .err = learner->call.err};
        s3_objects objects = {0};
        source_files batch = {0};
        int64_t bytes = 0;
        for (count = 0; first + count < files.len && count < MOST_IN_A_BATCH && bytes <= cache->limit / 4; count++) {
            PUSH(call.arena, objects, *files.at[first + count]->part->object);
            bytes += footers_only ? MIN(objects.at[count].size, SMALL_OBJECT) : objects.at[count].size;
        }
        const char **paths = objects_fetch(call, cache, objects, footers_only);
        for (size_t i = 0; paths && i < count; i++) {
            struct source_file *fetched = arena_copy(call.arena, files.at[first + i], sizeof *fetched);
            fetched->path = paths[i];
            PUSH(call.arena, batch, fetched);
        }
        ok = paths && probe_alike(learner, reader, batch);
        for (size_t i = 0; !ok && paths && i < count; i++)
            error_rename(call.err, paths[i], objects.at[i].url);
        arena_free(call.arena);
    }
    return ok;
}

/* Probes the files in `unknown` that the first one's reader takes, and removes them from the list. */
static bool probe_some(struct learner *learner, source_files *unknown) {
    struct db_call call = learner->call;
    const struct reader *chosen = NULL;
    source_files taken = {0}, left = {0};
    EACH (file, *unknown) {
        const struct reader *reader = (*file)->part->lake
                                          ? &lake_file_reader
                                          : reader_for_file((*file)->part->name, learner->table->def->format, call.err);
        if (!reader)
            return false;
        if (!(*file)->part->object && access((*file)->part->path, R_OK) != 0)
            return fail_errno(call.err, "cannot read %s", (*file)->part->name);
        chosen = chosen ? chosen : reader;
        if (reader == chosen)
            PUSH(call.arena, taken, *file);
        else
            PUSH(call.arena, left, *file);
    }
    *unknown = left;
    return chosen && (taken.at[0]->part->object ? probe_objects : probe_alike)(learner, chosen, taken);
}

/* One that has just gone out of use is marked, and stays a moment for the queries that are reading it. One that is
 * not known here may be another process's. */
static void sweep_copies(struct learner *learner, const struct map *recalled) {
    struct arena *arena = learner->call.arena;
    strings versions = {0};
    struct error ignored;
    folder_list(arena, learner->copies, &versions, &ignored);
    EACH (version, versions) {
        const char *folder = path_join(arena, learner->copies, *version);
        const char *mark = path_join(arena, folder, RETIRED);
        struct stat status;
        if (map_get(&learner->memos, *version))
            unlink(mark);
        else if (map_get(recalled, *version))
            mknod(mark, S_IFREG | 0600, 0);
        else if (stat(folder, &status) == 0 &&
                 status.st_mtime <
                     time(NULL) - (access(mark, F_OK) == 0 ? RETIRED_COPY_KEPT_SECONDS : UNUSED_COPY_KEPT_SECONDS))
            folder_remove(folder);
    }
}

static const struct file_format *shared_format(struct arena *lasting, struct map *shared, const char *memo) {
    const char *text = memo + strcspn(memo, " ");
    if (!map_get(shared, text))
        map_put(shared, text, format_from_text(lasting, text));
    return map_get(shared, text);
}

/* Gives the files that the previous table had their formats, and says how many. Its other files, and any whose copy
 * must be kept track of, become memos. */
static size_t take_from(const struct learner *learner, const struct table *previous, struct source_file *files,
                        struct map *shared, struct map *memos) {
    struct arena *arena = learner->call.arena;
    struct map by_version = {.arena = arena};
    const struct file_format *last = NULL, *own = NULL;
    size_t taken = 0, cursor = 0;
    EACH (file, previous->files)
        if (!(*file)->stream)
            map_put(&by_version, (*file)->listed_version, *file);
    for (size_t i = 0; i < learner->table->files.len; i++) {
        const struct source_file *before = map_get(&by_version, files[i].listed_version);
        if (!before || before->format->copied)
            continue;
        if (before->format != last)
            own = shared_format(learner->lasting, shared, (last = before->format)->text);
        files[i].format = own;
        files[i].rows = before->rows;
        map_remove(&by_version, before->listed_version);
        taken++;
    }
    for (const struct source_file *file; (file = map_next(&by_version, &cursor));)
        map_put(memos, key_of(learner, file), arena_printf(arena, "%" PRId64 "%s", file->rows, file->format->text));
    return taken;
}

bool formats_learn(struct db_call call, struct table_opening opening, const struct table *table,
                   struct source_file *files) {
    struct arena *lasting = call.arena, *arena = call.arena = arena_new();
    size_t count = table->files.len;
    struct memo_topic project = opening.project;
    const char *scratch = opening.scratch;
    project.topic = arena_printf(arena, MEMO_FORMATS "%s", table->def->key);
    const char *store = catalog_folder(project.catalog),
               *folder = arena_printf(arena, COPIES_FOLDER "/%.16s",
                                      digest_of(arena, arena_printf(arena, "%s/%s", project.project, table->def->key)));
    struct learner learner = {.call = call,
                              .table = table,
                              .copies = path_join(arena, store, folder),
                              .new_copies = path_join(arena, path_below(scratch, store) ? store : scratch, folder),
                              .lasting = lasting,
                              .memos.arena = arena};
    struct map recalled = {.arena = arena}, shared = recalled;
    struct error unsaved; /* the catalog only saves time here */
    size_t taken = opening.previous ? take_from(&learner, opening.previous, files, &shared, &recalled) : 0;
    if (!opening.previous)
        memo_load(project, &recalled, &unsaved);
    source_files unknown = {0};
    for (size_t i = 0; i < count; i++) {
        taken += files[i].stream != NULL;
        if (files[i].format)
            continue;
        const char *key = key_of(&learner, &files[i]), *memo = map_get(&recalled, key);
        if (memo &&
            (!shared_format(lasting, &shared, memo)->copied || access(copy_path(&learner, &files[i]), R_OK) == 0))
            map_put(&learner.memos, key, memo);
        else
            PUSH(arena, unknown, &files[i]);
    }
    bool ok = true, changed = unknown.len || recalled.len != count - taken;
    while (ok && unknown.len)
        ok = probe_some(&learner, &unknown);
    if (changed && !memo_replace(project, &recalled, &learner.memos, &unsaved))
        log_error(LOG_INFO, &unsaved);
    if (ok && changed)
        sweep_copies(&learner, &recalled);
    for (size_t i = 0; ok && i < count; i++) {
        if (files[i].format)
            continue;
        const char *memo = map_get(&learner.memos, key_of(&learner, &files[i]));
        files[i].format = shared_format(lasting, &shared, memo);
        files[i].rows = cell_integer(memo);
        if (files[i].format->copied)
            files[i].path = arena_text(lasting, copy_path(&learner, &files[i]));
    }
    arena_free(arena);
    return ok;
}
