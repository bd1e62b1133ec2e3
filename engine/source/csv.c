/* CSV and TSV. DuckDB reads the file itself if it is plain, and otherwise a tidied copy. */
#include "engine/source/reader.h"

#include "base/text.h"
#include "engine/source/csv_shape.h"
#include "engine/source/transcode.h"
#include "engine/sql/quote.h"

#include <stdio.h>
#include <unistd.h>

static bool is_respelled(const struct csv_column *column) {
    return column->spellings & column->respelled;
}

/* The mark keeps DuckDB from taking a date format from it. */
static void add_as_written(struct buf *line, const char *cell) {
    if (*cell) {
        size_t start = line->len;
        buf_byte(line, '"');
        buf_quoted(line, '"', cell);
        line->bytes[start + 1] = '#';
    }
    buf_byte(line, ',');
}

static void add_cell(struct buf *line, const struct csv_column *column, char *cell, const struct csv_options *options) {
    if (column->spellings)
        respell((enum spelling)column->spellings, trim_spaces(cell), options, line);
    else if (*cell && column->values)
        buf_quoted(line, '"', cell);
}

static bool write_copy(struct csv_records *records, struct csv_shape *shape, const char *path) {
    FILE *copy = fopen(path, "we");
    struct buf line = {.arena = records->arena};
    bool ok = copy != NULL;
    csv_rewind_to_rows(records, shape);
    while (ok && csv_next_row(records, shape)) {
        buf_truncate(&line, 0);
        for (size_t i = 0; i < shape->columns.len; i++) {
            if (!csv_column_is_kept(&shape->columns.at[i]))
                continue;
            if (is_respelled(&shape->columns.at[i]))
                add_as_written(&line, records->cells.at[i]);
            add_cell(&line, &shape->columns.at[i], records->cells.at[i], shape->options);
            buf_byte(&line, ',');
        }
        line.bytes[line.len - 1] = '\n';
        ok = fwrite(line.bytes, 1, line.len, copy) == line.len;
    }
    if (copy && fclose(copy) != 0)
        ok = false;
    return (ok || fail_errno(records->err, "cannot write %s", path)) && !records->failed;
}

/* The types are DuckDB's choice over all the rows, but that it may not round long integers or guess at dates. */
static bool find_types(struct db_call call, const struct csv_shape *shape, const char *path,
                       struct file_format *format) {
    columns found = {0};
    bool any_values = false;
    EACH (column, shape->columns)
        any_values |= column->values > 0;
    if (any_values &&
        !db_describe(call,
                     arena_printf(call.arena, "FROM read_csv(%s, sample_size = -1, hive_partitioning = false%s)",
                                  path_list_of(call.arena, path), format->options),
                     &found))
        return false;
    EACH (column, shape->columns) {
        if (!csv_column_is_kept(column))
            continue;
        if (is_respelled(column))
            PUSH(call.arena, format->columns,
                 (struct column){arena_printf(call.arena, AS_WRITTEN "%s", column->name), "VARCHAR"});
        const char *type =
            column->values && format->columns.len < found.len ? found.at[format->columns.len].type : TYPE_UNSEEN;
        if (text_equal(type, "DOUBLE") && column->has_long_integer && !column->has_fraction && column->spellings)
            type = "HUGEINT";
        if (!column->spellings && (text_equal(type, "DATE") || text_starts(type, "TIMESTAMP")) &&
            !text_starts(type, "TIMESTAMP WITH"))
            type = "VARCHAR";
        PUSH(call.arena, format->columns, (struct column){column->name, type});
    }
    return !any_values || found.len == format->columns.len ||
           fail(call.err, EINVAL, "DuckDB finds %zu columns in %s, not %zu", found.len, path, format->columns.len);
}

/* So that a value which does not fit the type in "columns" is named now, and not by some later query. */
static bool check_given_types(const struct probe *probe, const char *path) {
    struct db_call call = probe->call;
    struct arena *arena = call.arena;
    struct buf names = {.arena = arena};
    EACH (column, probe->format->columns) {
        buf_separate(&names, ", ");
        buf_printf(&names, "%s: 'VARCHAR'", sql_text(arena, column->name));
    }
    EACH (given, probe->def->column_types) {
        const char *name = sql_name(arena, given->name);
        grid misfits = {0};
        if (columns_find(probe->format->columns, given->name) && !name_equal(given->text, "VARCHAR") &&
            !db_query(
                call,
                arena_printf(arena,
                             "SELECT left(%s, 40) FROM read_csv(%s, auto_detect = false, hive_partitioning = false, "
                             "columns = {%s}%s) WHERE %s IS NOT NULL AND TRY_CAST(%s AS %s) IS NULL LIMIT 1",
                             name, path_list_of(arena, path), names.bytes, probe->format->options, name, name,
                             given->text),
                &misfits))
            return false;
        if (misfits.len)
            return fail(call.err, EINVAL, "%s: \"%s\" in the column %s is no %s, which \"columns\" asks for",
                        probe->file->listed->name, misfits.at[0][0], given->name, given->text);
    }
    return true;
}

static bool examine(struct probe *probe, struct csv_records *records, bool transcoded) {
    struct arena *arena = probe->call.arena;
    struct file_format *format = probe->format;
    struct csv_shape shape = {&probe->def->csv, .needs_copy = transcoded};
    if (!csv_find_layout(records, &shape) || (shape.columns.len && !csv_learn_spellings(records, &shape, probe->def)))
        return false;
    format->notes = shape.notes;
    format->copied = shape.needs_copy && shape.columns.len;
    format->options = arena_printf(
        arena, ", delim = %s, quote = '\"', escape = '\"', comment = '', skip = 0, header = %s, compression = '%s'",
        sql_text(arena, format->copied ? "," : (char[]){records->delimiter, '\0'}),
        !format->copied && shape.header_line ? "true" : "false",
        format->copied || gzdirect(records->file) ? "none" : "gzip");
    const char *path = format->copied ? probe_draft_path(probe) : probe->file->listed->path;
    return path && (!format->copied || write_copy(records, &shape, path)) &&
           find_types(probe->call, &shape, path, format) && check_given_types(probe, path);
}

static bool probe_file(struct probe *probe) {
    const struct listed_file *file = probe->file->listed;
    const struct csv_options *options = &probe->def->csv;
    struct db_call call = probe->call;
    const char *draft = options->encoding ? probe_draft_path(probe) : NULL,
               *path = draft ? arena_printf(call.arena, "%s.utf8", draft) : file->path;
    struct csv_records records = {.name = file->name,
                                  .escape = (char)(options->escape ? options->escape[0] : '\0'),
                                  .err = call.err,
                                  .arena = call.arena,
                                  .text = {.arena = call.arena}};
    bool ok = (!options->encoding || (draft && transcode(file, options->encoding, path, call.err))) &&
              ((records.file = gzopen(path, "rbe")) || fail_errno(call.err, "cannot read %s", file->name)) &&
              examine(probe, &records, draft);
    if (records.file)
        gzclose(records.file);
    if (draft)
        unlink(path);
    return ok;
}

static const char *open_call(struct arena *arena, const struct table *table, const struct file_format *format,
                             const char *path_list) {
    return arena_printf(arena, "read_csv(%s, auto_detect = false, columns = %s%s", path_list,
                        typed_columns(arena, table, format), format->options);
}

const struct reader csv_reader = {"csv", .probe = probe_file, .open_call = open_call};
