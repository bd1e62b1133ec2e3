#include "engine/source/hive.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/source/reader.h"
#include "engine/sql/types.h"

#include <string.h>

bool hive_marks_null(const struct source_file *file, const char *column) {
    const char *name = file->part->name;
    size_t length = strlen(column);
    for (const char *at = name; (at = strstr(at, "=" HIVE_NULL "/")); at++)
        if ((size_t)(at - name) >= length && strncasecmp(at - length, column, length) == 0 &&
            (at - length == name || at[-1 - (ptrdiff_t)length] == '/'))
            return true;
    return false;
}

static strings keys_of(struct arena *arena, const char *folder) {
    strings keys = {0}, components = text_split(arena, folder, "/");
    EACH (component, components) {
        const char *equals = strchr(*component, '=');
        if (equals && equals != *component && !strchr(equals + 1, '='))
            PUSH(arena, keys, arena_slice(arena, *component, (size_t)(equals - *component)));
    }
    texts_sort(keys);
    return keys;
}

/* As in DuckDB, folders give columns only when every file has the same keys. */
static strings common_keys(struct arena *arena, struct table *table, source_files *one_a_folder) {
    strings keys = {0};
    struct map seen = {.arena = arena};
    const char *previous = NULL;
    EACH (file, table->files) {
        const char *folder = path_folder(arena, (*file)->part->name);
        if (map_get(&seen, folder))
            continue;
        map_put(&seen, folder, folder);
        strings own = keys_of(arena, folder);
        if (previous && !text_equal(text_join(arena, own, "/"), text_join(arena, keys, "/"))) {
            PUSH(arena, table->notes,
                 arena_printf(arena, "%s and %s lie under different key=value folders, so no folder gives a column",
                              table->files.at[0]->part->name, (*file)->part->name));
            return (strings){0};
        }
        keys = own;
        previous = folder;
        PUSH(arena, *one_a_folder, *file);
    }
    return keys;
}

/* DuckDB types folders only for files that exist, so an empty one stands in for an object. NULL on failure. */
static const char *path_to_describe(struct db_call call, const struct table *table, const struct source_file *file) {
    if (!file->part->object)
        return file->stream ? file->part->path : file->path;
    const char *folder = path_join(call.arena, table->listing->own_folder, "folders");
    strings components = text_split(call.arena, path_folder(call.arena, file->part->name), "/");
    EACH (component, components)
        folder = strchr(*component, '=') ? path_join(call.arena, folder, *component) : folder;
    const char *path = path_join(call.arena, folder, "empty");
    return folder_make(folder, 0700, call.err) && file_create(path, "", call.err) ? path : NULL;
}

static bool describe_folders(struct db_call call, const struct table *table, source_files files, columns *found) {
    strings paths = {0};
    EACH (file, files) {
        PUSH(call.arena, paths, path_to_describe(call, table, *file));
        if (!paths.at[paths.len - 1])
            return false;
    }
    return db_describe(
        call,
        arena_printf(call.arena,
                     "FROM read_csv(%s, auto_detect = false, columns = {'#': 'BLOB'}, hive_partitioning = true)",
                     sql_path_list(call.arena, paths)),
        found);
}

/* DuckDB takes Hive's marker for text. Format 1 keeps that type. */
static bool type_without_markers(struct db_call call, struct table *table, source_files files, struct column *column) {
    source_files unmarked = {0};
    columns found = {0};
    EACH (file, files)
        if (!hive_marks_null(*file, column->name))
            PUSH(call.arena, unmarked, *file);
    if (unmarked.len == files.len)
        return true;
    PUSH(call.arena, table->marked_columns, column->name);
    PUSH(call.arena, table->misread_columns, column->name);
    if (unmarked.len && !describe_folders(call, table, unmarked, &found))
        return false;
    const struct column *typed = columns_find(found, column->name);
    if (typed && table->def->project_format > 1)
        column->type = typed->type;
    else if (typed && !text_equal(typed->type, column->type))
        PUSH(call.arena, table->gains, *typed);
    return true;
}

static bool is_in_folder_of(const struct source_file *file, const struct source_file *other) {
    size_t length = (size_t)(path_name(file->part->name) - file->part->name);
    return strncmp(file->part->name, other->part->name, length) == 0 && !strchr(other->part->name + length, '/');
}

/* Those of the files whose folders the previous table may have lacked. Both lists are by name. */
static source_files in_new_folders(struct arena *arena, source_files files, const struct table *previous) {
    source_files fresh = {0}, old = previous->files;
    size_t at = 0;
    EACH (file, files) {
        while (at + 1 < old.len && strcmp(old.at[at]->part->name, (*file)->part->name) < 0)
            at++;
        if (!is_in_folder_of(*file, old.at[at]))
            PUSH(arena, fresh, *file);
    }
    return fresh;
}

/* DuckDB gives a key the type of its values if they all agree, and else VARCHAR. So the previous types hold if:
 *  (1) the new folders alone have the same types, or the key was text already;
 *  (2) no folder has gone, or no key is text: the one that went may have made it so. */
static bool types_hold(struct db_call call, source_files files, const struct table *previous) {
    source_files fresh = in_new_folders(call.arena, files, previous);
    columns known = previous->folder_types, found = known;
    if (fresh.len && (!describe_folders(call, previous, fresh, &found) || found.len != known.len))
        return false;
    for (size_t i = 0; i < known.len; i++) {
        bool is_text = type_is(known.at[i].type, KIND_VARCHAR);
        if (!text_equal(known.at[i].name, found.at[i].name) ||
            !(is_text || text_equal(known.at[i].type, found.at[i].type))) /* (1) */
            return false;
        if (is_text && files.len - fresh.len < previous->folder_count) /* (2) */
            return false;
    }
    return true;
}

static bool find_folder_types(struct db_call call, struct table *table, source_files files,
                              const struct table *previous) {
    table->folder_count = files.len;
    if (!previous || !previous->folder_types.len || !types_hold(call, files, previous))
        return describe_folders(call, table, files, &table->folder_types);
    EACH (column, previous->folder_types)
        PUSH(call.arena, table->folder_types,
             (struct column){arena_text(call.arena, column->name), arena_text(call.arena, column->type)});
    return true;
}

bool hive_add_columns(struct db_call call, struct table *table, const struct table *previous) {
    source_files one_a_folder = {0};
    strings keys = common_keys(call.arena, table, &one_a_folder);
    if (keys.len && !find_folder_types(call, table, one_a_folder, previous))
        return false;
    columns found = table->folder_types;
    found.at = arena_copy(call.arena, found.at, found.len * sizeof *found.at);
    EACH (column, found) {
        if (!names_contain(keys, column->name))
            continue;
        if (!type_without_markers(call, table, one_a_folder, column))
            return false;
        PUSH(call.arena, table->hive_columns, *column);
        struct column *stored = (struct column *)columns_find(table->columns, column->name);
        if (stored)
            stored->type = column->type;
        else
            PUSH(call.arena, table->columns, *column);
    }
    return true;
}
