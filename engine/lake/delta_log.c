#include "engine/lake/delta_log.h"

#include "base/document.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/duck/db.h"
#include "engine/duck/quote.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    VERSION_DIGITS = 20,
    PART_DIGITS = 10,
    FETCHED_AT_ONCE = 64,
    CHECKPOINT_MEMORY = 512 << 20,
    FEW_ACTIONS = 10000
};

struct replay {
    struct remote_call call;
    const struct lake_folder *folder;
    struct delta_log *log;
    const char *name; /* of the file at hand */
    lake_objects sidecars;
};

static bool is_damaged(const struct replay *replay, const char *why) {
    return fail(replay->call.err, EINVAL, "%s is damaged: %s", replay->name, why);
}

static struct vector_place read_vector_place(struct arena *arena, const json_t *action) {
    const json_t *json = json_object_get(action, "deletionVector");
    return (struct vector_place){.storage = arena_text(arena, json_text_at(json, "storageType")),
                                 .where = arena_text(arena, json_text_at(json, "pathOrInlineDv")),
                                 .offset = json_integer_at(json, "offset", -1),
                                 .size = json_integer_at(json, "sizeInBytes", -1),
                                 .cardinality = json_integer_at(json, "cardinality", -1)};
}

/* A file counts by its path together with its deletion vector. */
static bool apply_to_file(struct replay *replay, const json_t *action, bool adds) {
    struct arena *arena = replay->log->arena;
    const char *written = json_text_at(action, "path"), *path = written ? percent_decode(arena, written) : NULL, *name;
    if (!path)
        return is_damaged(replay, "a file's path is missing, or is no URI");
    struct delta_file file = {.location = lake_folder_resolve(arena, replay->folder, path),
                              .size = json_integer_at(action, "size", -1),
                              .modified = json_integer_at(action, "modificationTime", 0),
                              .vector = read_vector_place(arena, action)};
    if (json_is_object(json_object_get(action, "deletionVector")) && !(file.vector.storage && file.vector.where))
        return is_damaged(replay, "a deletion vector has no place");
    const char *key = file.vector.where ? arena_printf(arena, "%s\n%s%s@%" PRId64, file.location, file.vector.storage,
                                                       file.vector.where, file.vector.offset)
                                        : file.location;
    json_t *value;
    json_object_foreach (json_object_get(action, "partitionValues"), name, value)
        PUSH(arena, file.partition_values,
             (struct named_text){arena_text(arena, name), arena_text(arena, json_string_value(value))});
    replay->log->actions++;
    if (adds)
        map_put(&replay->log->files, key, arena_copy(arena, &file, sizeof file));
    else
        map_remove(&replay->log->files, key);
    return true;
}

static bool add_sidecar(struct replay *replay, const json_t *action) {
    struct arena *arena = replay->call.arena;
    const char *written = json_text_at(action, "path"), *path = written ? percent_decode(arena, written) : NULL;
    struct lake_object sidecar;
    if (!path)
        return is_damaged(replay, "a sidecar's path is missing, or is no URI");
    if (!lake_folder_locate(replay->call, replay->folder, CONCAT(arena, DELTA_LOG "/_sidecars/", path_name(path)), "",
                            -1, &sidecar))
        return false;
    PUSH(arena, replay->sidecars, sidecar);
    return true;
}

static bool apply_line(struct replay *replay, const char *line, size_t length) {
    json_error_t syntax;
    json_t *json = json_loadb(line, length, JSON_ALLOW_NUL, &syntax), *action;
    bool ok = json_is_object(json) || is_damaged(replay, json ? "an action is no object" : syntax.text);
    if (json_is_object(action = json_object_get(json, "protocol")))
        replay->log->protocol = json_in_arena(replay->log->arena, json_incref(action));
    if (json_is_object(action = json_object_get(json, "metaData")))
        replay->log->metadata = json_in_arena(replay->log->arena, json_incref(action));
    if (json_is_object(action = json_object_get(json, "remove")))
        ok = apply_to_file(replay, action, false);
    if (ok && json_object_size(action = json_object_get(json, "add")))
        ok = apply_to_file(replay, action, true);
    if (ok && json_is_object(action = json_object_get(json, "sidecar")))
        ok = add_sidecar(replay, action);
    json_decref(json);
    return ok;
}

