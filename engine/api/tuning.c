/* Advice, tuning and misses: the project's queries are gathered here, where parameters can be filled in. */
#include "engine/api/tuning.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/api/control.h"
#include "engine/api/parameters.h"
#include "engine/query/bound_statement.h"

#include "base/log.h"
#include <string.h>

/* With its parameters' defaults. One that has none is NULL, which needs the same of an index as most values. */
static void add_text(struct workload *workload, struct demand saved, size_t size) {
    struct arena *arena = workload->arena;
    struct tokens tokens;
    struct error ignored;
    struct translation filled = {0};
    parameter_list defaults = {0}, chosen = {0};
    strings values = {0};
    if (!query_tokenize(arena, saved.sql, size, &tokens, &ignored))
        return;
    strings names = parameters_find(arena, &tokens);
    if (names.len && parameters_read_defaults(arena, &tokens, names, &defaults, &ignored) &&
        parameters_choose(arena, names, defaults, (parameter_list){0}, &chosen, &ignored))
        parameters_fill(arena, &tokens, chosen, true, &filled, &ignored);
    EACH (parameter, chosen)
        if (parameter->value)
            PUSH(arena, values, parameter->value);
    saved.sql = filled.text ? filled.text : tokens.text;
    workload_add_saved(workload, saved, values);
}

static bool is_a_view(const struct manifest *manifest, const char *file) {
    for (size_t i = 0; manifest->def && i < manifest->def->views.len; i++)
        if (text_equal(manifest->views[i].text.file, file))
            return true;
    return false;
}

/* Whether a reader under rules may have written it. Unless the daemon is root, what they save belongs to its user. */
static bool is_restricted(const struct bound_project *bound, const struct stat *file, const char *folder) {
    struct stat around;
    mode_t by_others = S_IWGRP | S_IWOTH;
    return access_has_rules(bound) &&
           (!access_is_admin(bound, &(struct principal){.user = file->st_uid}) || (file->st_mode & by_others) ||
            (file->st_uid != 0 && (stat(folder, &around) != 0 || (around.st_mode & by_others))));
}

static void add_folder(const struct status_request *request, struct workload *workload, const char *folder,
                       const char *model) {
    struct arena *arena = request->arena;
    const struct bound_project *bound = request->snapshot->bound;
    strings names = {0};
    struct error ignored;
    folder_list(arena, path_join(arena, project_folder(request->project), folder), &names, &ignored);
    EACH (name, names) {
        const char *file = *folder ? path_join(arena, folder, *name) : *name,
                   *path = path_join(arena, project_folder(request->project), file);
        struct buf sql = {.arena = arena};
        struct stat status;
        if (**name == '.' || lstat(path, &status) != 0)
            continue;
        if (S_ISDIR(status.st_mode))
            add_folder(request, workload, file, !*folder && bound_model(bound, *name) ? *name : model);
        else if (S_ISREG(status.st_mode) && text_ends(*name, ".sql") && !is_a_view(bound->manifest, file) &&
                 file_read(path, SQL_SIZE_LIMIT, &sql, &ignored))
            add_text(workload,
                     (struct demand){.sql = buf_text(&sql),
                                     .file = file,
                                     .home_model = model,
                                     .is_restricted = (*file == PRIVATE_MARK && access_has_rules(bound)) ||
                                                      is_restricted(bound, &status, path_folder(arena, path))},
                     sql.len);
    }
}

static bool gather(const struct status_request *request, named_texts files, struct workload *workload) {
    *workload = workload_begin(request->arena);
    EACH (file, files)
        add_text(workload, (struct demand){.sql = file->text, .file = file->name, .home_model = request->model},
                 strlen(file->text));
    add_folder(request, workload, "", NULL);
    return workload_add_history(workload, request);
}

bool tuning_write_advice(const struct status_request *request, struct buf *out) {
    struct workload workload;
    return gather(request, (named_texts){0}, &workload) && advice_write(request, &workload, out);
}

bool tuning_apply_advice(const struct status_request *request) {
    struct workload workload;
    return gather(request, (named_texts){0}, &workload) && advice_apply(request, &workload);
}

bool tuning_list_misses(const struct status_request *request, struct status_table *out) {
    struct workload workload;
    return gather(request, (named_texts){0}, &workload) && misses_list(request, &workload, out);
}

static const char *saved_text(const struct manifest *manifest, const char *file) {
    EACH (model, manifest->models) {
        if (text_equal(model->model.file, file))
            return model->model.text;
        if (text_equal(model->indexes.file, file))
            return model->indexes.text;
    }
    return NULL;
}

static void keep_only(struct workload *workload, named_texts files) {
    size_t kept = 0;
    EACH (demand, workload->list)
        EACH (file, files)
            if ((*demand)->file == file->name)
                workload->list.at[kept++] = *demand;
    workload->list.len = kept;
    workload->left_out = 0;
}

bool control_tune(const struct session *session, struct tune_order order, struct arena *arena,
                  struct tune_outcome *outcome, struct error *err) {
    if (session->engine->workspace->options.follows)
        return fail(err, EACCES, "this is a follower; tune on the builder");
    struct status_request request = session_status_request(session, arena_new(), order.cancel, err);
    struct snapshot *snapshot = session_admin_snapshot(session, "tuning", ALL_TABLES, order.cancel, err);
    struct tuning tuning = {.is_dry_run = order.is_dry_run};
    struct workload workload;
    named_texts files = {0};
    request.snapshot = snapshot;
    request.model = order.model;
    EACH (file, order.files)
        PUSH(request.arena, files, (struct named_text){.name = file->file, .text = file->sql});
    bool ok = snapshot && gather(&request, files, &workload);
    if (ok && order.only_for_files)
        keep_only(&workload, files);
    ok = ok && tune(&request, &workload, &tuning);
    *outcome = (struct tune_outcome){.account = arena_text(arena, buf_text(&tuning.account)),
                                     .has_changes = tuning.has_changes};
    EACH (file, tuning.files)
        PUSH(arena, outcome->files,
             (struct definition_text){arena_text(arena, file->name), arena_text(arena, file->text),
                                      arena_text(arena, saved_text(snapshot->bound->manifest, file->name))});
    strings lines =
        text_split(request.arena, ok && !order.is_dry_run && session->engine->scheduler ? outcome->account : "", "\n");
    EACH (line, lines)
        log_line(LOG_INFO, "%s: tune: %s", session_project(session), *line);
    arena_free(request.arena);
    snapshot_release(snapshot);
    return ok;
}
