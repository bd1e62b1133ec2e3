#include "engine/source/reader.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/source/file_names.h"
#include "engine/sql/types.h"

#include <string.h>
#include <unistd.h>

static const struct reader *const readers[] = {&parquet_reader, &csv_reader,  &json_reader,
                                               &sqlite_reader,  &xlsx_reader, &lake_file_reader};

const struct reader *reader_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (text_equal(readers[i]->name, name))
            return readers[i];
    return NULL;
}

const struct reader *reader_for_file(const char *name, const char *format, struct error *err) {
    const struct reader *reader = reader_named(format ? format : name_format(name));
    const char *compression = name_compression(name);
    struct arena *arena = arena_new();
    if (name_is_workbook(name) && reader != &xlsx_reader) {
        error_set(err, EINVAL, "%s is a workbook of a kind that cannot be read", name);
        error_hint(err, "save it as .xlsx, or save each sheet as CSV");
        reader = NULL;
    } else if (!reader) {
        error_set(err, EINVAL, "cannot tell from its name what kind of file %s is", name);
        error_hint(err, "give the table a \"format\", or the file one of these suffixes: %s", format_suffixes(arena));
    } else if (compression && reader != &parquet_reader && /* there, the suffix names the codec inside */
               (reader == &sqlite_reader || reader == &xlsx_reader ||
                !name_listed(compression, ".gz .gzip .zst .zstd"))) {
        error_set(err, EINVAL, "%s is compressed in a way that cannot be read", name);
        error_hint(err, "unpack it; only CSV and JSON files may be compressed, and only with gzip or zstd");
        reader = NULL;
    }
    arena_free(arena);
    return reader;
}

const char *files_path_list(struct arena *arena, source_files files) {
    strings paths = {0};
    EACH (file, files)
        PUSH(arena, paths, (*file)->path);
    return sql_path_list(arena, paths);
}

const char *path_list_of(struct arena *arena, const char *path) {
    return sql_path_list(arena, (strings){.at = &path, .len = 1, .cap = 1});
}

const char *columns_as_argument(struct arena *arena, columns typed) {
    struct buf types = {.arena = arena};
    EACH (column, typed) {
        buf_separate(&types, ", ");
        buf_printf(&types, "%s: %s", sql_text(arena, column->name), sql_text(arena, column->type));
    }
    return arena_printf(arena, "{%s}", buf_text(&types));
}

const struct column_reading *format_reading(const struct file_format *format, const char *column) {
    EACH (reading, format->readings)
        if (name_equal(reading->name, column))
            return reading;
    return NULL;
}

bool scan_respells(const struct file_format *format, const struct column *column) {
    const struct column_reading *reading = format_reading(format, column->name);
    return reading && reading->spelling && (type_is_number(column->type) || type_is_time_point(column->type));
}

const char *typed_columns(struct arena *arena, const struct table *table, const struct file_format *format) {
    columns typed = {0};
    EACH (column, format->columns) {
        const struct column *united = columns_find(table->columns, column->name);
        /* DuckDB's JSON reader knows no zone but UTC; the scan's cast does. */
        bool as_text = united && (scan_respells(format, united) ||
                                  (format->reader == &json_reader && type_is(united->type, KIND_TIMESTAMPTZ)));
        const char *type = united ? united->type : column->type;
        if (as_text)
            type = "VARCHAR";
        PUSH(arena, typed, (struct column){column->name, type});
    }
    return columns_as_argument(arena, typed);
}

void probe_note(struct probe *probe, const char *format, ...) {
    va_list args;
    va_start(args, format);
    PUSH(probe->call.arena, probe->format->notes, arena_vprintf(probe->call.arena, format, args));
    va_end(args);
}

const char *probe_draft_path(const struct probe *probe) {
    struct arena *arena = probe->call.arena;
    return folder_make(path_folder(arena, probe->copy_path), 0700, probe->call.err)
               ? arena_printf(arena, "%s.%d", probe->copy_path, gettid())
               : NULL;
}

const char *probe_compression(const struct probe *probe, gzFile text) {
    if (probe->format->copied)
        return "uncompressed";
    if (probe->text != probe->file->part)
        return "zstd";
    return gzdirect(text) ? "uncompressed" : "gzip";
}