static bool apply_json(struct replay *replay, const char *path) {
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t capacity = 0;
    if (!file)
        return fail_errno(replay->call.err, "cannot read %s", replay->name);
    bool ok = true;
    for (ssize_t length; ok && (length = getline(&line, &capacity, file)) > 0;)
        ok = !line[strspn(line, " \r\n")] || apply_line(replay, line, (size_t)length);
    ok = ok && (!ferror(file) || fail_errno(replay->call.err, "cannot read %s", replay->name));
    free(line);
    fclose(file);
    return ok;
}

static bool apply_rows(void *replay, duckdb_data_chunk chunk) {
    void *lines = duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, 0));
    for (idx_t row = 0; row < duckdb_data_chunk_get_size(chunk); row++) {
        size_t length;
        const char *line = vector_text(lines, row, &length);
        if (!apply_line(replay, line, length))
            return false;
    }
    return true;
}

/* A checkpoint's rows are turned into the lines that a commit would have, less the statistics, which JSON may not hold.
 */
static bool apply_parquet(struct replay *replay, const char *path) {
    struct remote_call own = replay->call;
    struct db_call call = {.db = db_open((struct db_options){.memory = CHECKPOINT_MEMORY, .threads = 1}, own.err),
                           .arena = own.arena,
                           .cancel = own.cancel,
                           .err = own.err};
    const char *sql = CONCAT(
        own.arena,
        "SELECT CAST(json_merge_patch(to_json(actions), '{\"add\": {\"stats\": null, \"stats_parsed\": null,"
        " \"partitionValues_parsed\": null}}') AS VARCHAR) FROM (SELECT COLUMNS('^(add|metaData|protocol|sidecar)$')"
        " FROM read_parquet(",
        sql_path_list(own.arena, (strings){.at = &path, .len = 1}), ", hive_partitioning = false)) AS actions");
    bool ok = call.db && db_stream(call, sql, apply_rows, replay);
    db_close(call.db);
    if (!ok)
        error_rename(own.err, path, replay->name);
    return ok;
}

static bool apply_files(struct replay *replay, lake_objects files) {
    bool ok = true;
    for (size_t first = 0; ok && first < files.len; first += FETCHED_AT_ONCE) {
        lake_objects batch = {.at = files.at + first, .len = MIN(FETCHED_AT_ONCE, files.len - first)};
        struct remote_call call = {.arena = arena_new(), .cancel = replay->call.cancel, .err = replay->call.err};
        ok = cancel_allows(call.cancel, call.err) && lake_objects_fetch(call, replay->folder, batch);
        EACH (file, batch) {
            replay->name = file->name;
            ok = ok && (text_ends(file->name, ".json") ? apply_json : apply_parquet)(replay, file->path);
        }
        arena_free(call.arena);
    }
    return ok;
}

/* -1 for a file of another kind. */
static int64_t version_of(const struct lake_object *file) {
    const char *name = path_name(file->name);
    return strspn(name, "0123456789") == VERSION_DIGITS && name[VERSION_DIGITS] == '.' ? cell_integer(name) : -1;
}

static bool is_commit(const struct lake_object *file) {
    return version_of(file) >= 0 && text_equal(path_name(file->name) + VERSION_DIGITS, ".json");
}

/* How many files the checkpoint has that this one is of; 0 if it is of none. */
static size_t checkpoint_parts(const struct lake_object *file) {
    const char *rest = version_of(file) >= 0 ? path_name(file->name) + VERSION_DIGITS : "";
    if (!text_starts(rest, ".checkpoint.") || !(text_ends(rest, ".parquet") || text_ends(rest, ".json")))
        return 0;
    rest += strlen(".checkpoint.");
    bool is_a_part = strspn(rest, "0123456789") == PART_DIGITS && rest[PART_DIGITS] == '.';
    return is_a_part ? (size_t)cell_integer(rest + PART_DIGITS + 1) : 1;
}

