#include "engine/source/lake_scan.h"

#include "base/document.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/source/reader.h"
#include "engine/sql/types.h"

#include <inttypes.h>

/* The files of one format. In SQL their columns are named by position, so that none hides DuckDB's file_row_number. */
struct layout {
    struct arena *arena;
    const struct file_format *format;
    const json_t *names_by_id; /* NULL if they are read by names */
    bool has_zones;            /* in the column at hand; without, its instants are in UTC, as Spark's INT96 is */
    size_t depth;
};

static struct layout layout_of(struct arena *arena, const struct table *table, const struct file_format *format) {
    const json_t *names = json_in_arena(arena, json_loads(format->options, 0, NULL));
    bool by_id = table->listing->lake->match != MATCH_BY_NAME && json_object_size(names);
    return (struct layout){.arena = arena, .format = format, .names_by_id = by_id ? names : NULL};
}

/* Those that the files may have it under. */
static strings names_in_file(const struct layout *layout, const struct lake_field *field) {
    if (!layout->names_by_id)
        return field->stored_names;
    const char *name = json_text_at(layout->names_by_id, arena_printf(layout->arena, "%" PRId64, field->id));
    strings names = {0};
    if (name)
        PUSH(layout->arena, names, name);
    return names;
}

static const struct column *column_in_file(const struct layout *layout, const struct lake_field *field) {
    strings names = field->is_partition ? (strings){0} : names_in_file(layout, field);
    EACH (name, names)
        if (columns_find(layout->format->columns, *name))
            return columns_find(layout->format->columns, *name);
    return NULL;
}

/* As the schema has it; or with a layout, as its files would. */
static const char *type_of(struct arena *arena, const struct lake_field *field, const struct layout *layout) {
    const struct lake_field *children = field->children.at;
    strings members = {0};
    switch (field->shape) {
    case LAKE_PLAIN:
        return layout && !layout->has_zones && type_is(field->type, KIND_TIMESTAMPTZ) ? "TIMESTAMP" : field->type;
    case LAKE_LIST:
        return CONCAT(arena, type_of(arena, children, layout), "[]");
    case LAKE_MAP:
        return CONCAT(arena, "MAP(", type_of(arena, children, layout), ", ", type_of(arena, children + 1, layout), ")");
    case LAKE_STRUCT:
        EACH (child, field->children) {
            strings names = layout ? names_in_file(layout, child) : (strings){.at = &child->name, .len = 1};
            EACH (name, names)
                PUSH(arena, members, CONCAT(arena, sql_name(arena, *name), " ", type_of(arena, child, layout)));
        }
    }
    return CONCAT(arena, "STRUCT(", text_join(arena, members, ", "), ")");
}

/* A cast would match a struct's fields by their names, and take a time without a zone for the project's. */
static const char *converted(struct layout layout, const struct lake_field *field, const char *value) {
    struct arena *arena = layout.arena;
    const struct lake_field *children = field->children.at;
    const char *item = arena_printf(arena, "item%zu", layout.depth++);
    strings members = {0};
    switch (field->shape) {
    case LAKE_PLAIN:
        if (!type_is_timestamp(field->type) || (!layout.has_zones && !type_is(field->type, KIND_TIMESTAMPTZ)))
            return value;
        return CONCAT(arena, type_is(field->type, KIND_TIMESTAMPTZ) ? "make_timestamptz" : "make_timestamp",
                      "(epoch_us(", value, "))");
    case LAKE_LIST:
        return CONCAT(arena, "list_transform(", value, ", lambda ", item, ": ", converted(layout, children, item), ")");
    case LAKE_MAP:
        return CONCAT(arena, "map_from_entries(list_transform(map_entries(", value, "), lambda ", item,
                      ": {'key': ", converted(layout, children, CONCAT(arena, item, "['key']")),
                      ", 'value': ", converted(layout, children + 1, CONCAT(arena, item, "['value']")), "}))");
    case LAKE_STRUCT:
        EACH (child, field->children) {
            strings names = names_in_file(&layout, child), found = {0};
            EACH (name, names)
                PUSH(arena, found, CONCAT(arena, value, "[", sql_text(arena, *name), "]"));
            const char *member = CONCAT(arena, found.len > 1 ? "coalesce(" : "(", text_join(arena, found, ", "), ")");
            PUSH(arena, members,
                 CONCAT(arena, sql_text(arena, child->name), ": ",
                        found.len ? converted(layout, child, member) : "NULL"));
        }
    }
    return CONCAT(arena, "CASE WHEN ", value, " IS NOT NULL THEN {", text_join(arena, members, ", "), "} END");
}

