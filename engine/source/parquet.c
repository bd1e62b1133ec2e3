#include "engine/source/reader.h"

#include "base/map.h"

static bool describe_file(struct db_call call, const struct source_file *file, columns *result) {
    const char *path = files_path_list(call.arena, (source_files){.at = &file, .len = 1});
    return db_describe(call, arena_printf(call.arena, "FROM read_parquet(%s, hive_partitioning = false)", path), result);
}

/* One pass over all the footers finds the files that share a schema, so that only one of each is bound. */
static bool probe(struct db_call call, const struct table_def *def, source_files files, struct file_format *formats) {
    struct map layout_of = {.arena = call.arena}, first_with = {.arena = call.arena};
    grid layouts = {0};
    if (files.len > 1 &&
        !db_query(call,
                  arena_printf(call.arena,
                               "SELECT file_name, md5(list(row(name, type, repetition_type = 'REPEATED', num_children,"
                               " converted_type, scale, precision, logical_type))::VARCHAR)"
                               " FROM parquet_schema(%s) GROUP BY file_name",
                               files_path_list(call.arena, files)),
                  &layouts))
        return false;
    EACH (row, layouts)
        map_put(&layout_of, (*row)[0], (*row)[1]);
    for (size_t i = 0; i < files.len; i++) {
        const char *layout = map_get(&layout_of, files.at[i]->listed->path);
        const struct file_format *twin = layout ? map_get(&first_with, layout) : NULL;
        formats[i] = twin ? *twin : (struct file_format){.options = ""};
        if (!twin && !describe_file(call, files.at[i], &formats[i].columns))
            return false;
        if (layout && !twin)
            map_put(&first_with, layout, &formats[i]);
    }
    return true;
}

static const char *open_call(struct arena *arena, const struct table *table, const struct file_format *format,
                             const char *path_list) {
    return arena_printf(arena, "read_parquet(%s", path_list);
}

const struct reader parquet_reader = {"parquet", ".parquet .parq .pq", probe, open_call};
