#include "engine/source/file_listing.h"

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "engine/source/file_names.h"
#include "engine/source/lake_listing.h"
#include "engine/source/landed.h"
#include "engine/source/stream.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_HIDDEN_ENTRIES = 10000 }; /* a hidden folder may hold a whole backup */

struct walk {
    struct arena *arena;
    const struct table_def *def;
    const struct source_context *context;
    struct folder_cache *cache; /* or NULL */
    strings pattern;
    struct listing *listing;
    part_list descriptions; /* README.txt and its kin */
    part_list workbooks;
    struct map by_version; /* -> the first name of a file */
    size_t hidden_entries, links_followed;
    int64_t newest_change_ms;
};

struct step {
    const char *name, *path; /* as in a listed file */
    const char *real;        /* the path without links, which is what must stay out of the mount */
    size_t depth;            /* how many of the pattern's components it has matched */
    const char *left_out;    /* why, or NULL */
};

static void watch(const struct walk *walk, const char *path, bool spare) {
    folder_cache_watch(walk->cache, path, spare);
}

/* What is merely absent matches nothing; any other failure would hide rows, so it fails the table. */
static void note_problem(struct walk *walk, const struct error *err) {
    if (err->code != ENOENT && err->code != ENOTDIR && !walk->listing->problem)
        walk->listing->problem = arena_copy(walk->arena, err, sizeof *err);
}

#define NOTE(walk, ...) PUSH((walk)->arena, (walk)->listing->notes, arena_printf((walk)->arena, __VA_ARGS__))

static void leave_out(struct walk *walk, const char *name, const char *why, int64_t size) {
    if (!walk->cache)
        PUSH(walk->arena, walk->listing->left_out, (struct left_out){.name = name, .why = why, .size = size});
}

static void leave_out_aloud(struct walk *walk, const char *name, const char *why, int64_t size) {
    leave_out(walk, name, why, size);
    NOTE(walk, "%s is left out: %s", name, why);
}

static const char *follow_link(struct walk *walk, const char *path, struct error *err) {
    strings links = {0};
    walk->links_followed++;
    const char *target = path_resolve(walk->arena, path, walk->context->mountpoint, &links, err);
    EACH (link, links) {
        struct stat status;
        watch(walk, path_folder(walk->arena, *link), false);
        if (walk->context->shared && (lstat(*link, &status) != 0 || !uid_is_ours(status.st_uid)) &&
            !fail(err, EACCES, "the link %s belongs to another user", *link))
            target = NULL;
    }
    if (target)
        watch(walk, path_folder(walk->arena, target), false);
    return target;
}

/* Follows a link, in the step's real path. */
static bool look_at(struct walk *walk, struct step *step, struct stat *status, bool *is_link) {
    const struct source_context *context = walk->context;
    const char *path = step->real;
    struct error err = {0};
    if (text_equal(path, context->mountpoint) && !path_resolve(walk->arena, path, context->mountpoint, NULL, &err) &&
        !step->left_out)
        note_problem(walk, &err);
    if (text_equal(path, context->mountpoint) || text_equal(path, context->store))
        return false;
    bool ok = folder_cache_stat(walk->cache, path, status) || fail_errno(&err, "cannot read %s", path);
    if ((*is_link = ok && S_ISLNK(status->st_mode)))
        ok = (step->real = follow_link(walk, path, &err)) &&
             (folder_cache_stat(walk->cache, step->real, status) || fail_errno(&err, "cannot read %s", path));
    ok = ok && (!text_equal(step->real, context->users_file) ||
                fail(&err, EACCES, "%s has the server's users, and cannot be a source", step->name));
    if (!ok && !step->left_out)
        note_problem(walk, &err);
    return ok;
}

