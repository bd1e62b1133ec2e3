#include "fs/tree/account_access.h"

#include "base/file.h"
#include "base/text.h"

#include <string.h>

struct visitor visitor_of(const struct tree *tree, struct arena *arena, struct principal principal, const char *path) {
    const char *project = arena_slice(arena, path, strcspn(path, "/"));
    const struct session *session = session_open(tree->engine, arena, project, principal, &(struct error){0});
    return (struct visitor){
        .tree = tree,
        .arena = arena,
        .principal = principal,
        .is_admin = session ? session_is_admin(session) : principal.is_admin,
        .own_folder = session ? arena_printf(arena, "%s/%c%s", project, PRIVATE_MARK, principal.account) : NULL};
}

bool path_is_sql(const char *path) {
    return strchr(path, '/') && text_ends(path, ".sql");
}

bool path_is_private(const char *path) {
    return strchr(path, '/') && strchr(path, '/')[1] == PRIVATE_MARK;
}

bool path_is_definition(struct arena *arena, const char *path) {
    size_t depth = text_split(arena, path, "/").len;
    const char *name = path_name(path);
    if (depth == 2)
        return text_equal(name, "project.json") || text_equal(name, "acl.json");
    return depth == 3 && !path_is_private(path) && (text_equal(name, "model.json") || text_equal(name, "indexes.json"));
}

static bool is_own(const struct visitor *visitor, const char *path) {
    return visitor->own_folder && path_below(path, visitor->own_folder);
}

/* From the project's folder down. The workspace's own may be private, as it should be on a server. */
static bool is_open_to_all(const struct visitor *visitor, const char *path, mode_t needed) {
    struct stat status;
    if (backing_stat(&visitor->tree->backing, path, &status) == 0 && (status.st_mode & needed) != needed)
        return false;
    return !strchr(path, '/') || is_open_to_all(visitor, path_folder(visitor->arena, path), S_IXOTH);
}

static bool may_reach(const struct visitor *visitor, const char *path, mode_t needed) {
    return visitor->is_admin || is_own(visitor, path) ||
           (visitor->own_folder && !path_is_private(path) && is_open_to_all(visitor, path, needed));
}

bool may_read_real(const struct visitor *visitor, const char *path, bool is_folder) {
    if (is_folder)
        return may_reach(visitor, path, S_IROTH | S_IXOTH);
    return path_is_sql(path) ? may_reach(visitor, path, S_IROTH)
                             : visitor->is_admin && path_is_definition(visitor->arena, path);
}

bool may_read_virtual(const struct visitor *visitor, const struct virtual_file *file) {
    if (file->kind == VIRTUAL_QUERY)
        return may_read_real(visitor, path_join(visitor->arena, file->folder, file->sql_name), false);
    bool is_of_cube = file->kind == VIRTUAL_CUBE || (file->kind == VIRTUAL_FOLDER && !text_equal(file->stem, "status"));
    return visitor->is_admin || (is_of_cube && may_reach(visitor, file->folder, S_IXOTH));
}

struct usage {
    size_t files, bytes;
};

static void add_usage(struct arena *arena, const char *path, const char *replaced, struct usage *usage) {
    struct stat status;
    strings names = {0};
    if (text_equal(path, replaced) || lstat(path, &status) != 0)
        return;
    usage->files++;
    usage->bytes += (size_t)status.st_size;
    if (S_ISDIR(status.st_mode))
        folder_list(arena, path, &names, &(struct error){0});
    EACH (name, names)
        add_usage(arena, path_join(arena, path, *name), replaced, usage);
}

/* A real folder of such a name would hide a virtual one, or be taken for a file. */
static bool check_folders(struct arena *arena, const char *path, struct error *err) {
    strings parts = text_split(arena, path_folder(arena, path), "/");
    for (size_t i = 1; i < parts.len; i++)
        if (name_listed(parts.at[i], "ctl cube status") || name_ends(parts.at[i], ".json") ||
            name_ends(parts.at[i], ".csv") || name_ends(parts.at[i], ".sql") || name_ends(parts.at[i], ".error"))
            return fail(err, EINVAL, "a folder cannot be called %s", parts.at[i]);
    return true;
}

bool may_write(const struct visitor *visitor, const char *path, size_t size, struct error *err) {
    struct arena *arena = visitor->arena;
    const char *workspace = visitor->tree->backing.folder;
    struct usage usage = {.bytes = size == REMOVAL ? 0 : size};
    bool has_folder = backing_stat(&visitor->tree->backing, path_folder(arena, path), &(struct stat){0}) == 0;
    if (!has_folder && !check_folders(arena, path, err))
        return false;
    if (visitor->is_admin)
        return path_is_sql(path) || path_is_definition(arena, path) ||
               fail(err, EACCES, "only definitions, .sql files and ctl can be written");
    if (!is_own(visitor, path) || !path_is_sql(path) || text_equal(path, visitor->own_folder))
        return fail(err, EACCES, "you may write only .sql files, in PROJECT/%c%s/", PRIVATE_MARK,
                    visitor->principal.account);
    if (size != REMOVAL)
        add_usage(arena, path_join(arena, workspace, visitor->own_folder), path_join(arena, workspace, path), &usage);
    return (usage.files <= PRIVATE_FILES_LIMIT && usage.bytes <= PRIVATE_BYTES_LIMIT) ||
           fail(err, EFBIG, "your folder holds up to %d files, in %d MB", PRIVATE_FILES_LIMIT,
                PRIVATE_BYTES_LIMIT >> 20);
}
