/* From a PATH argument to its workspace, projects and model. */
#include "cli/command.h"

#include "base/file.h"
#include "base/text.h"

#include <mntent.h>
#include <stdio.h>
#include <unistd.h>

static bool has_file(struct arena *arena, const char *folder, const char *name) {
    return access(path_join(arena, folder, name), F_OK) == 0;
}

/* A path in a mount means the same path in its workspace, where the store is. */
static const char *behind_mount(struct arena *arena, const char *path) {
    FILE *table = setmntent("/proc/self/mounts", "re");
    const char *real = path;
    for (const struct mntent *entry; table && (entry = getmntent(table));)
        if (text_equal(entry->mnt_type, "fuse.cuboidfs") && path_below(path, entry->mnt_dir))
            real = *path_below(path, entry->mnt_dir)
                       ? path_join(arena, entry->mnt_fsname, path_below(path, entry->mnt_dir))
                       : arena_text(arena, entry->mnt_fsname);
    if (table)
        endmntent(table);
    return real;
}

static bool holds_projects(struct arena *arena, const char *folder, struct error *err) {
    strings names = {0};
    if (!folder_list(arena, folder, &names, err))
        return false;
    EACH (name, names)
        if (has_file(arena, path_join(arena, folder, *name), "project.json"))
            return true;
    error_set(err, ENOENT, "%s is no project or model, and holds no project", folder);
    error_hint(err, "a project is a folder with project.json, directly in the workspace");
    return false;
}

bool target_open(struct invocation *invocation, const char *path, struct target *target, struct error *err) {
    struct arena *arena = invocation->arena;
    const char *folder = path_resolve(arena, absolute_path(arena, path), NULL, NULL, err), *project = NULL;
    *target = (struct target){0};
    if (!folder)
        return false;
    folder = behind_mount(arena, folder);
    if (has_file(arena, folder, "model.json") && has_file(arena, path_folder(arena, folder), "project.json")) {
        target->model = path_name(folder);
        folder = path_folder(arena, folder);
    }
    if (has_file(arena, folder, "project.json")) {
        project = path_name(folder);
        folder = path_folder(arena, folder);
    }
    if (!holds_projects(arena, folder, err) || !(target->engine = engine_open(folder, invocation->options, err)))
        return false;
    strings names = engine_project_names(target->engine, arena);
    EACH (name, names) {
        const struct session *session = !project || text_equal(*name, project)
                                            ? session_open(target->engine, arena, *name, principal_of_process(), err)
                                            : NULL;
        if (session)
            PUSH(arena, target->sessions, session);
    }
    return true;
}
