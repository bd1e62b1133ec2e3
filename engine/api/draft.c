/* Beginning a project. */
#include "engine/api/control.h"

#include "base/file.h"
#include "base/tidy.h"
#include "engine/api/internal.h"
#include "engine/infer/infer.h"
#include "engine/infer/tables.h"
#include "engine/status/status.h"

#include "base/document.h"
#include "engine/kylin/import.h"
#include <string.h>

bool control_draft_project(const char *folder, strings sources, struct error *err) {
    struct arena *arena = arena_new();
    bool ok = infer_project(arena, folder, sources, err);
    arena_free(arena);
    return ok;
}

static void tell(struct buf *account, const char *heading, strings lines) {
    buf_add(account, lines.len ? heading : "");
    EACH (line, lines)
        buf_printf(account, "  %s\n", *line);
}

bool control_import_kylin(const char *metadata, const char *folder, struct buf *account, struct error *err) {
    struct arena *arena = arena_new();
    struct import_account lists;
    bool ok = kylin_import(arena, metadata, folder, &lists, err);
    tell(account, "Imported:\n", lists.written);
    tell(account, "Not carried over:\n", lists.left_out);
    tell(account, "New tables:\n", ok ? lists.to_do : (strings){0});
    arena_free(arena);
    return ok;
}

static strings source_patterns(struct arena *arena, const struct bound_project *bound) {
    strings patterns = {0};
    for (size_t i = 0; i < bound->def->tables.len; i++) {
        const struct table *table = bound->tables[i];
        if (!table->def->connection && !strchr("./", table->def->path[0]))
            PUSH(arena, patterns,
                 arena_printf(arena, "/%s%s", table->def->path, table->listing->is_folder ? "/**" : ""));
    }
    return patterns;
}

static bool write_model(struct arena *arena, const char *project, const struct inferred_model *model,
                        struct error *err) {
    const char *folder = path_join(arena, project, model->name);
    return folder_make(folder, 0777, err) && tidy_save(path_join(arena, folder, "indexes.json"), model->indexes, err) &&
           tidy_save(path_join(arena, folder, "model.json"), model->model, err) &&
           file_create(path_join(arena, folder, "query.sql"), model->query, err);
}

static bool write_money(struct db_call call, const char *project, const struct definition *file, json_t *money) {
    struct document document = {.arena = call.arena, .file = file->file, .err = call.err};
    json_t *root = document_parse(&document, file->text, file->size).json, *types;
    const char *table;
    json_object_foreach (money, table, types)
        json_object_set(json_object_get(json_object_get(root, "tables"), table), "columns", types);
    return !json_object_size(money) || tidy_save(path_join(call.arena, project, file->file), root, call.err);
}

static bool draft(const struct session *session, const struct bound_project *bound, struct db_call call,
                  bool may_set_types, struct drafted_models *drafted) {
    const char *folder = project_folder(session->project);
    struct inference inference;
    struct buf notes = {.arena = call.arena};
    if (bound->manifest->problem) {
        *call.err = *bound->manifest->problem;
        return false;
    }
    if (bound->models.len)
        return fail(call.err, EEXIST, "%s has a model already", project_name(session->project));
    if (!infer_models(call, bound, may_set_types, &inference) ||
        !write_money(call, folder, &bound->manifest->project, inference.money))
        return false;
    notes_of_project(bound, &notes);
    *drafted = (struct drafted_models){.account = buf_text(&inference.account),
                                       .notes = buf_text(&notes),
                                       .source_patterns = source_patterns(call.arena, bound)};
    EACH (model, inference.models) {
        if (!write_model(call.arena, folder, model, call.err))
            return false;
        PUSH(call.arena, drafted->names, arena_text(call.arena, model->name));
    }
    return true;
}

bool control_draft_models(const struct session *session, bool may_set_types, const struct cancel *cancel,
                          struct arena *arena, struct drafted_models *drafted, struct error *err) {
    struct snapshot *snapshot = session_admin_snapshot(session, "writing a model", ALL_TABLES, cancel, err);
    bool ok =
        snapshot && draft(session, snapshot->bound,
                          (struct db_call){.db = snapshot->bound->runner, .arena = arena, .cancel = cancel, .err = err},
                          may_set_types, drafted);
    snapshot_release(snapshot);
    return ok;
}