static void fingerprint(struct arena *arena, struct part *file, const struct stat *status, int64_t *changed_ms) {
    struct stat log;
    file->size = status->st_size;
    file->mtime_ns = file_mtime_ns(status);
    file->inode = status->st_ino;
    file->version = file_fingerprint(arena, status);
    file->has_log = file->log && stat(file->log, &log) == 0 && log.st_size;
    *changed_ms = MAX(*changed_ms, MAX(file_ctime_ms(status), file->has_log ? file_ctime_ms(&log) : 0));
    if (file->has_log)
        file->version =
            arena_printf(arena, "%s %jd %jd", file->version, (intmax_t)log.st_size, (intmax_t)file_mtime_ns(&log));
}

static void add_part(struct walk *walk, struct part file) {
    const char *twin = map_get(&walk->by_version, file.version);
    if (twin)
        NOTE(walk, "%s and %s are one file, so its rows count twice", twin, file.name);
    map_put(&walk->by_version, file.version, file.name);
    PUSH(walk->arena, walk->listing->parts, file);
}

static void take_file(struct walk *walk, struct step step, struct stat status) {
    struct listing *listing = walk->listing;
    const char *why, *format = walk->def->format ? walk->def->format : name_format(step.name);
    enum name_role role =
        listing->is_folder ? name_role_in_folder(path_name(step.name), walk->def->format, &why) : NAME_IS_DATA;
    if (walk->def->topic && text_equal(path_name(step.name), SET_ASIDE_FILE)) {
        leave_out(walk, step.name, "it has the messages that do not fit the table", status.st_size);
        return;
    }
    if (role == NAME_IS_NO_DATA || role == NAME_MAY_BE_DATA) {
        (role == NAME_MAY_BE_DATA && status.st_size ? leave_out_aloud : leave_out)(walk, step.name, why,
                                                                                   status.st_size);
        return;
    }
    watch(walk, step.real, status.st_nlink == 1);
    if (!folder_cache_stat(walk->cache, step.real, &status)) /* again, now that no change can be missed */
        return;
    struct part file = {.name = step.name,
                        .path = step.path,
                        .log = text_equal(format, "sqlite") ? arena_printf(walk->arena, "%s-wal", step.real) : NULL};
    if (walk->def->append && name_is_plain_text(step.name, walk->def->format))
        file.grows = &log_kind;
    /* A log's size shows each write, and a landed file is written once, so there is no tick to wait out. */
    fingerprint(walk->arena, &file, &status, file.grows || walk->def->topic ? &(int64_t){0} : &walk->newest_change_ms);
    const char *component = walk->pattern.at[step.depth - 1];
    if (role == NAME_DESCRIBES_DATA) {
        PUSH(walk->arena, walk->descriptions, file);
    } else if (role == NAME_IS_A_WORKBOOK && file.size) {
        PUSH(walk->arena, walk->workbooks, file);
    } else if (!file.size && !file.grows && name_is_pattern(component) &&
               !text_equal(component, path_name(step.name))) {
        PUSH(walk->arena, listing->empty_parts, file);
        leave_out(walk, step.name, "it is empty", 0);
    } else {
        add_part(walk, file);
    }
}

static void walk_folder(struct walk *walk, struct step folder);

static struct step step_into(struct arena *arena, struct step folder, const char *entry, size_t depth) {
    bool is_dots = text_equal(entry, "..") || text_equal(entry, ".");
    const char *real = folder.real;
    if (!is_dots)
        real = path_join(arena, folder.real, entry);
    else if (entry[1])
        real = path_folder(arena, folder.real);
    const char *path = is_dots || folder.path == folder.real ? real : path_join(arena, folder.path, entry);
    return (struct step){.name = path_join(arena, folder.name, entry),
                         .path = path,
                         .real = real,
                         .depth = depth,
                         .left_out = folder.left_out};
}

/* Brackets in a path are no wildcard if a folder has that very name. */
static bool is_spelled_out(const struct walk *walk, struct step step) {
    return !walk->listing->is_folder && !strchr(walk->def->path, '*') &&
           text_equal(step.name + (step.name[0] == '/'), text_join(walk->arena, walk->pattern, "/"));
}

