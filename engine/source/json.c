/* JSON and JSON Lines. */
#include "engine/source/reader.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/source/json_numbers.h"
#include "engine/source/text_columns.h"
#include "engine/source/transcode.h"
#include "engine/sql/types.h"

#include <string.h>
#include <zlib.h>

enum { CHUNK = 1 << 16, DOUBLE_DIGITS = 15 };

/* DuckDB takes a gzip file that is cut off for a shorter one. */
static bool read_through(struct probe *probe, gzFile file, bool *has_long_digits) {
    char *bytes = arena_alloc(probe->call.arena, CHUNK);
    int got, digits = 0;
    for (bool first = true; cancel_allows(probe->call.cancel, probe->call.err); first = false) {
        if ((got = gzread(file, bytes, CHUNK)) <= 0)
            return gzip_ended_well(file, probe->file->part->name, probe->call.err);
        probe->format->copied |= first && utf8_bom_length(bytes, (size_t)got);
        for (int i = 0; i < got && !*has_long_digits; i++) {
            if (bytes[i] == '.') /* a fraction's digits do not count */
                digits = -1;
            else if (bytes[i] < '0' || bytes[i] > '9')
                digits = 0;
            else
                digits += digits >= 0;
            *has_long_digits = digits > DOUBLE_DIGITS;
        }
    }
    return false;
}

static bool look_at_bytes(struct probe *probe, bool *has_long_digits) {
    gzFile file = gzopen(probe->text->path, "rbe");
    if (!file)
        return fail_errno(probe->call.err, "cannot read %s", probe->file->part->name);
    bool ok = read_through(probe, file, has_long_digits);
    probe->format->options = arena_printf(probe->call.arena, ", compression = '%s'", probe_compression(probe, file));
    gzclose(file);
    return ok;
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
    columns as_text = {&(struct column){name, "VARCHAR"}, 1, 1};
    if (!db_query(probe->call,
                  arena_printf(arena, "SELECT 1 FROM %s WHERE NOT regexp_matches(%s, '^[0-9]{4}-') LIMIT 1",
                               json_read_as(probe, path, as_text), sql_name(arena, name)),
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

static bool sniff_texts(struct probe *probe, const char *path) {
    struct arena *arena = probe->call.arena;
    columns texts = {0};
    EACH (column, probe->format->columns)
        if (((type_is(column->type, KIND_VARCHAR) || type_is(column->type, KIND_JSON)) ||
             type_is_time_point(column->type)) &&
            !format_reading(probe->format, column->name))
            PUSH(arena, texts, (struct column){column->name, "VARCHAR"});
    grid count;
    probe->rows = -1;
    if (!text_columns_sniff(probe, json_read_as(probe, path, texts), column_names(arena, texts)))
        return false;
    if (probe->rows >= 0)
        return true;
    if (!db_query(probe->call,
                  arena_printf(arena, "SELECT count(*) FROM %s", json_read_as(probe, path, probe->format->columns)),
                  &count))
        return false;
    probe->rows = cell_integer(count.at[0][0]);
    return true;
}

static bool probe_file(struct probe *probe) {
    const struct part *file = probe->file->part;
    bool has_long_digits = false;
    if (!file->size)
        return true;
    if (!look_at_bytes(probe, &has_long_digits))
        return false;
    const char *path = probe->format->copied ? probe_draft_path(probe) : file->path;
    return path && (!probe->format->copied || transcode(probe->call, probe->text, "UTF-8", path)) &&
           find_types(probe, path) && (!has_long_digits || json_widen_integers(probe, path)) &&
           sniff_texts(probe, path);
}

static const char *open_call(struct arena *arena, const struct table *table, const struct file_format *format,
                             const char *path_list) {
    return arena_printf(arena, "read_json(%s, format = 'auto', records = true, columns = %s%s", path_list,
                        typed_columns(arena, table, format), format->options);
}

const struct reader json_reader = {.name = "json", .probe = probe_file, .open_call = open_call};
