#include "engine/source/listing.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FILE_TIME_TICK_MS = 12 };

struct walk {
    struct arena *arena;
    const struct listing_context *context;
    strings pattern;
    struct listing *listing;
    int64_t newest_change_ms;
};

static bool is_pattern(const char *component) {
    return strpbrk(component, "*?[") != NULL;
}

/* What is merely absent matches nothing; any other failure would hide rows, so it fails the table. */
static void note_problem(struct walk *walk, const struct error *err) {
    if (err->code != ENOENT && err->code != ENOTDIR && !walk->listing->problem)
        walk->listing->problem = arena_copy(walk->arena, err, sizeof *err);
}

static bool look_at(struct walk *walk, const char *path, struct stat *status, bool *is_link) {
    const struct listing_context *context = walk->context;
    struct error err;
    bool ok = lstat(path, status) == 0 || fail_errno(&err, "cannot read %s", path);
    *is_link = ok && S_ISLNK(status->st_mode);
    if (*is_link) {
        strings links = {0};
        const char *target = path_resolve(walk->arena, path, context->mountpoint, &links, &err);
        EACH (link, links) {
            context->watch(context->watcher, path_folder(walk->arena, *link));
            if (context->shared && (lstat(*link, status) != 0 || !uid_is_ours(status->st_uid)) &&
                !fail(&err, EACCES, "the link %s belongs to another user", *link))
                target = NULL;
        }
        if (target)
            context->watch(context->watcher, path_folder(walk->arena, target));
        ok = target && (stat(target, status) == 0 || fail_errno(&err, "cannot read %s", path));
    }
    if (ok && S_ISREG(status->st_mode) && status->st_nlink > 1) { /* it can change by a name in another folder */
        context->watch(context->watcher, path);
        ok = stat(path, status) == 0 || fail_errno(&err, "cannot read %s", path);
    }
    if (!ok)
        note_problem(walk, &err);
    return ok;
}

static struct listed_file describe_file(struct arena *arena, const char *name, const char *path,
                                        const struct stat *status) {
    struct listed_file file = {name, path, file_fingerprint(arena, status), status->st_size, false};
    struct stat log;
    file.has_log = strrchr(name, '.') && name_listed(strrchr(name, '.'), SQLITE_SUFFIXES) &&
                   stat(arena_printf(arena, "%s-wal", path), &log) == 0 && log.st_size;
    if (file.has_log)
        file.fingerprint =
            arena_printf(arena, "%s %jd %jd", file.fingerprint, (intmax_t)log.st_size, (intmax_t)file_mtime_ns(&log));
    return file;
}

static void walk_folder(struct walk *walk, const char *name, const char *path, const char *real, size_t depth);

/* `real` is the folder's path without links, which is what must stay out of the mount. */
static void walk_entry(struct walk *walk, const char *folder_name, const char *folder, const char *real,
                       const char *entry, size_t depth, bool follow_links) {
    const struct listing_context *context = walk->context;
    struct arena *arena = walk->arena;
    bool dots = text_equal(entry, "..") || text_equal(entry, "."), is_link;
    const char *name = path_join(arena, folder_name, entry), *path = path_join(arena, folder, entry);
    real = !dots ? path_join(arena, real, entry) : entry[1] ? path_folder(arena, real) : real;
    struct error err;
    struct stat status;
    if (text_equal(real, context->mountpoint) && !path_resolve(arena, real, context->mountpoint, NULL, &err))
        note_problem(walk, &err);
    if (text_equal(real, context->mountpoint) || text_equal(real, context->store) ||
        !look_at(walk, real, &status, &is_link))
        return;
    if (depth < walk->pattern.len && S_ISDIR(status.st_mode) && (follow_links || !is_link)) {
        real = is_link ? path_resolve(arena, real, context->mountpoint, NULL, &err) : real;
        if (real)
            walk_folder(walk, name, dots ? real : path, real, depth);
    } else if (depth == walk->pattern.len && S_ISREG(status.st_mode)) {
        PUSH(arena, walk->listing->files, describe_file(arena, name, path, &status));
        walk->newest_change_ms =
            MAX(walk->newest_change_ms, status.st_ctim.tv_sec * 1000 + status.st_ctim.tv_nsec / 1000000);
    }
}

static void walk_folder(struct walk *walk, const char *name, const char *path, const char *real, size_t depth) {
    const char *component = walk->pattern.at[depth];
    walk->context->watch(walk->context->watcher, real);
    if (!walk->listing->root && (is_pattern(component) || depth + 1 == walk->pattern.len))
        walk->listing->root = path;
    if (!is_pattern(component)) {
        walk_entry(walk, name, path, real, component, depth + 1, true);
        return;
    }
    strings entries = {0};
    struct error err;
    if (!folder_list(walk->arena, real, &entries, &err))
        note_problem(walk, &err);
    bool any_depth = text_equal(component, "**");
    if (any_depth)
        walk_folder(walk, name, path, real, depth + 1);
    EACH (entry, entries)
        if (any_depth || fnmatch(component, *entry, 0) == 0 || text_equal(component, *entry))
            walk_entry(walk, name, path, real, *entry, depth + !any_depth, !any_depth);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const struct listed_file *)a)->name, ((const struct listed_file *)b)->name);
}

static struct listing list_once(struct arena *arena, const char *pattern, const struct listing_context *context,
                                int64_t *newest_change_ms) {
    struct listing listing = {0};
    struct walk walk = {arena, context, text_split(arena, pattern, "/"), &listing, 0};
    struct error err;
    if (!walk.pattern.len || text_equal(walk.pattern.at[walk.pattern.len - 1], "**"))
        PUSH(arena, walk.pattern, "*");
    const char *start = pattern[0] == '/' ? "/" : context->project_folder;
    if (strstr(pattern, "**") && strstr(strstr(pattern, "**") + 2, "**"))
        error_set(&err, EINVAL, "the path %s has ** more than once", pattern);
    else {
        walk_folder(&walk, pattern[0] == '/' ? "/" : "", start, start, 0);
        error_set(&err, ENOENT, "no file matches %s", pattern);
        error_hint(&err, "paths are relative to the project's folder, and name files: data/*.parquet");
    }
    if (listing.files.len)
        qsort(listing.files.at, listing.files.len, sizeof *listing.files.at, compare_names);
    else if (!listing.problem)
        listing.problem = arena_copy(arena, &err, sizeof err);
    *newest_change_ms = walk.newest_change_ms;
    return listing;
}

struct listing listing_make(struct arena *arena, const char *pattern, const struct listing_context *context) {
    int64_t started = clock_unix_ms(), newest_change_ms;
    struct listing listing = list_once(arena, pattern, context, &newest_change_ms);
    /* A second write within one tick of the kernel's clock leaves the fingerprint as it is. Nothing is read from
     * the files before this returns, so waiting out the tick is enough to make any later write show. */
    if (llabs(started - newest_change_ms) <= FILE_TIME_TICK_MS ||
        (newest_change_ms > started && newest_change_ms <= clock_unix_ms()))
        clock_sleep(FILE_TIME_TICK_MS / 1000.0);
    return listing;
}

bool listed_file_unchanged(const struct listed_file *file, struct error *err) {
    struct arena *arena = arena_new();
    struct stat status;
    bool same = stat(file->path, &status) == 0 &&
                text_equal(describe_file(arena, file->name, file->path, &status).fingerprint, file->fingerprint);
    arena_free(arena);
    return same || fail(err, ESTALE, "%s changed while it was being read", file->name);
}
