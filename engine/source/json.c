/* JSON and JSON Lines. */
#include "engine/source/reader.h"

#include "base/text.h"
#include "engine/source/transcode.h"

#include <zlib.h>

/* DuckDB would otherwise guess at the order of day and month. */
#define ISO_TIMES ", dateformat = 'iso', timestampformat = 'iso'"

static bool has_byte_order_mark(const char *path) {
    char start[3];
    gzFile file = gzopen(path, "rbe");
    bool marked = file && gzread(file, start, sizeof start) == sizeof start && utf8_bom_length(start, sizeof start);
    if (file)
        gzclose(file);
    return marked;
}

static bool probe_file(struct probe *probe) {
    struct db_call call = probe->call;
    struct file_format *format = probe->format;
    format->copied = has_byte_order_mark(probe->file->listed->path);
    format->options = format->copied ? ISO_TIMES ", compression = 'uncompressed'" : ISO_TIMES;
    const char *path = format->copied ? probe_draft_path(probe) : probe->file->listed->path;
    if (!probe->file->listed->size)
        return true;
    return path && (!format->copied || transcode(probe->file->listed, "UTF-8", path, call.err)) &&
           db_describe(call,
                       arena_printf(call.arena,
                                    "FROM read_json(%s, records = true, sample_size = -1, hive_partitioning = false%s)",
                                    path_list_of(call.arena, path), format->options),
                       &format->columns);
}

static const char *open_call(struct arena *arena, const struct table *table, const struct file_format *format,
                             const char *path_list) {
    return arena_printf(arena, "read_json(%s, format = 'auto', records = true, columns = %s%s", path_list,
                        typed_columns(arena, table, format), format->options);
}

const struct reader json_reader = {"json", ".json .jsonl .ndjson .json.gz .jsonl.gz .ndjson.gz", .probe = probe_file,
                                   .open_call = open_call};
