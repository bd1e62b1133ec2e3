/* cuboidfs check: the engine's findings, then each saved query. */
#include "cli/command.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/api/control.h"
#include "engine/api/outline.h"
#include "fs/tree/result_names.h"

#include <stdio.h>

struct checker {
    const struct session *session;
    const struct outline *outline;
    const char *folder;
    size_t problems, queries;
};

static void note(struct checker *checker, const struct error *problem) {
    report_in_project(checker->session, problem);
    checker->problems++;
}

static bool binds(const struct checker *checker, struct arena *arena, const char *file, const char *model,
                  struct error *err) {
    struct buf sql = {.arena = arena};
    bool is_read = (results_stem(arena, path_name(file)) ||
                    fail(err, EINVAL, "this name is reserved, so the query gets no results; rename the file")) &&
                   file_read(path_join(arena, checker->folder, file), SQL_SIZE_LIMIT, &sql, err);
    if (!is_read) {
        error_in_file(err, file);
        return false;
    }
    struct statement_text text = {.sql = buf_text(&sql), .size = sql.len, .model = model, .file = file};
    return !sql.len || statement_describe(statement_prepare(checker->session, arena, text), (struct execution){0},
                                          arena, &(columns){0}, err);
}

static void check_query(struct checker *checker, struct arena *arena, const char *folder, const char *name,
                        const char *model) {
    struct buf hidden = {.arena = arena};
    struct error err;
    if (!binds(checker, arena, path_join(arena, folder, name), model, &err))
        note(checker, &err);
    describe_hidden_results(path_join(arena, checker->folder, folder),
                            path_join(arena, session_project(checker->session), folder), name, &hidden);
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
        bool is_private = !*folder && **name == PRIVATE_MARK; /* a user's drafts are not the project's mistakes */
        if (**name == '.' || is_private || lstat(path_join(arena, checker->folder, entry), &status) != 0)
            continue;
        if (S_ISDIR(status.st_mode))
            check_queries(checker, entry, !*folder && outline_has_model(checker->outline, *name) ? *name : model);
        else if (S_ISREG(status.st_mode) && text_ends(*name, ".sql"))
            check_query(checker, arena, folder, *name, model);
    }
    arena_free(arena);
}

static bool check_project(struct engine *engine, const struct session *session, const char *only) {
    struct arena *arena = arena_new();
    struct findings findings = control_check(session, only, arena);
    struct checker checker = {.session = session,
                              .outline = outline_take(engine, arena, session_project(session)),
                              .folder = session_folder(session)};
    EACH (finding, findings.list) {
        if (finding->problem)
            note(&checker, finding->problem);
        else
            fputs(finding->notes, stderr);
    }
    if (findings.tables_are_sound && checker.outline)
        check_queries(&checker, only ? only : "", only);
    if (!checker.problems)
        printf("%s: ok (tables: %zu, models: %zu, queries: %zu)\n", session_project(session), findings.table_count,
               findings.model_count, checker.queries);
    arena_free(arena);
    return !checker.problems;
}

int command_check(struct invocation *invocation) {
    struct target target;
    struct error err;
    if (!target_open(invocation, invocation->arguments.at[0], &target, &err))
        return report_failure(&err);
    bool ok = true;
    EACH (session, target.sessions)
        ok &= check_project(target.engine, *session, target.model);
    engine_close(target.engine);
    return ok ? STATUS_DONE : STATUS_FAILED;
}
