#include "engine/source/reader.h"

/* One pass over all the footers finds the files that share a schema, so that only one of each is bound. */
static bool find_twins(struct db_call call, source_files files, struct map *layouts) {
    grid found;
    if (!db_query(call,
                  arena_printf(call.arena,
                               "SELECT file_name, md5(list(row(name, type, repetition_type = 'REPEATED', num_children,"
                               " converted_type, scale, precision, logical_type))::VARCHAR)"
                               " FROM parquet_schema(%s) GROUP BY file_name",
                               files_path_list(call.arena, files)),
                  &found))
        return false;
    EACH (row, found)
        map_put(layouts, (*row)[0], (*row)[1]);
    return true;
}

static bool probe_file(struct probe *probe) {
    struct arena *arena = probe->call.arena;
    return db_describe(
        probe->call,
        arena_printf(arena, "FROM read_parquet(%s, hive_partitioning = false)", path_list_of(arena, probe->file->path)),
        &probe->format->columns);
}

static const char *open_call(struct arena *arena, const struct table *table, const struct file_format *format,
                             const char *path_list) {
    return arena_printf(arena, "read_parquet(%s", path_list);
}

const struct reader parquet_reader = {"parquet", find_twins, probe_file, open_call};
