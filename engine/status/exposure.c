/* Rules that the files' own permissions undo. */
#include "engine/status/status.h"

#include "base/file.h"
#include "base/text.h"

/* The mount shows the workspace's files too, so a closed folder above the workspace is no protection. */
static bool others_can_read(struct arena *arena, const char *workspace, const char *path) {
    struct stat status;
    struct error ignored;
    path = path_resolve(arena, path, NULL, NULL, &ignored);
    bool can = path && stat(path, &status) == 0 && (status.st_mode & (S_IRGRP | S_IROTH));
    while (can && !text_equal(path, "/") && !text_equal(path, workspace))
        can = stat(path = path_folder(arena, path), &status) == 0 && (status.st_mode & (S_IXGRP | S_IXOTH));
    return can;
}

static void warn_if_exposed(struct arena *arena, const char *workspace, const struct table *table, struct buf *out) {
    EACH (file, table->files) {
        if (others_can_read(arena, workspace, (*file)->part->path)) {
            buf_printf(out,
                       "warning: other users can read %s directly, whatever acl.json says; chmod its folder to 700\n",
                       (*file)->part->name);
            return;
        }
    }
}

void notes_of_exposure(struct project *project, const struct bound_project *bound, struct buf *out) {
    static const char *const guards[] = {"acl.json", "project.json"};
    if (!access_has_rules(bound))
        return;
    struct arena *arena = arena_new();
    for (size_t i = 0; i < bound->def->tables.len; i++)
        warn_if_exposed(arena, project_workspace(project)->folder, bound->tables[i], out);
    for (size_t i = 0; i < COUNT_OF(guards); i++) {
        struct stat status;
        if (stat(path_join(arena, project_folder(project), guards[i]), &status) == 0 && (status.st_mode & S_IWOTH))
            buf_printf(out, "warning: anyone can write %s, and so lift the rules; chmod it to 644\n", guards[i]);
    }
    arena_free(arena);
}
