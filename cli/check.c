#include "cli/command.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/sql/guard.h"
#include "engine/status/status.h"
#include "fs/tree/result_names.h"

#include <stdio.h>

struct checker {
    struct project *project;
    const struct snapshot *snapshot;
    const char *folder;
    size_t problems, queries;
};

static void note(struct checker *checker, const struct error *problem) {
    if (problem) {
        report_in_project(checker->project, problem);
        checker->problems++;
    }
}

static void check_query(struct checker *checker, struct arena *arena, const char *folder, const char *name,
                        const char *model) {
    struct query_request request = {checker->project, model, .file = path_join(arena, folder, name)};
    struct buf sql = {.arena = arena}, hidden = {.arena = arena};
    struct error err;
    bool ok = (results_stem(arena, name) ||
               fail(&err, EINVAL, "this name is reserved, so the query gets no results; rename the file")) &&
              file_read(path_join(arena, checker->folder, request.file), SQL_SIZE_LIMIT, &sql, &err);
    if (!ok)
        error_in_file(&err, request.file);
    request.sql = buf_text(&sql);
    request.size = sql.len;
    note(checker, ok && (!sql.len || engine_check(&request, &err)) ? NULL : &err);
    describe_hidden_results(path_join(arena, checker->folder, folder),
                            path_join(arena, project_name(checker->project), folder), name, &hidden);
    fputs(buf_text(&hidden), stderr);
    checker->problems += hidden.len > 0;
    checker->queries++;
}

static void check_queries(struct checker *checker, const char *folder, const char *model) {
    struct arena *arena = arena_new();
    strings names = {0};
    struct error unreadable; /* such a folder has no results either */
    folder_list(arena, path_join(arena, checker->folder, folder), &names, &unreadable);
    EACH (name, names) {
        const char *entry = path_join(arena, folder, *name);
        struct stat status;
        if (**name == '.' || lstat(path_join(arena, checker->folder, entry), &status) != 0)
            continue;
        if (S_ISDIR(status.st_mode))
            check_queries(checker, entry, !*folder && bound_model(checker->snapshot->bound, *name) ? *name : model);
        else if (S_ISREG(status.st_mode) && text_ends(*name, ".sql"))
            check_query(checker, arena, folder, *name, model);
    }
    arena_free(arena);
}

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

static void warn_if_exposed(struct arena *arena, const char *workspace, const struct table *table) {
    EACH (file, table->files) {
        if (others_can_read(arena, workspace, (*file)->part->path)) {
            fprintf(stderr,
                    "warning: other users can read %s directly, whatever acl.json says; chmod its folder to 700\n",
                    (*file)->part->name);
            return;
        }
    }
}

static void check_rules(struct checker *checker, struct arena *arena) {
    static const char *const guards[] = {"acl.json", "project.json"};
    const struct bound_project *bound = checker->snapshot->bound;
    note(checker, bound->rules.problem);
    if (!bound->rules.def || bound->rules.def->open)
        return;
    struct buf notes = {.arena = arena};
    notes_of_acl(bound, &notes);
    fputs(buf_text(&notes), stderr);
    for (size_t i = 0; i < bound->def->tables.len; i++)
        warn_if_exposed(arena, project_workspace(checker->project)->folder, bound->tables[i]);
    for (size_t i = 0; i < COUNT_OF(guards); i++) {
        struct stat status;
        if (stat(path_join(arena, checker->folder, guards[i]), &status) == 0 && (status.st_mode & S_IWOTH))
            fprintf(stderr, "warning: anyone can write %s, and so lift the rules; chmod it to 644\n", guards[i]);
    }
}

static bool check_project(struct arena *arena, struct project *project, const char *only) {
    struct error err;
    struct snapshot *snapshot = project_snapshot(project, ALL_TABLES, NULL, &err);
    struct checker checker = {project, snapshot, project_folder(project), 0, 0};
    note(&checker, snapshot ? snapshot->bound->manifest->problem : &err);
    if (!snapshot)
        return false;
    const struct bound_project *bound = snapshot->bound;
    for (size_t i = 0; i < bound->def->tables.len; i++)
        note(&checker, bound->tables[i]->problem);
    print_notes(bound);
    struct buf notes = {.arena = arena};
    notes_of_gains(bound, &notes);
    bool tables_sound = !checker.problems;
    check_rules(&checker, arena);
    EACH (entry, bound->models) {
        if (only && !text_equal(entry->name, only))
            continue;
        if (entry->model_problem && !text_equal(entry->model_problem->file, "project.json"))
            note(&checker, entry->model_problem);
        note(&checker, entry->indexes_problem);
        if (entry->model && !entry->model_problem)
            notes_of_joins(bound, entry->model, &notes);
    }
    fputs(buf_text(&notes), stderr);
    if (tables_sound)
        check_queries(&checker, only ? only : "", only);
    if (!checker.problems)
        printf("%s: ok (tables: %zu, models: %zu, queries: %zu)\n", project_name(project), bound->def->tables.len,
               only ? 1 : bound->models.len, checker.queries);
    snapshot_release(snapshot);
    return !checker.problems;
}

int command_check(struct invocation *invocation) {
    struct target target;
    struct error err;
    if (!target_open(invocation, invocation->arguments.at[0], &target, &err))
        return report_failure(&err);
    bool ok = true;
    EACH (project, target.projects)
        ok &= check_project(invocation->arena, *project, target.model);
    engine_close(target.engine);
    return ok ? STATUS_DONE : STATUS_FAILED;
}
