/* Trying out definitions that have not been saved. */
#include "engine/api/control.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/api/internal.h"

#include <string.h>

struct trial {
    struct db_call call;
    const struct bound_project *bound;
    definition_texts files;
};

static bool try_project(struct trial trial, const struct definition_text *file) {
    const struct project_def *def =
        project_def_parse(trial.call.arena, file->path, file->text, strlen(file->text), trial.call.err);
    for (size_t i = 0; def && i < def->tables.len; i++) {
        if (table_check_def(trial.call, &def->tables.at[i]))
            continue;
        error_prefix(trial.call.err, "tables.%s", def->tables.at[i].key);
        error_in_file(trial.call.err, file->path);
        return false;
    }
    return def;
}

static struct definition definition_of(struct trial trial, const char *model, const char *name) {
    const struct model_files *saved = manifest_model(trial.bound->manifest, model);
    const char *path = path_join(trial.call.arena, model, name);
    EACH (file, trial.files)
        if (text_equal(file->path, path))
            return (struct definition){.file = path, .text = file->text, .size = strlen(file->text)};
    if (!saved)
        return (struct definition){.file = path};
    return text_equal(name, "model.json") ? saved->model : saved->indexes;
}

static bool try_model(struct trial trial, const char *name, struct arena *lasting, tried_indexes *tried) {
    struct db_call call = trial.call;
    struct definition text = definition_of(trial, name, "model.json"),
                      indexes = definition_of(trial, name, "indexes.json");
    if (!text.text)
        return fail(call.err, EINVAL, "there is no %s", text.file);
    const struct model_def *def = model_def_parse(call.arena, text.file, text.text, text.size, call.err);
    struct model_sources sources = {.project = trial.bound->def, .tables = trial.bound->tables};
    struct model *model = def ? model_bind(call, sources, name, def) : NULL;
    if (!model || !indexes.text)
        return model;
    const struct indexes_def *all = indexes_def_parse(call.arena, indexes.file, indexes.text, indexes.size, call.err);
    if (!all || !model_bind_indexes(call, model, all))
        return false;
    EACH (index, all->indexes) {
        struct tried_index own = {.name = arena_text(lasting, index->name), .place = arena_text(lasting, index->path)};
        EACH (column, index->columns)
            PUSH(lasting, own.columns, arena_text(lasting, *column));
        PUSH(lasting, *tried, own);
    }
    return true;
}

static bool try_all(struct trial trial, struct arena *lasting, tried_indexes *tried) {
    strings models = {0};
    EACH (file, trial.files) {
        strings parts = text_split(trial.call.arena, file->path, "/");
        if (text_equal(file->path, "project.json")) {
            if (!try_project(trial, file))
                return false;
        } else if (parts.len != 2 || !name_listed(parts.at[1], "model.json indexes.json")) {
            return fail(trial.call.err, EINVAL, "%s is not project.json, or a model's model.json or indexes.json",
                        file->path);
        } else if (!texts_contain(models, parts.at[0])) {
            PUSH(trial.call.arena, models, parts.at[0]);
        }
    }
    EACH (model, models)
        if (!try_model(trial, *model, lasting, tried))
            return false;
    return true;
}

bool control_try(const struct session *session, definition_texts files, const struct cancel *cancel,
                 struct arena *arena, tried_indexes *indexes, struct error *err) {
    struct snapshot *snapshot = session_admin_snapshot(session, "checking", ALL_TABLES, cancel, err);
    *indexes = (tried_indexes){0};
    if (!snapshot)
        return false;
    struct db_call call = {.db = snapshot->bound->binder, .arena = arena_new(), .cancel = cancel, .err = err};
    bool ok = try_all((struct trial){.call = call, .bound = snapshot->bound, .files = files}, arena, indexes);
    arena_free(call.arena);
    snapshot_release(snapshot);
    return ok;
}
