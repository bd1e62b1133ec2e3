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

enum { METADATA_SIZE_LIMIT = 64 << 20 };

void leave_out(struct conversion *conversion, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *line =
        CONCAT(conversion->arena, conversion->name, ": ", arena_vprintf(conversion->arena, format, args));
    va_end(args);
    if (!texts_contain(conversion->importer->account->left_out, line))
        PUSH(conversion->arena, conversion->importer->account->left_out, line);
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

static json_t *read_object(struct db_call call, const char *path) {
    struct buf text = {.arena = call.arena};
    struct document document = {.arena = call.arena, .file = path, .err = call.err};
    if (!file_read(path, METADATA_SIZE_LIMIT, &text, call.err))
        return NULL;
    struct place root = document_parse(&document, buf_text(&text), text.len);
    place_object(root, NULL);
    return document.failed ? NULL : root.json;
}

/* A file that cannot be read is listed, and the import goes on. */
static json_t *read_folder(struct importer *importer, const char *name) {
    struct arena *arena = importer->call.arena;
    const char *folder = path_join(arena, importer->metadata, name);
    json_t *objects = json_in_arena(arena, json_object()), *object;
    strings files = {0};
    folder_list(arena, folder, &files, importer->call.err);
    EACH (file, files) {
        if (**file == '.' || !name_ends(*file, ".json"))
            continue;
        if ((object = read_object(importer->call, path_join(arena, folder, *file))))
            json_object_set_nocheck(objects, arena_slice(arena, *file, strlen(*file) - strlen(".json")), object);
        else
            PUSH(arena, importer->account->left_out,
                 CONCAT(arena, name, "/", *file, ": ", importer->call.err->message));
    }
    return objects;
}

static json_t *read_tables(struct importer *importer) {
    struct arena *arena = importer->call.arena;
    json_t *all = read_folder(importer, "table"), *table;
    const char *stem;
    json_object_foreach (all, stem, table) {
        const char *schema = text_at(table, "database"), *name = text_at(table, "name");
        map_put(&importer->tables, text_lower(arena, schema && name ? CONCAT(arena, schema, ".", name) : stem), table);
    }
    return all;
}

static json_t *read_project(struct db_call call, const char *path) {
    struct buf text = {.arena = call.arena};
    if (access(path, F_OK) != 0)
        return json_in_arena(call.arena, json_pack("{si s{}}", "format", PROJECT_FORMAT, "tables"));
    return file_read(path, DEFINITION_SIZE_LIMIT, &text, call.err) &&
                   project_def_parse(call.arena, path, buf_text(&text), text.len, call.err)
               ? read_object(call, path)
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
                         json_t *source, json_t *plans) {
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
        plan_convert(&conversion, json_object_get(plans, uuid));
        return write_model(&conversion, folder);
    }
    return true;
}

static bool import_all(struct importer *importer, const char *folder) {
    struct db_call call = importer->call;
    const char *path = path_join(call.arena, folder, "project.json"), *stem;
    json_t *models = read_folder(importer, "model_desc"), *plans = read_folder(importer, "index_plan"), *project,
           *model;
    if (!json_object_size(models) && !importer->account->left_out.len) {
        error_set(call.err, ENOENT, "%s has no model_desc/*.json", importer->metadata);
        error_hint(call.err, "give the folder of one project in a backup of Kylin 5's metadata");
        return false;
    }
    if (!(project = read_project(call, path)))
        return false;
    size_t tables_before = json_object_size(json_object_get(project, "tables"));
    json_t *tables = read_tables(importer), *table;
    json_object_foreach (models, stem, model)
        if (!import_model(importer, folder, project, stem, model, plans))
            return false;
    if (!importer->account->written.len)
        return fail(call.err, EINVAL, "no model was imported");
    json_object_foreach (tables, stem, table) /* queries may read those that no model has */
        if (text_at(table, "database") && text_at(table, "name"))
            table_add(importer, project, CONCAT(call.arena, text_at(table, "database"), ".", text_at(table, "name")));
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