static const char *name_by_position(struct arena *arena, size_t position) {
    return arena_printf(arena, "\"#%zu\"", position);
}

static const char *stored_value(struct layout layout, const struct lake_field *field, const struct column *column,
                                const char *value) {
    struct arena *arena = layout.arena;
    if (text_equal(field->type, column->type))
        return value;
    layout.has_zones = strstr(column->type, "WITH TIME ZONE");
    if (field->shape != LAKE_PLAIN && !layout.names_by_id) /* this gives it the fields that were added since */
        value = CONCAT(arena, "CAST(", value, " AS ", type_of(arena, field, &layout), ")");
    if (text_equal(field->type, "UUID") && text_equal(column->type, "BLOB"))
        value = CONCAT(arena, "hex(", value, ")");
    return converted(layout, field, value);
}

static const char *constant_of(const struct lake_field *field, const struct source_file *file) {
    EACH (constant, file->part->lake->constants)
        if (text_equal(constant->name, field->key))
            return constant->text;
    return "NULL";
}

static const char *constant_in_each(struct arena *arena, const struct lake_field *field, source_files files) {
    struct map numbers = {.arena = arena};
    strings distinct = {0}, chosen = {0};
    EACH (file, files) {
        const char *value = constant_of(field, *file);
        if (!map_get(&numbers, value)) {
            PUSH(arena, distinct, CONCAT(arena, "CAST(", value, " AS ", type_of(arena, field, NULL), ")"));
            map_put(&numbers, value, arena_printf(arena, "%zu", distinct.len));
        }
        PUSH(arena, chosen, (const char *)map_get(&numbers, value));
    }
    return distinct.len == 1 ? distinct.at[0]
                             : CONCAT(arena, "[", text_join(arena, distinct, ", "), "][[",
                                      text_join(arena, chosen, ","), "][CAST(data.file_index AS BIGINT) + 1]]");
}

static const char *value_of(struct layout layout, const struct lake_field *field, source_files files) {
    struct arena *arena = layout.arena;
    const struct column *column = column_in_file(&layout, field);
    const char *value = column ? stored_value(layout, field, column,
                                              name_by_position(arena, (size_t)(column - layout.format->columns.at)))
                               : constant_in_each(arena, field, files);
    return CONCAT(arena, "CAST(", value, " AS ", type_of(arena, field, NULL), ")");
}

static const char *condition_by_value(struct layout layout, lake_fields keys, const char *paths, source_files file) {
    struct arena *arena = layout.arena;
    strings schema = {0}, equalities = {0};
    EACH (key, keys) {
        PUSH(arena, schema,
             arena_printf(arena, "%" PRId64 ": {name: 'key%zu', type: '%s', default_value: NULL}", key->id, schema.len,
                          key->type));
        PUSH(
            arena, equalities,
            arena_printf(arena, "deleted.key%zu IS NOT DISTINCT FROM %s", equalities.len, value_of(layout, key, file)));
    }
    return arena_printf(arena,
                        "ANTI JOIN read_parquet(%s, hive_partitioning = false, schema = MAP {%s}) AS deleted ON %s",
                        paths, text_join(arena, schema, ", "), text_join(arena, equalities, " AND "));
}

static const char *group_of(struct arena *arena, const struct lake_deletes *deletes) {
    struct buf group = {.arena = arena};
    buf_printf(&group, "%d", deletes->kind);
    EACH (key, deletes->keys)
        buf_printf(&group, " %" PRId64, key->id);
    return group.bytes;
}

