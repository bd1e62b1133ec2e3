/* CSV and TSV. DuckDB reads the file itself if it is plain, and otherwise a tidied copy. */
#include "engine/source/reader.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/source/csv_layout.h"
#include "engine/source/text_columns.h"
#include "engine/source/transcode.h"
#include "engine/sql/types.h"

#include <stdio.h>
#include <unistd.h>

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

static void add_cell(struct buf *line, const struct sniffed_column *column, char *cell) {
    bool respells = sniffed_is_respelled(column);
    cell = respells ? trim_spaces(cell) : cell;
    if (*cell && column->values && !(respells && respell((enum spelling)column->spellings, cell, &column->rules, line)))
        buf_quoted(line, '"', cell);
}

static bool write_copy(struct csv_records *records, struct csv_layout *layout, const char *path) {
    FILE *copy = fopen(path, "we");
    struct buf line = {.arena = records->arena};
    bool ok = copy != NULL;
    csv_rewind_to_rows(records, layout);
    while (ok && csv_next_row(records, layout)) {
        buf_truncate(&line, 0);
        for (size_t i = 0; i < layout->sniffer.columns.len; i++) {
            if (!csv_column_is_kept(&layout->sniffer.columns.at[i]))
                continue;
            if (sniffed_is_respelled(&layout->sniffer.columns.at[i]))
                add_as_written(&line, records->cells.at[i]);
            add_cell(&line, &layout->sniffer.columns.at[i], records->cells.at[i]);
            buf_byte(&line, ',');
        }
        line.bytes[line.len - 1] = '\n';
        ok = fwrite(line.bytes, 1, line.len, copy) == line.len;
    }
    if (copy && fclose(copy) != 0)
        ok = false;
    return (ok || fail_errno(records->err, "cannot write %s", path)) && !records->failed;
}

/* DuckDB may not round long integers or guess at dates. It also takes only one form of date from a file, and leaves the
 * other columns text; format 1 keeps to that. */
static const char *choose_type(struct probe *probe, struct sniffed_column *column, const char *found) {
    const char *own = sniffed_type(probe->call.arena, column);
    const struct number_range *range = &column->ranges[column->spellings == DECIMAL_COMMA];
    if (column->spellings & NUMBERS)
        return type_is(found, KIND_DOUBLE) && (range->past_bigint || range->past_double) ? own : found;
    if (own && probe->def->project_format > 1)
        return own;
    if (!own && (type_is(found, KIND_DATE) || type_is(found, KIND_TIMESTAMP)))
        found = "VARCHAR";
    if (own && (column->traits & (HAS_ZONE | HAS_FORMATS_ZONE)) == HAS_FORMATS_ZONE && type_is_timestamp(found))
        found = "TIMESTAMP";
    column->gain = own ? own : column->gain;
    column->gain = text_equal(column->gain, found) ? NULL : column->gain;
    return found;
}

static bool find_types(struct probe *probe, struct csv_layout *layout, const char *path) {
    struct db_call call = probe->call;
    struct file_format *format = probe->format;
    columns found = {0};
    bool any_values = false;
    EACH (column, layout->sniffer.columns)
        any_values |= column->values > 0;
    if (any_values &&
        !db_describe(call,
                     arena_printf(call.arena, "FROM read_csv(%s, sample_size = -1, hive_partitioning = false%s)",
                                  path_list_of(call.arena, path), format->options),
                     &found))
        return false;
    EACH (column, layout->sniffer.columns) {
        if (!csv_column_is_kept(column))
            continue;
        if (sniffed_is_respelled(column))
            PUSH(call.arena, format->columns,
                 (struct column){arena_printf(call.arena, AS_WRITTEN "%s", column->name), "VARCHAR"});
        const char *type = column->values && format->columns.len < found.len
                               ? choose_type(probe, column, found.at[format->columns.len].type)
                               : TYPE_UNSEEN;
        PUSH(call.arena, format->columns, (struct column){column->name, type});
        sniffed_record(probe, column, probe->respells_in_scan);
    }
    return !any_values || found.len == format->columns.len ||
           fail(call.err, EINVAL, "DuckDB finds %zu columns in %s, not %zu", found.len, path, format->columns.len);
}

static bool check_requested(struct probe *probe, const char *path) {
    struct arena *arena = probe->call.arena;
    columns texts = {0};
    EACH (column, probe->format->columns)
        PUSH(arena, texts, (struct column){column->name, "VARCHAR"});
    const char *from =
        arena_printf(arena, "read_csv(%s, auto_detect = false, hive_partitioning = false, columns = %s%s)",
                     path_list_of(arena, path), columns_as_argument(arena, texts), probe->format->options);
    return text_columns_check_requested(probe, from, column_names(arena, texts));
}

const char *csv_read_options(struct arena *arena, char delimiter, bool has_header, const char *compression) {
    return arena_printf(
        arena, ", delim = %s, quote = '\"', escape = '\"', comment = '', skip = 0, header = %s, compression = '%s'",
        sql_text(arena, (char[]){delimiter, '\0'}), has_header ? "true" : "false", compression);
}

static bool examine(struct probe *probe, struct csv_records *records, bool transcoded) {
    struct arena *arena = probe->call.arena;
    struct file_format *format = probe->format;
    struct csv_layout layout = {.options = &probe->def->csv, .sniffer = sniffer_new(probe), .needs_copy = transcoded};
    if (!csv_find_layout(records, &layout) || (layout.sniffer.columns.len && !csv_learn_values(records, &layout)))
        return false;
    format->copied = layout.needs_copy && layout.sniffer.columns.len;
    format->options = csv_read_options(arena, (char)(format->copied ? ',' : records->delimiter),
                                       !format->copied && layout.header_line, probe_compression(probe, records->file));
    const char *path = format->copied ? probe_draft_path(probe) : probe->file->part->path;
    return path && (!format->copied || write_copy(records, &layout, path)) && find_types(probe, &layout, path) &&
           check_requested(probe, path);
}

static bool probe_text(struct probe *probe, const char *path, bool is_converted) {
    const char *name = probe->file->part->name, *escape = probe->def->csv.escape;
    struct db_call call = probe->call;
    struct csv_records records = {.file = gzopen(path, "rbe"),
                                  .name = name,
                                  .escape = (char)(escape ? escape[0] : '\0'),
                                  .cancel = call.cancel,
                                  .err = call.err,
                                  .arena = call.arena,
                                  .text.arena = call.arena};
    if (!records.file)
        return fail_errno(call.err, "cannot read %s", name);
    bool ok = examine(probe, &records, is_converted);
    gzclose(records.file);
    return ok;
}

bool csv_probe_converted(struct probe *probe, const char *path) {
    return probe_text(probe, path, true);
}

static bool probe_file(struct probe *probe) {
    const char *encoding = probe->def->csv.encoding, *draft = encoding ? probe_draft_path(probe) : NULL;
    if (!draft)
        return !encoding && probe_text(probe, probe->text->path, false);
    const char *path = arena_printf(probe->call.arena, "%s.utf8", draft);
    bool ok = transcode(probe->call, probe->text, encoding, path) && csv_probe_converted(probe, path);
    unlink(path);
    return ok;
}

const char *csv_open_call(struct arena *arena, const struct table *table, const struct file_format *format,
                          const char *path_list) {
    return arena_printf(arena, "read_csv(%s, auto_detect = false, columns = %s%s", path_list,
                        typed_columns(arena, table, format), format->options);
}

const struct reader csv_reader = {.name = "csv", .probe = probe_file, .open_call = csv_open_call};
