/* cuboidfs init. */
#include "cli/command.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/api/control.h"
#include "fs/tree/result_names.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool write_project(struct invocation *invocation, const char *folder, struct error *err) {
    strings sources = {0};
    for (size_t i = 1; i < invocation->arguments.len; i++) {
        const char *source = invocation->arguments.at[i];
        bool is_url = text_starts(source + strspn(source, "abcdefghijklmnopqrstuvwxyz0123456789"), "://");
        PUSH(invocation->arena, sources, is_url ? source : absolute_path(invocation->arena, source));
    }
    return control_draft_project(folder, sources, err);
}

static bool write_models(struct invocation *invocation, const struct session *session, struct error *err) {
    struct arena *arena = invocation->arena;
    const char *folder = invocation->arguments.at[0];
    bool is_new = invocation->arguments.len > 1;
    struct drafted_models drafted;
    if (!control_draft_models(session, is_new, cancel_on_interrupt(), arena, &drafted, err) ||
        !file_create(path_join(arena, folder, ".gitignore"), ignore_list(arena, drafted.source_patterns), err))
        return false;
    fputs(drafted.notes, stderr);
    printf("%s\nWrote %s/project.json, and model.json, indexes.json and query.sql in %s. Next:\n"
           "  cuboidfs build '%s'\n  cuboidfs query '%s' < '%s/query.sql'\n"
           "Once your own reports are saved there as .sql files, cuboidfs tune fits the indexes to them.\n",
           drafted.account, folder, text_join(arena, drafted.names, ", "), folder, folder,
           path_join(arena, folder, drafted.names.at[0]));
    return true;
}

int command_init(struct invocation *invocation) {
    struct arena *arena = invocation->arena;
    const char *given = invocation->arguments.at[0], *folder = absolute_path(arena, given);
    bool exists = access(path_join(arena, folder, "project.json"), F_OK) == 0,
         has_files = invocation->arguments.len > 1;
    struct target target;
    struct error err;
    if (!exists && !has_files)
        return report_usage("usage: cuboidfs init PROJECT FILE...");
    if ((exists && has_files &&
         !fail(&err, EEXIST, "%s is a project already; add tables in its project.json", given)) ||
        (has_files && !write_project(invocation, folder, &err)) || !target_open(invocation, folder, &target, &err))
        return report_failure(&err);
    bool ok = write_models(invocation, target.sessions.at[0], &err);
    engine_close(target.engine);
    if (ok)
        return STATUS_DONE;
    report_failure(&err);
    if (text_equal(err.file, "project.json"))
        fprintf(stderr, "Correct the file, or its table in %s/project.json. Then run: cuboidfs init '%s'\n", given,
                given);
    return STATUS_FAILED;
}