static bool holds_lake(struct walk *walk, struct step folder, const struct lake_format *format) {
    struct step step = step_into(walk->arena, folder, format->metadata, folder.depth);
    struct stat status;
    strings entries = {0};
    bool is_link;
    if (!look_at(walk, &step, &status, &is_link) || !S_ISDIR(status.st_mode))
        return false;
    watch(walk, step.real, false);
    if (format == &delta_format)
        return true;
    folder_cache_list(walk->cache, walk->arena, step.real, &entries, &(struct error){0});
    EACH (entry, entries)
        if (name_lake_format(format->metadata, *entry))
            return true;
    return false;
}

static const struct lake_format *lake_format_of(struct walk *walk, struct step folder) {
    const struct lake_format *named = lake_format_named(walk->def->format);
    watch(walk, folder.real, false);
    if (named) {
        holds_lake(walk, folder, named); /* to watch it */
        return named;
    }
    if (holds_lake(walk, folder, &delta_format))
        return &delta_format;
    return holds_lake(walk, folder, &iceberg_format) ? &iceberg_format : NULL;
}

static void walk_entry(struct walk *walk, struct step step, bool follows_links) {
    struct stat status;
    bool is_link, is_last = step.depth == walk->pattern.len;
    if ((step.left_out && walk->cache) || !look_at(walk, &step, &status, &is_link))
        return;
    if (is_last && S_ISREG(status.st_mode) && step.left_out) {
        leave_out(walk, step.name, step.left_out, status.st_size);
    } else if (is_last && S_ISREG(status.st_mode)) {
        take_file(walk, step, status);
    } else if (!S_ISDIR(status.st_mode)) {
        return;
    } else if (is_last && is_spelled_out(walk, step)) {
        walk->listing->is_folder = true;
        walk->listing->lake_format = lake_format_of(walk, step);
        walk->listing->root = walk->listing->lake_format ? step.real : NULL;
        if (walk->listing->lake_format)
            return;
        PUSH(walk->arena, walk->pattern, "**");
        PUSH(walk->arena, walk->pattern, "*");
        walk_folder(walk, step);
    } else if (is_last) { /* Spark names its folders like files */
        if (!step.left_out && !walk->listing->is_folder && name_format(step.name))
            leave_out_aloud(walk, step.name, "it is a folder, and a glob takes only files", -1);
    } else if (step.left_out && (is_link || walk->hidden_entries > MOST_HIDDEN_ENTRIES)) {
        leave_out(walk, step.name, step.left_out, -1);
    } else if (is_link && !follows_links) {
        leave_out_aloud(walk, step.name, "it is a link to a folder, which only * or its name would follow", -1);
    } else {
        walk_folder(walk, step);
    }
}

static const char *uncompressed(struct arena *arena, const char *name) {
    return name_compression(name) ? arena_slice(arena, name, (size_t)(name_compression(name) - name)) : name;
}

static void note_near_miss(struct walk *walk, struct step step, const char *component) {
    struct stat status;
    bool is_link;
    const char *entry = path_name(step.name);
    if (step.left_out || !name_format(entry) || name_why_hidden(entry) ||
        fnmatch(uncompressed(walk->arena, component), uncompressed(walk->arena, entry), FNM_CASEFOLD) != 0)
        return;
    step.left_out =
        arena_printf(walk->arena, "%s just misses it; a folder as the path takes every data file", walk->def->path);
    if (look_at(walk, &step, &status, &is_link) && S_ISREG(status.st_mode) && status.st_size)
        leave_out_aloud(walk, step.name, step.left_out, status.st_size);
}

/* Such a folder keeps the files of deleted and rewritten rows. */
static void note_lake(struct walk *walk, struct step folder, const char *entry) {
    const char *lake = folder.left_out ? NULL : name_lake_format(path_name(folder.real), entry);
    struct error err;
    if (!lake)
        return;
    name_refuse_lake(&err, *folder.name ? folder.name : ".", lake);
    if (walk->listing->is_folder)
        note_problem(walk, &err);
    else if (!texts_contain(walk->listing->notes, err.message))
        NOTE(walk, "%s", err.message);
}

