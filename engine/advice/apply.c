/* Advice, written into a model's two files. */
#include "engine/advice/advice.h"

#include "base/file.h"
#include "base/text.h"
#include "meta/document.h"
#include "meta/tidy.h"

static json_t *load(struct arena *arena, const struct definition *file, struct error *err) {
    struct document document = {.arena = arena, .file = file->file, .err = err};
    return file->text ? document_parse(&document, file->text, file->size).json : json_in_arena(arena, json_object());
}

static bool edit_model(json_t *model, json_t *advice) {
    json_t *computed = json_object_get(advice, "add_computed"), *dimensions = json_object_get(advice, "add_dimensions"),
           *measures = json_object_get(advice, "add_measures");
    if (json_object_size(computed))
        json_object_update_missing(json_member(model, "computed", json_object), computed);
    if (json_array_size(dimensions))
        json_array_extend(json_member(model, "dimensions", json_array), dimensions);
    if (json_object_size(measures))
        json_object_update_missing(json_member(model, "measures", json_object), measures);
    return json_array_size(dimensions) || json_object_size(measures);
}

static bool edit_indexes(json_t *file, json_t *advice) {
    json_t *added = json_object_get(advice, "add_indexes"), *dropped = json_object_get(advice, "drop_indexes"), *index;
    const char *name;
    for (size_t i = 0; i < json_array_size(dropped); i++)
        json_object_del(json_object_get(file, "indexes"), json_string_value(json_array_get(dropped, i)));
    json_object_foreach (added, name, index)
        json_object_set_new(json_member(file, "indexes", json_object), name,
                            json_pack("{sOsO}", "dimensions", json_object_get(index, "dimensions"), "measures",
                                      json_object_get(index, "measures")));
    return json_object_size(added) || json_array_size(dropped);
}

static bool binds(const struct status_request *request, json_t *model_json, json_t *indexes_json) {
    const struct bound_project *bound = request->snapshot->bound;
    struct db_call call = {.db = bound->binder, .arena = request->arena, .err = request->err};
    struct buf model_text = {.arena = call.arena}, indexes_text = model_text;
    tidy_json(&model_text, model_json);
    tidy_json(&indexes_text, indexes_json);
    const struct model_def *def = model_def_parse(call.arena, "model.json", model_text.bytes, model_text.len, call.err);
    const struct indexes_def *indexes =
        def ? indexes_def_parse(call.arena, "indexes.json", indexes_text.bytes, indexes_text.len, call.err) : NULL;
    struct model *model = indexes
                              ? model_bind(call, (struct model_sources){.project = bound->def, .tables = bound->tables},
                                           request->model, def)
                              : NULL;
    return model && model_bind_indexes(call, model, indexes);
}

bool advice_apply(const struct status_request *request) {
    struct arena *arena = request->arena;
    const struct model_entry *entry = bound_model(request->snapshot->bound, request->model);
    if (!entry || entry->model_problem || entry->indexes_problem)
        return fail(request->err, EINVAL, "first correct what model.error and indexes.error report");
    const struct model_files *files = manifest_model(request->snapshot->bound->manifest, request->model);
    json_t *advice = advice_make(request), *model = load(arena, &files->model, request->err),
           *indexes = load(arena, &files->indexes, request->err);
    if (!advice)
        return false;
    bool model_changed = edit_model(model, advice), indexes_changed = edit_indexes(indexes, advice);
    const struct manifest *now = project_state(request->project, arena)->manifest;
    bool unedited = now && text_equal(now->stamp, request->snapshot->bound->manifest->stamp);
    const char *folder = project_folder(request->project);
    return (unedited || fail(request->err, EAGAIN, "the project changed meanwhile; try again")) &&
           binds(request, model, indexes) &&
           (!model_changed || tidy_save(path_join(arena, folder, files->model.file), model, request->err)) &&
           (!indexes_changed || tidy_save(path_join(arena, folder, files->indexes.file), indexes, request->err));
}
