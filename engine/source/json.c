/* JSON and JSON Lines. */
#include "engine/source/reader.h"

#include "base/text.h"
#include "engine/source/transcode.h"
#include "engine/sql/quote.h"
#include "engine/sql/types.h"

#include <string.h>
#include <zlib.h>

static bool look_at_start(struct probe *probe) {
    char start[3];
    gzFile file = gzopen(probe->file->listed->path, "rbe");
    if (!file)
        return fail_errno(probe->call.err, "cannot read %s", probe->file->listed->name);
    bool copied = probe->format->copied =
        gzread(file, start, sizeof start) == sizeof start && utf8_bom_length(start, sizeof start);
    probe->format->options = copied || gzdirect(file) ? ", compression = 'uncompressed'" : ", compression = 'gzip'";
    gzclose(file);
    return true;
}

static bool describe(const struct probe *probe, const char *path, const char *options, columns *found) {
    struct arena *arena = probe->call.arena;
    return db_describe(
        probe->call,
        arena_printf(arena, "FROM read_json(%s, records = true, sample_size = -1, hive_partitioning = false%s%s)",
                     path_list_of(arena, path), probe->format->options, options),
        found);
}

static bool starts_with_years(const struct probe *probe, const char *path, const char *name, bool *always) {
    struct arena *arena = probe->call.arena;
    grid others;
    if (!db_query(probe->call,
                  arena_printf(arena,
                               "SELECT 1 FROM read_json(%s, format = 'auto', records = true, hive_partitioning = "
                               "false, columns = {%s: 'VARCHAR'}%s)"
                               " WHERE NOT regexp_matches(%s, '^[0-9]{4}-') LIMIT 1",
                               path_list_of(arena, path), sql_text(arena, name), probe->format->options,
                               sql_name(arena, name)),
                  &others))
        return false;
    *always = !others.len;
    return true;
}

/* The types are DuckDB's, but that it may not guess at the order of day and month. */
static bool find_types(const struct probe *probe, const char *path) {
    columns *found = &probe->format->columns, strict = {0};
    if (!describe(probe, path, "", found))
        return false;
    EACH (column, *found) {
        bool plain = true;
        if (type_is_time_point(column->type) && !starts_with_years(probe, path, column->name, &plain))
            return false;
        column->type = plain ? column->type : "VARCHAR";
        if (!type_is_nested(column->type) || (!strstr(column->type, "DATE") && !strstr(column->type, "TIMESTAMP")))
            continue;
        if (!strict.len && !describe(probe, path, ", dateformat = 'iso', timestampformat = 'iso'", &strict))
            return false;
        column->type = strict.at[column - found->at].type;
    }
    return true;
}

static bool probe_file(struct probe *probe) {
    struct file_format *format = probe->format;
    if (!look_at_start(probe))
        return false;
    const char *path = format->copied ? probe_draft_path(probe) : probe->file->listed->path;
    if (!probe->file->listed->size)
        return true;
    return path && (!format->copied || transcode(probe->file->listed, "UTF-8", path, probe->call.err)) &&
           find_types(probe, path);
}

static const char *open_call(struct arena *arena, const struct table *table, const struct file_format *format,
                             const char *path_list) {
    return arena_printf(arena, "read_json(%s, format = 'auto', records = true, columns = %s%s", path_list,
                        typed_columns(arena, table, format), format->options);
}

const struct reader json_reader = {"json", .probe = probe_file, .open_call = open_call};