/* All that a folder gave, where that was nothing but files. */
struct subtree {
    const char *name;
    size_t depth;
    part_list parts;
};

static struct part copy_part(struct arena *arena, struct part part) {
    part.name = arena_text(arena, part.name);
    part.version = arena_text(arena, part.version);
    part.path = arena_text(arena, part.path);
    part.log = arena_text(arena, part.log);
    return part;
}

static bool recall_subtree(struct walk *walk, struct step step) {
    const struct subtree *known = folder_cache_recall(walk->cache, step.real);
    if (!known || known->depth != step.depth || !text_equal(known->name, step.name))
        return false;
    EACH (part, known->parts)
        add_part(walk, copy_part(walk->arena, *part));
    return true;
}

/* Rises with all that a walk finds besides files. */
static size_t count_oddities(const struct walk *walk) {
    const struct listing *listing = walk->listing;
    return listing->notes.len + listing->empty_parts.len + walk->descriptions.len + walk->workbooks.len +
           walk->links_followed + walk->pattern.len;
}

static void walk_subtree(struct walk *walk, struct step step, bool follows_links) {
    size_t oddities = count_oddities(walk), first = walk->listing->parts.len;
    walk_entry(walk, step, follows_links);
    if (count_oddities(walk) != oddities || walk->listing->problem || walk->listing->parts.len == first)
        return;
    struct arena *arena = folder_cache_arena(walk->cache);
    struct subtree subtree = {.name = arena_text(arena, step.name), .depth = step.depth};
    for (size_t i = first; i < walk->listing->parts.len; i++)
        PUSH(arena, subtree.parts, copy_part(arena, walk->listing->parts.at[i]));
    folder_cache_remember(walk->cache, step.real, arena_copy(arena, &subtree, sizeof subtree));
}

static void match_entries(struct walk *walk, struct step folder, strings entries) {
    const char *component = walk->pattern.at[folder.depth];
    bool any_depth = text_equal(component, "**"), asks_for_hidden = name_why_hidden(component);
    EACH (entry, entries) {
        struct step step = step_into(walk->arena, folder, *entry, folder.depth + !any_depth);
        if (!any_depth && fnmatch(component, *entry, 0) != 0 && !text_equal(component, *entry)) {
            if (step.depth == walk->pattern.len)
                note_near_miss(walk, step, component);
            continue;
        }
        bool may_be_remembered = walk->cache && step.depth < walk->pattern.len;
        if (may_be_remembered && recall_subtree(walk, step))
            continue;
        bool is_partition = step.depth < walk->pattern.len && isalnum((unsigned char)**entry) && strchr(*entry, '=');
        if (!step.left_out && !asks_for_hidden && !is_partition)
            step.left_out = name_why_hidden(*entry);
        (may_be_remembered ? walk_subtree : walk_entry)(walk, step, !any_depth);
    }
}

static void walk_folder(struct walk *walk, struct step folder) {
    const char *component = walk->pattern.at[folder.depth];
    watch(walk, folder.real, false);
    if (!walk->listing->root && (name_is_pattern(component) || folder.depth + 1 == walk->pattern.len))
        walk->listing->root = folder.path;
    if (!name_is_pattern(component)) {
        walk_entry(walk, step_into(walk->arena, folder, component, folder.depth + 1), true);
        return;
    }
    strings entries = {0};
    struct error err;
    if (!folder_cache_list(walk->cache, walk->arena, folder.real, &entries, &err) && !folder.left_out)
        note_problem(walk, &err);
    walk->hidden_entries += folder.left_out ? entries.len : 0;
    EACH (entry, entries)
        note_lake(walk, folder, *entry);
    if (text_equal(component, "**"))
        walk_folder(walk, (struct step){.name = folder.name,
                                        .path = folder.path,
                                        .real = folder.real,
                                        .depth = folder.depth + 1,
                                        .left_out = folder.left_out});
    match_entries(walk, folder, entries);
}

