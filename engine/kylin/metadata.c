/* Kylin's files. A backup has a folder for each project, or, from 5.0.0 on, one for each kind of object, in which each
 * file names its project. */
#include "engine/kylin/importer.h"

#include "base/document.h"
#include "base/file.h"
#include "base/text.h"

#include <string.h>
#include <unistd.h>

enum { METADATA_SIZE_LIMIT = 64 << 20 };

json_t *object_read(struct db_call call, const char *path) {
    struct buf text = {.arena = call.arena};
    struct document document = {.arena = call.arena, .file = path, .err = call.err};
    if (!file_read(path, METADATA_SIZE_LIMIT, &text, call.err))
        return NULL;
    struct place root = document_parse(&document, buf_text(&text), text.len);
    place_object(root, NULL);
    return document.failed ? NULL : root.json;
}

/* By their files' stems; with a project, only its own. A file that cannot be read is listed, and the import goes on. */
static json_t *read_folder(struct importer *importer, const char *name, const char *project) {
    struct arena *arena = importer->call.arena;
    const char *folder = path_join(arena, importer->metadata, name);
    json_t *objects = json_in_arena(arena, json_object());
    strings files = {0};
    folder_list(arena, folder, &files, importer->call.err);
    EACH (file, files) {
        if (**file == '.' || !name_ends(*file, ".json"))
            continue;
        json_t *object = object_read(importer->call, path_join(arena, folder, *file));
        if (!object)
            account_add(arena, &importer->account->left_out,
                        CONCAT(arena, name, "/", *file, ": ", importer->call.err->message));
        else if (!project || !text_at(object, "project") || name_equal(text_at(object, "project"), project))
            json_object_set_nocheck(objects, arena_slice(arena, *file, strlen(*file) - strlen(".json")), object);
    }
    return objects;
}

static void index_tables(struct importer *importer, json_t *tables) {
    struct arena *arena = importer->call.arena;
    const char *stem;
    json_t *table;
    json_object_foreach (tables, stem, table) {
        const char *schema = text_at(table, "database"), *name = text_at(table, "name"),
                   *key = schema && name ? CONCAT(arena, schema, ".", name) : stem;
        map_put(&importer->tables, text_lower(arena, key), table);
        PUSH(arena, importer->table_keys, key);
    }
}

/* The only one that has models, or else the one that is named as ours is. */
static bool choose_project(struct importer *importer, const char *ours, const char **chosen) {
    struct arena *arena = importer->call.arena;
    json_t *models = read_folder(importer, "MODEL", NULL), *model;
    strings names = {0};
    const char *stem;
    json_object_foreach (models, stem, model)
        if (text_at(model, "project") && !names_contain(names, text_at(model, "project")))
            PUSH(arena, names, text_at(model, "project"));
    *chosen = names.len == 1 ? names.at[0] : ours;
    if (names.len <= 1 || names_contain(names, ours))
        return true;
    error_set(importer->call.err, EINVAL, "%s has several projects: %s", importer->metadata,
              text_join(arena, names, ", "));
    error_hint(importer->call.err, "name the project's folder as the one to import");
    return false;
}

static void gather_computed(json_t *models, json_t *all_computed) {
    json_t *model, *uuid;
    const char *stem;
    size_t i;
    json_object_foreach (models, stem, model)
        json_array_foreach (json_object_get(model, "computed_column_uuids"), i, uuid)
            json_array_append(json_member(model, "computed_columns", json_array),
                              json_object_get(all_computed, json_string_value(uuid)));
}

bool metadata_read(struct importer *importer, const char *our_project) {
    const char *project;
    if (access(path_join(importer->call.arena, importer->metadata, "MODEL"), F_OK) != 0) {
        importer->models = read_folder(importer, "model_desc", NULL);
        importer->plans = read_folder(importer, "index_plan", NULL);
        index_tables(importer, read_folder(importer, "table", NULL));
    } else if (choose_project(importer, our_project, &project)) {
        importer->models = read_folder(importer, "MODEL", project);
        importer->plans = read_folder(importer, "INDEX_PLAN", project);
        index_tables(importer, read_folder(importer, "TABLE_INFO", project));
        gather_computed(importer->models, read_folder(importer, "COMPUTE_COLUMN", project));
    } else {
        return false;
    }
    if (json_object_size(importer->models) || importer->account->left_out.len)
        return true;
    error_set(importer->call.err, ENOENT, "%s has no model_desc/*.json or MODEL/*.json", importer->metadata);
    error_hint(importer->call.err, "give the folder that has them in a backup of Kylin 5's metadata");
    return false;
}