/* One whose writer has not finished does not count. */
static lake_objects latest_checkpoint(struct arena *arena, lake_objects files) {
    for (size_t last = files.len; last--;) {
        size_t count = checkpoint_parts(&files.at[last]);
        lake_objects parts = {0};
        for (size_t i = last + 1; parts.len < count && i-- && version_of(&files.at[i]) == version_of(&files.at[last]);)
            if (checkpoint_parts(&files.at[i]) == count)
                PUSH(arena, parts, files.at[i]);
        if (count && parts.len == count)
            return parts;
    }
    return (lake_objects){0};
}

static bool apply_and_remember(struct replay *replay, lake_objects files) {
    struct delta_log *log = replay->log;
    struct lake_object last = files.at[files.len - 1];
    if (!lake_object_examine(replay->call, replay->folder, &last) || !apply_files(replay, files))
        return false;
    log->version = version_of(&last);
    log->last_name = arena_text(log->arena, last.name);
    log->last_version = arena_text(log->arena, last.version);
    return true;
}

static bool apply_commits(struct replay *replay, lake_objects files) {
    lake_objects commits = {0};
    int64_t next = replay->log->version + 1;
    EACH (file, files) {
        if (!is_commit(file) || version_of(file) < next)
            continue;
        if (version_of(file) > next)
            return fail(replay->call.err, EINVAL, "the log of %s lacks version %" PRId64, replay->folder->name, next);
        PUSH(replay->call.arena, commits, *file);
        next++;
    }
    return !commits.len || apply_and_remember(replay, commits);
}

static bool read_whole(struct replay *replay) {
    struct arena *arena = arena_new();
    struct delta_log *log = replay->log = NEW(arena, struct delta_log);
    lake_objects files = {0};
    *log = (struct delta_log){.arena = arena, .files.arena = arena, .version = -1};
    if (!lake_folder_list(replay->call, replay->folder, DELTA_LOG, NULL, &files))
        return false;
    lake_objects checkpoint = latest_checkpoint(replay->call.arena, files);
    if (checkpoint.len && !(apply_and_remember(replay, checkpoint) && apply_files(replay, replay->sidecars)))
        return false;
    return apply_commits(replay, files) &&
           ((log->protocol && log->metadata) ||
            fail(replay->call.err, ENOENT, "%s has no Delta Lake log with a schema", replay->folder->name));
}

/* False if it must be read whole: the file that was read last is gone or is another, or commits since then are. */
static bool read_new(struct replay *replay) {
    const struct delta_log *log = replay->log;
    lake_objects files = {0};
    bool goes_on = false;
    if (!lake_folder_list(replay->call, replay->folder, DELTA_LOG,
                          arena_printf(replay->call.arena, "%020" PRId64, log->version), &files))
        return false;
    EACH (file, files)
        goes_on |= text_equal(file->name, log->last_name) && lake_object_examine(replay->call, replay->folder, file) &&
                   text_equal(file->version, log->last_version);
    return goes_on && apply_commits(replay, files);
}

bool delta_log_update(struct remote_call call, const struct lake_folder *folder, struct delta_log **log) {
    struct replay replay = {.call = call, .folder = folder, .log = *log};
    struct error first = {0};
    replay.call.arena = arena_new();
    replay.call.err = &first;
    bool is_worth_keeping = *log && (*log)->actions < FEW_ACTIONS + 4 * (*log)->files.len,
         ok = is_worth_keeping && read_new(&replay);
    replay.call.err = call.err;
    if (!ok && first.code == EIO) { /* the source does not answer */
        *call.err = first;
    } else if (!ok) {
        arena_free(*log ? (*log)->arena : NULL);
        ok = read_whole(&replay);
    }
    arena_free(replay.call.arena);
    if (!ok && replay.log)
        arena_free(replay.log->arena);
    *log = ok ? replay.log : NULL;
    return ok;
}