static void note_twins(struct walk *walk) {
    part_list files = walk->listing->parts;
    EACH (file, files) {
        struct part plain = {.name = uncompressed(walk->arena, file->name)};
        if (plain.name != file->name && bsearch(&plain, files.at, files.len, sizeof *files.at, part_compare_names))
            NOTE(walk, "%s and %s are both read; if one is a copy, its rows count twice", plain.name, file->name);
    }
}

static void fail_without_files(struct walk *walk) {
    struct listing *listing = walk->listing;
    struct error err;
    if (listing->empty_parts.len)
        error_set(&err, EINVAL, "%s is empty", listing->empty_parts.at[0].name);
    else
        error_set(&err, ENOENT, listing->is_folder ? "%s holds no data file" : "no file matches %s", walk->def->path);
    error_hint(&err, "%s",
               listing->notes.len ? listing->notes.at[0]
                                  : "a path is relative to the project's folder: a file, a folder, or data/*.parquet");
    listing->problem = arena_copy(walk->arena, &err, sizeof err);
}

/* Beside other JSON files, notes.json may well be data. */
static void leave_out_description(struct walk *walk, const struct part *file) {
    bool is_like_the_data =
        text_equal(name_format(file->name), "json") && text_equal(name_format(walk->listing->parts.at[0].name), "json");
    (is_like_the_data ? leave_out_aloud : leave_out)(walk, file->name, "by its name it describes the data", file->size);
}

struct listing file_listing_make(struct arena *arena, const struct table_def *def, const struct source_context *context,
                                 struct folder_cache *cache) {
    const char *path = def->path, *start = path[0] == '/' ? "/" : context->project_folder;
    struct listing listing = {.connector = &files_connector};
    struct walk walk = {.arena = arena,
                        .def = def,
                        .context = context,
                        .cache = cache,
                        .pattern = text_split(arena, path, "/"),
                        .listing = &listing,
                        .by_version.arena = arena};
    struct error err;
    if (!walk.pattern.len || text_equal(walk.pattern.at[walk.pattern.len - 1], "**"))
        PUSH(arena, walk.pattern, "*");
    if (strstr(path, "**") && strstr(strstr(path, "**") + 2, "**") &&
        !fail(&err, EINVAL, "the path %s has ** more than once", path))
        note_problem(&walk, &err);
    else
        walk_folder(&walk,
                    (struct step){
                        .name = path[0] == '/' ? "/" : "", .path = start, .real = start, .depth = 0, .left_out = NULL});
    if (!listing.parts.len)
        listing.parts = walk.workbooks;
    else
        EACH (file, walk.workbooks)
            leave_out_aloud(&walk, file->name, "a folder takes workbooks only if it has no other data", file->size);
    if (!listing.parts.len)
        listing.parts = walk.descriptions;
    else
        EACH (file, walk.descriptions)
            leave_out_description(&walk, file);
    parts_sort(listing.parts);
    parts_sort(listing.empty_parts);
    note_twins(&walk);
    if (!listing.parts.len && !listing.problem && !listing.lake_format && !def->topic)
        fail_without_files(&walk);
    file_wait_out_tick(walk.newest_change_ms); /* nothing is read from the files before this returns */
    return listing;
}

bool file_is_unchanged(const struct part *file, struct error *err) {
    if (file->is_frozen)
        return true;
    struct arena *arena = arena_new();
    struct part now = *file;
    struct stat status;
    bool same = stat(file->path, &status) == 0;
    if (same && !file->lake) /* whose files are written once */
        fingerprint(arena, &now, &status, &(int64_t){0});
    same = same && text_equal(now.version, file->version);
    arena_free(arena);
    return same || fail(err, ESTALE, "%s changed while it was being read", file->name);
}
