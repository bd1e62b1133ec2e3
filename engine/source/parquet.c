/* Parquet files, which DuckDB reads as they are. */
#include "engine/source/reader.h"

#include "base/text.h"
#include "engine/source/text_columns.h"
#include "engine/sql/types.h"

/* The footers tell which files share a schema, so that only one of each is bound. */
static bool read_footers(struct db_call call, source_files files, struct map *footers) {
    const char *paths = files_path_list(call.arena, files);
    grid found;
    if (!db_query(
            call,
            arena_printf(call.arena,
                         "SELECT file_name, layout, num_rows FROM parquet_file_metadata(%s) JOIN (SELECT file_name,"
                         " md5(list(row(name, type, repetition_type = 'REPEATED', num_children,"
                         " converted_type, scale, precision, logical_type, field_id))::VARCHAR) AS layout"
                         " FROM parquet_schema(%s) GROUP BY file_name) USING (file_name)",
                         paths, paths),
            &found))
        return false;
    EACH (row, found)
        map_put(footers, (*row)[0],
                arena_copy(call.arena, &(struct file_footer){.layout = (*row)[1], .rows = cell_integer((*row)[2])},
                           sizeof(struct file_footer)));
    return true;
}

/* Its text is text by its writer's choice, so only "columns" converts it. */
static bool probe_file(struct probe *probe) {
    struct arena *arena = probe->call.arena;
    const char *from =
        arena_printf(arena, "read_parquet(%s, hive_partitioning = false)", path_list_of(arena, probe->file->path));
    strings texts = {0};
    if (!db_describe(probe->call, arena_printf(arena, "FROM %s", from), &probe->format->columns))
        return false;
    EACH (column, probe->format->columns) {
        const struct column *requested = columns_find(probe->requested, column->name);
        if (requested && type_is(column->type, KIND_VARCHAR) &&
            (type_is_number(requested->type) || type_is_time_point(requested->type)))
            PUSH(arena, texts, column->name);
    }
    probe->read_values = texts.len;
    return text_columns_sniff(probe, from, texts);
}

/* The format's options are a JSON object: the name of each field that has an id, at any depth. */
static bool probe_lake_file(struct probe *probe) {
    struct arena *arena = probe->call.arena;
    const char *paths = path_list_of(arena, probe->file->path);
    grid names;
    if (!db_describe(probe->call, arena_printf(arena, "FROM read_parquet(%s, hive_partitioning = false)", paths),
                     &probe->format->columns) ||
        !db_query(probe->call,
                  arena_printf(arena,
                               "SELECT json_group_object(field_id, name) FROM parquet_schema(%s) WHERE field_id >= 0",
                               paths),
                  &names))
        return false;
    probe->format->options = names.at[0][0] ? names.at[0][0] : "{}";
    return true;
}

static const char *open_call(struct arena *arena, const struct table *table, const struct file_format *format,
                             const char *path_list) {
    return arena_printf(arena, "read_parquet(%s", path_list);
}

const struct reader parquet_reader = {
    .name = "parquet", .read_footers = read_footers, .probe = probe_file, .open_call = open_call};
const struct reader lake_file_reader = {
    .name = "lake", .read_footers = read_footers, .probe = probe_lake_file, .open_call = open_call};
