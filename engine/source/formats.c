#include "engine/source/formats.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/source/reader.h"
#include "meta/document.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { READER, OPTIONS, COPIED, NOTES, COLUMNS }; /* the parts of a format's text */
enum { UNUSED_COPY_KEPT_SECONDS = 3600 };

const char *format_to_text(struct arena *arena, const struct file_format *format) {
    json_t *json = json_pack("[ssb[]]", format->reader ? format->reader->name : "",
                             format->options ? format->options : "", format->copied);
    EACH (note, format->notes)
        json_array_append_new(json_array_get(json, NOTES), json_string(*note));
    EACH (column, format->columns)
        json_array_append_new(json, json_pack("[ss]", column->name, column->type));
    struct buf text = {.arena = arena};
    json_append(&text, json, JSON_COMPACT);
    json_decref(json);
    return buf_text(&text);
}

static const char *text_at(const json_t *array, size_t i) {
    return json_string_value(json_array_get(array, i));
}

struct file_format *format_from_text(struct arena *arena, const char *text) {
    json_t *json = json_in_arena(arena, json_loads(text, 0, NULL));
    struct file_format *format = NEW(arena, struct file_format);
    format->reader = reader_named(text_at(json, READER));
    format->options = text_at(json, OPTIONS);
    format->copied = json_is_true(json_array_get(json, COPIED));
    for (size_t i = 0; i < json_array_size(json_array_get(json, NOTES)); i++)
        PUSH(arena, format->notes, text_at(json_array_get(json, NOTES), i));
    for (size_t i = COLUMNS; i < json_array_size(json); i++)
        PUSH(arena, format->columns,
             (struct column){text_at(json_array_get(json, i), 0), text_at(json_array_get(json, i), 1)});
    return format;
}

struct learner {
    struct db_call call;
    const struct table_def *def;
    const char *copies; /* the table's folder of them */
    struct map texts;   /* a file's version -> its format */
};

/* A copy keeps the key=value folders of its original, since they are columns. */
static const char *copy_path(struct arena *arena, const char *copies, const struct source_file *file) {
    const char *path = path_join(arena, copies, file->version);
    strings folders = text_split(arena, path_folder(arena, file->listed->name), "/");
    EACH (folder, folders)
        path = strchr(*folder, '=') ? path_join(arena, path, *folder) : path;
    return path_join(arena, path, "rows");
}

static const char *probe_one(struct learner *learner, const struct reader *reader, const struct source_file *file) {
    struct db_call call = learner->call;
    struct file_format format = {.reader = reader, .options = ""};
    struct probe probe = {call, learner->def, file, &format, copy_path(call.arena, learner->copies, file)};
    if (!cancel_allows(call.cancel, call.err))
        return NULL;
    bool ok = reader->probe(&probe);
    const char *draft = format.copied ? probe_draft_path(&probe) : NULL;
    ok = listed_file_unchanged(file->listed, call.err) && ok &&
         (!format.copied ||
          (draft && file_sync(draft, call.err) &&
           (rename(draft, probe.copy_path) == 0 || fail_errno(call.err, "cannot write %s", probe.copy_path))));
    if (draft)
        unlink(draft);
    return ok ? format_to_text(call.arena, &format) : NULL;
}

/* Probes the files in `unknown` that the first one's reader takes, and removes them from the list. */
static bool probe_some(struct learner *learner, source_files *unknown) {
    struct db_call call = learner->call;
    const struct reader *chosen = NULL;
    source_files taken = {0}, left = {0};
    EACH (file, *unknown) {
        const struct reader *reader = reader_for_file((*file)->listed->name, learner->def->format, call.err);
        if (!reader)
            return false;
        if (access((*file)->listed->path, R_OK) != 0)
            return fail_errno(call.err, "cannot read %s", (*file)->listed->name);
        chosen = chosen ? chosen : reader;
        if (reader == chosen)
            PUSH(call.arena, taken, *file);
        else
            PUSH(call.arena, left, *file);
    }
    struct map layouts = {.arena = call.arena}, by_layout = layouts;
    if (!chosen || (chosen->find_twins && taken.len > 1 && !chosen->find_twins(call, taken, &layouts)))
        return false;
    EACH (file, taken) {
        const char *layout = map_get(&layouts, (*file)->path), *text = layout ? map_get(&by_layout, layout) : NULL;
        if (!text && !(text = probe_one(learner, chosen, *file)))
            return false;
        if (layout)
            map_put(&by_layout, layout, text);
        map_put(&learner->texts, (*file)->version, text);
    }
    *unknown = left;
    return files_unchanged(taken, call.err);
}

/* One that has just gone out of use is marked, and stays a while for the queries that are reading it. */
static void sweep_copies(struct learner *learner, const struct map *recalled) {
    struct arena *arena = learner->call.arena;
    strings versions = {0};
    struct error ignored;
    folder_list(arena, learner->copies, &versions, &ignored);
    EACH (version, versions) {
        const char *folder = path_join(arena, learner->copies, *version);
        struct stat status;
        if (map_get(&learner->texts, *version))
            continue;
        if (map_get(recalled, *version))
            utimensat(AT_FDCWD, folder, NULL, 0);
        else if (stat(folder, &status) == 0 && status.st_mtime < time(NULL) - UNUSED_COPY_KEPT_SECONDS)
            folder_remove(folder);
    }
}

static const struct file_format *shared_format(struct arena *lasting, struct map *shared, const char *text) {
    if (!map_get(shared, text))
        map_put(shared, text, format_from_text(lasting, text));
    return map_get(shared, text);
}

bool formats_learn(struct db_call call, struct memo_topic project, const struct table_def *def,
                   struct source_file *files, size_t count) {
    struct arena *lasting = call.arena, *arena = call.arena = arena_new();
    project.topic = arena_printf(arena, MEMO_FORMATS "%s", def->key);
    const char *copies = arena_printf(arena, "%s/" COPIES_FOLDER "/%.16s", catalog_folder(project.catalog),
                                      digest_of(arena, arena_printf(arena, "%s/%s", project.project, def->key)));
    struct learner learner = {call, def, copies, {.arena = arena}};
    struct map recalled = {.arena = arena}, shared = recalled;
    struct error unsaved; /* the catalog only saves time here */
    memo_load(project, &recalled, &unsaved);
    source_files unknown = {0};
    for (size_t i = 0; i < count; i++) {
        const char *text = map_get(&recalled, files[i].version);
        if (text &&
            (!shared_format(lasting, &shared, text)->copied || access(copy_path(arena, copies, &files[i]), R_OK) == 0))
            map_put(&learner.texts, files[i].version, text);
        else
            PUSH(arena, unknown, &files[i]);
    }
    bool ok = true, changed = unknown.len || recalled.len != count;
    while (ok && unknown.len)
        ok = probe_some(&learner, &unknown);
    if (changed && !memo_replace(project, &recalled, &learner.texts, &unsaved))
        log_error(LOG_INFO, &unsaved);
    if (ok && changed)
        sweep_copies(&learner, &recalled);
    for (size_t i = 0; ok && i < count; i++) {
        files[i].format = shared_format(lasting, &shared, map_get(&learner.texts, files[i].version));
        if (files[i].format->copied)
            files[i].path = arena_text(lasting, copy_path(arena, copies, &files[i]));
    }
    arena_free(arena);
    return ok;
}
