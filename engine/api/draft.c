/* Beginning a project. */
#include "engine/api/control.h"

#include "base/file.h"
#include "engine/api/internal.h"
#include "engine/infer/infer.h"
#include "engine/infer/tables.h"
#include "engine/status/status.h"
#include "meta/tidy.h"

#include <string.h>

bool control_draft_project(const char *folder, strings sources, struct error *err) {
    struct arena *arena = arena_new();
    bool ok = infer_project(arena, folder, sources, err);
    arena_free(arena);
    return ok;
}

static strings source_patterns(struct arena *arena, const struct bound_project *bound) {
    strings patterns = {0};
    for (size_t i = 0; i < bound->def->tables.len; i++) {
        const struct table *table = bound->tables[i];
        if (!strchr("./", table->def->path[0]))
            PUSH(arena, patterns,
                 arena_printf(arena, "/%s%s", table->def->path, table->listing->is_folder ? "/**" : ""));
    }
    return patterns;
}

static bool write_model(struct arena *arena, const char *project, const struct inference *inference,
                        struct error *err) {
    const char *folder = path_join(arena, project, inference->name);
    return folder_make(folder, 0777, err) &&
           tidy_save(path_join(arena, folder, "indexes.json"), inference->indexes, err) &&
           tidy_save(path_join(arena, folder, "model.json"), inference->model, err) &&
           file_create(path_join(arena, folder, "query.sql"), inference->query, err);
}

static bool draft(const struct session *session, const struct bound_project *bound, struct db_call call,
                  struct drafted_model *drafted) {
    struct inference inference;
    struct buf notes = {.arena = call.arena};
    if (bound->manifest->problem) {
        *call.err = *bound->manifest->problem;
        return false;
    }
    if (bound->models.len)
        return fail(call.err, EEXIST, "%s has a model already", project_name(session->project));
    if (!infer_model(call, bound, &inference) ||
        !write_model(call.arena, project_folder(session->project), &inference, call.err))
        return false;
    notes_of_project(bound, &notes);
    *drafted = (struct drafted_model){.name = arena_text(call.arena, inference.name),
                                      .account = buf_text(&inference.account),
                                      .notes = buf_text(&notes),
                                      .source_patterns = source_patterns(call.arena, bound)};
    return true;
}

bool control_draft_model(const struct session *session, const struct cancel *cancel, struct arena *arena,
                         struct drafted_model *drafted, struct error *err) {
    struct snapshot *snapshot = session_admin_snapshot(session, "writing a model", ALL_TABLES, cancel, err);
    bool ok =
        snapshot &&
        draft(session, snapshot->bound,
              (struct db_call){.db = snapshot->bound->runner, .arena = arena, .cancel = cancel, .err = err}, drafted);
    snapshot_release(snapshot);
    return ok;
}