/* Files of one kind, with the same keys, are read together. */
static void add_deletes(struct buf *sql, struct layout layout, source_files file) {
    struct arena *arena = layout.arena;
    const struct lake_file *lake = file.at[0]->part->lake;
    struct map groups = {.arena = arena};
    VEC(const struct lake_deletes *) firsts = {0};
    EACH (deletes, lake->deletes) {
        const char *group = group_of(arena, *deletes);
        if (!map_get(&groups, group)) {
            map_put(&groups, group, NEW(arena, strings));
            PUSH(arena, firsts, *deletes);
        }
        strings *paths = map_get(&groups, group);
        PUSH(arena, *paths, (*deletes)->object.path);
    }
    EACH (first, firsts) {
        const char *paths = sql_path_list(arena, *(strings *)map_get(&groups, group_of(arena, *first)));
        if ((*first)->kind == DELETES_BY_VALUE)
            buf_printf(sql, " %s", condition_by_value(layout, (*first)->keys, paths, file));
        else if ((*first)->kind == DELETES_LISTED)
            buf_printf(sql,
                       " ANTI JOIN read_csv(%s, auto_detect = false, header = false, hive_partitioning = false,"
                       " columns = {'pos': 'BIGINT'}) AS deleted ON deleted.pos = data.file_row_number",
                       paths);
        else
            buf_printf(sql,
                       " ANTI JOIN (SELECT pos FROM read_parquet(%s, hive_partitioning = false) WHERE file_path = %s)"
                       " AS deleted ON deleted.pos = data.file_row_number",
                       paths, sql_text(arena, lake->location));
    }
}

void lake_scan_add_select(struct buf *sql, const struct table *table, source_files files, bool naming_files) {
    struct arena *arena = arena_new();
    struct layout layout = layout_of(arena, table, files.at[0]->format);
    strings names = {0};
    for (size_t i = 0; i < table->columns.len; i++)
        buf_printf(sql, "%sCAST(%s AS %s) AS %s", i ? ", " : "SELECT ",
                   value_of(layout, &table->listing->lake->fields.at[i], files), table->columns.at[i].type,
                   sql_name(arena, table->columns.at[i].name));
    for (size_t i = 0; i < layout.format->columns.len; i++)
        PUSH(arena, names, name_by_position(arena, i));
    buf_printf(sql, "%s FROM read_parquet(%s, hive_partitioning = false%s) AS data(%s)",
               naming_files ? ", \"" FILE_COLUMN "\"" : "", files_path_list(arena, files),
               naming_files ? ", filename = '" FILE_COLUMN "'" : "", text_join(arena, names, ", "));
    add_deletes(sql, layout, files);
    arena_free(arena);
}

/* It names only what the files have, so that a new column outdates nothing. */
static const char *describe_mapping(struct arena *arena, const struct table *table, const struct source_file *file) {
    struct layout layout = layout_of(arena, table, file->format);
    struct buf mapping = {.arena = arena};
    EACH (field, table->listing->lake->fields) {
        const struct column *column = column_in_file(&layout, field);
        if (column)
            buf_printf(&mapping, "%s %s %s\n", sql_name(arena, field->name), type_of(arena, field, NULL),
                       stored_value(layout, field, column, sql_name(arena, column->name)));
    }
    return digest_of(arena, buf_text(&mapping));
}

static const char *describe_constants(struct arena *arena, const struct table *table, const struct lake_file *file) {
    struct buf names = {.arena = arena};
    EACH (constant, file->constants)
        EACH (field, table->listing->lake->fields)
            if (text_equal(constant->name, field->key))
                buf_printf(&names, "%s %s %s\n", field->name, field->key, field->type);
    return buf_text(&names);
}

static bool set_versions(struct db_call call, struct table *table, struct source_file *files) {
    struct arena *passing = arena_new();
    struct map mappings = {.arena = passing};
    struct buf all = {.arena = passing};
    bool ok = true;
    for (size_t i = 0; ok && i < table->files.len; i++) {
        struct source_file *file = &files[i];
        const char *key = address_key(passing, file->format);
        if (!map_get(&mappings, key)) {
            ok = table->listing->lake->match != MATCH_BY_ID || layout_of(passing, table, file->format).names_by_id ||
                 fail(call.err, EINVAL, "%s has no field ids, and its table no mapping of names", file->part->name);
            map_put(&mappings, key, describe_mapping(passing, table, file));
        }
        file->version = digest_of(call.arena, CONCAT(passing, file->listed_version, map_get(&mappings, key),
                                                     describe_constants(passing, table, file->part->lake)));
        buf_add(&all, file->version);
    }
    table->version = digest_of(call.arena, buf_text(&all));
    arena_free(passing);
    return ok;
}

bool lake_scan_bind(struct db_call call, struct table *table, struct source_file *files) {
    strings items = {0};
    EACH (field, table->listing->lake->fields)
        PUSH(call.arena, items,
             CONCAT(call.arena, "CAST(NULL AS ", type_of(call.arena, field, NULL), ") AS ",
                    sql_name(call.arena, field->name)));
    return db_describe(call, CONCAT(call.arena, "SELECT ", text_join(call.arena, items, ", ")), &table->columns) &&
           set_versions(call, table, files);
}
