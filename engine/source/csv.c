#include "engine/source/reader.h"

#include "base/text.h"
#include "engine/sql/quote.h"

static void add_option(struct buf *options, const char *name, const char *value) {
    if (value)
        buf_printf(options, ", %s = %s", name, sql_text(options->arena, text_equal(value, "(empty)") ? "" : value));
}

static const char *given_options(struct arena *arena, const struct csv_options *csv) {
    struct buf options = {.arena = arena};
    add_option(&options, "delim", csv->delimiter);
    add_option(&options, "dateformat", csv->date_format);
    add_option(&options, "timestampformat", csv->timestamp_format);
    if (csv->skip >= 0)
        buf_printf(&options, ", skip = %lld", (long long)csv->skip);
    if (csv->header >= 0)
        buf_printf(&options, ", header = %d", csv->header);
    return buf_text(&options);
}

static bool probe_file(struct db_call call, const struct table_def *def, const struct source_file *file,
                       struct file_format *format) {
    enum { DELIMITER, QUOTE, ESCAPE, SKIP, HEADER, DATE_FORMAT, TIMESTAMP_FORMAT, NAME, TYPE };
    struct buf options = {.arena = call.arena};
    add_option(&options, "decimal_separator", def->csv.decimal_separator);
    add_option(&options, "encoding", def->csv.encoding);
    grid found;
    if (!db_query(call,
                  arena_printf(call.arena,
                               "SELECT Delimiter, Quote, Escape, SkipRows, HasHeader, DateFormat, TimestampFormat,"
                               " unnest(Columns, recursive := true) FROM sniff_csv(%s, sample_size = -1%s%s)",
                               sql_text(call.arena, file->listed->path), buf_text(&options), given_options(call.arena, &def->csv)),
                  &found))
        return false;
    if (!found.len)
        return fail(call.err, EINVAL, "%s has no columns", file->listed->name);
    const char **dialect = found.at[0];
    add_option(&options, "delim", dialect[DELIMITER]);
    add_option(&options, "quote", dialect[QUOTE]);
    add_option(&options, "escape", dialect[ESCAPE]);
    add_option(&options, "dateformat", dialect[DATE_FORMAT]);
    add_option(&options, "timestampformat", dialect[TIMESTAMP_FORMAT]);
    buf_printf(&options, ", skip = %s, header = %s", dialect[SKIP], dialect[HEADER]);
    *format = (struct file_format){.options = options.bytes};
    EACH (row, found)
        PUSH(call.arena, format->columns, (struct column){(*row)[NAME], (*row)[TYPE]});
    return true;
}

static bool probe(struct db_call call, const struct table_def *def, source_files files, struct file_format *formats) {
    for (size_t i = 0; i < files.len; i++)
        if (!probe_file(call, def, files.at[i], &formats[i]))
            return false;
    return true;
}

static const char *open_call(struct arena *arena, const struct table *table, const struct file_format *format,
                             const char *path_list) {
    struct buf types = {.arena = arena};
    EACH (column, format->columns) {
        buf_separate(&types, ", ");
        buf_printf(&types, "%s: %s", sql_text(arena, column->name),
                   sql_text(arena, columns_find(table->columns, column->name)->type));
    }
    return arena_printf(arena, "read_csv(%s, auto_detect = false, columns = {%s}%s", path_list, types.bytes, format->options);
}

const struct reader csv_reader = {"csv", ".csv .tsv .txt .csv.gz .tsv.gz .txt.gz", probe, open_call};
