#include "engine/kylin/importer.h"

#include "base/document.h"
#include "base/file.h"
#include "base/product.h"
#include "base/text.h"
#include "engine/project/instances.h"
#include "meta/project_def.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

void account_add(struct arena *arena, strings *list, const char *line) {
    if (!texts_contain(*list, line))
        PUSH(arena, *list, line);
}

void leave_out(struct conversion *conversion, const char *format, ...) {
    struct arena *arena = conversion->arena;
    va_list args;
    va_start(args, format);
    account_add(arena, &conversion->importer->account->left_out,
                CONCAT(arena, conversion->name, ": ", arena_vprintf(arena, format, args)));
    va_end(args);
}

const char *id_of(struct arena *arena, const json_t *id) {
    return json_is_string(id) ? json_string_value(id)
                              : arena_printf(arena, "%" JSON_INTEGER_FORMAT, json_integer_value(id));
}

void add_once(json_t *names, const char *name) {
    for (size_t i = 0; i < json_array_size(names); i++)
        if (name_equal(json_string_value(json_array_get(names, i)), name))
            return;
    json_array_append_new(names, json_text(name));
}

static json_t *read_project(struct db_call call, const char *path) {
    struct buf text = {.arena = call.arena};
    if (access(path, F_OK) != 0)
        return json_in_arena(call.arena, json_pack("{si s{}}", "format", PROJECT_FORMAT, "tables"));
    return file_read(path, DEFINITION_SIZE_LIMIT, &text, call.err) &&
                   project_def_parse(call.arena, path, buf_text(&text), text.len, call.err)
               ? object_read(call, path)
               : NULL;
}

static const char *count_of(struct arena *arena, json_t *holder, const char *key) {
    json_t *items = json_object_get(holder, key);
    return arena_printf(arena, "%s %zu", key, json_array_size(items) + json_object_size(items));
}

static bool write_model(struct conversion *conversion, const char *folder) {
    struct arena *arena = conversion->arena;
    struct error *err = conversion->importer->call.err;
    json_t *model = conversion->model, *indexes = conversion->indexes;
    PUSH(arena, conversion->importer->account->written,
         arena_printf(arena, "%s: %s, %s, %s, %s, %s, %s", conversion->name, count_of(arena, model, "joins"),
                      count_of(arena, model, "computed"), count_of(arena, model, "dimensions"),
                      count_of(arena, model, "measures"), count_of(arena, indexes, "indexes"),
                      count_of(arena, indexes, "groups")));
    return folder_make(folder, 0777, err) && tidy_save(path_join(arena, folder, "indexes.json"), indexes, err) &&
           tidy_save(path_join(arena, folder, "model.json"), model, err);
}

static bool import_model(struct importer *importer, const char *project_folder, json_t *project, const char *stem,
                         json_t *source) {
    struct arena *arena = importer->call.arena;
    const char *name = text_at(source, "alias") ? text_at(source, "alias") : stem,
               *uuid = text_at(source, "uuid") ? text_at(source, "uuid") : stem;
    struct conversion conversion = {.importer = importer,
                                    .arena = arena,
                                    .name = name,
                                    .source = source,
                                    .model = json_in_arena(arena, json_object()),
                                    .indexes = json_in_arena(arena, json_object()),
                                    .columns.arena = arena,
                                    .converted.arena = arena,
                                    .measures.arena = arena};
    const char *folder = path_join(arena, project_folder, name);
    if (!*name || *name == '.' || *name == PRIVATE_MARK || strchr(name, '/') || strlen(name) > NAME_MAX) {
        leave_out(&conversion, "the whole model, since its name cannot be a folder's");
    } else if (access(path_join(arena, folder, "model.json"), F_OK) == 0) {
        leave_out(&conversion, "the whole model, since the project has one of that name; remove it to import this");
    } else if (model_convert(&conversion, project)) {
        plan_convert(&conversion, json_object_get(importer->plans, uuid));
        return write_model(&conversion, folder);
    }
    return true;
}

static bool import_all(struct importer *importer, const char *folder) {
    struct db_call call = importer->call;
    const char *path = path_join(call.arena, folder, "project.json"), *stem;
    json_t *project, *model;
    if (!metadata_read(importer, path_name(folder)) || !(project = read_project(call, path)))
        return false;
    size_t tables_before = json_object_size(json_object_get(project, "tables"));
    json_object_foreach (importer->models, stem, model)
        if (!import_model(importer, folder, project, stem, model))
            return false;
    if (!importer->account->written.len)
        return fail(call.err, EINVAL, "no model was imported");
    tables_add_unmodelled(importer, project);
    if (!tables_before)
        tables_choose_default_schema(call.arena, project);
    return json_object_size(json_object_get(project, "tables")) == tables_before || tidy_save(path, project, call.err);
}

bool kylin_import(struct arena *arena, const char *metadata, const char *project, struct import_account *account,
                  struct error *err) {
    struct importer importer = {
        .call = {.db = instance_open((struct db_options){.threads = 1}, err), .arena = arena, .err = err},
        .metadata = metadata,
        .account = account,
        .tables.arena = arena};
    *account = (struct import_account){0};
    bool ok = importer.call.db && db_confine(importer.call.db, (strings){0}, err) && import_all(&importer, project);
    db_close(importer.call.db);
    return ok;
}
