/* A table or view of an SQLite database, read through a Parquet copy. SQLite types each value by itself, so a column
 * takes the type that holds all its values. */
#include "engine/source/reader.h"

#include "base/number.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/source/number_range.h"
#include "engine/source/text_columns.h"
#include "engine/sql/types.h"
#include "meta/sqlite_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { ATTEMPTS = 3, STEPS_BETWEEN_CHECKS = 10000, NUMBER_SIZE = 64 };

enum staging { AS_TEXT, AS_BLOB, AS_DOUBLE, AS_BIGINT, AS_DIGITS /* numbers as text, where a DOUBLE would round */ };
static const char *const staged_types[] = {"VARCHAR", "BLOB", "DOUBLE", "BIGINT", "VARCHAR"};

struct imported {
    unsigned classes; /* a bit for each storage class that it has */
    bool has_long_integers;
    bool has_long_fractions; /* among its text, which SQLite's 15 digits would round */
    enum staging staging;
    struct number_range range; /* of AS_DIGITS */
    const char *copied_type;
};

struct import {
    struct probe *probe;
    struct sqlite_file file;
    sqlite3_stmt *rows;
    struct imported *columns;
    const char *staged; /* the table for its rows: other threads may be staging too */
};

static bool fail_sqlite(struct import *import) {
    struct db_call call = import->probe->call;
    return cancel_allows(call.cancel, call.err) &&
           fail(call.err, EINVAL, "%s: %s", import->probe->file->part->name, sqlite3_errmsg(import->file.db));
}

strings sqlite_table_names(struct arena *arena, const char *path) {
    strings names = {0};
    struct sqlite_file file;
    sqlite3_stmt *listing = NULL;
    if (sqlite_file_open(arena, path, &file))
        sqlite3_prepare_v2(file.db,
                           "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE "
                           "'sqlite\\_%' ESCAPE '\\' ORDER BY 1",
                           -1, &listing, NULL);
    while (listing && sqlite3_step(listing) == SQLITE_ROW)
        PUSH(arena, names, arena_text(arena, (const char *)sqlite3_column_text(listing, 0)));
    sqlite3_finalize(listing);
    sqlite3_close(file.db);
    return names;
}

static int is_cancelled(void *cancel) {
    return cancel_fired(cancel);
}

static bool open_rows(struct import *import) {
    struct db_call call = import->probe->call;
    const struct table_def *def = import->probe->def;
    const char *path = import->probe->file->part->path, *name = def->inner_table ? def->inner_table : def->name;
    if (sqlite_file_open(call.arena, path, &import->file) &&
        sqlite3_prepare_v2(import->file.db, arena_printf(call.arena, "SELECT * FROM %s", sql_name(call.arena, name)),
                           -1, &import->rows, NULL) == SQLITE_OK) {
        sqlite3_progress_handler(import->file.db, STEPS_BETWEEN_CHECKS, is_cancelled, (void *)call.cancel);
        return true;
    }
    fail_sqlite(import);
    strings known = sqlite_table_names(call.arena, path);
    if (known.len)
        error_hint(call.err, "set \"table\" to one of: %s", text_join(call.arena, known, ", "));
    return false;
}

static bool has_class(const struct imported *column, int class) {
    return column->classes & 1U << class;
}

static bool find_classes(struct import *import) {
    struct probe *probe = import->probe;
    int width = sqlite3_column_count(import->rows);
    import->columns = NEW_ARRAY(probe->call.arena, struct imported, (size_t)width);
    for (probe->rows = 0; sqlite3_step(import->rows) == SQLITE_ROW; probe->rows++) {
        for (int i = 0; i < width; i++) {
            int class = sqlite3_column_type(import->rows, i);
            int64_t integer = class == SQLITE_INTEGER ? sqlite3_column_int64(import->rows, i) : 0;
            import->columns[i].classes |= 1U << class;
            import->columns[i].has_long_integers |= (int128)(double)integer != integer;
        }
    }
    for (int i = 0; i < width; i++) {
        struct imported *column = &import->columns[i];
        const char *name = arena_text(probe->call.arena, sqlite3_column_name(import->rows, i));
        bool has_numbers = has_class(column, SQLITE_INTEGER) || has_class(column, SQLITE_FLOAT);
        if (has_class(column, SQLITE_BLOB))
            column->staging = AS_BLOB;
        else if (has_class(column, SQLITE_TEXT) || !has_numbers)
            column->staging = AS_TEXT;
        else if (!has_class(column, SQLITE_FLOAT))
            column->staging = AS_BIGINT;
        else
            column->staging = column->has_long_integers ? AS_DIGITS : AS_DOUBLE;
        PUSH(probe->call.arena, probe->format->columns, (struct column){name, staged_types[column->staging]});
    }
    return sqlite3_reset(import->rows) == SQLITE_OK || fail_sqlite(import);
}

/* SQLite's own text of a REAL has only 15 digits. */
static size_t write_digits(char text[NUMBER_SIZE], double value) {
    int length = value == floor(value) && fabs(value) < 1e38 ? snprintf(text, NUMBER_SIZE, "%.0f", value) : 0;
    for (int digits = 15; digits <= 17 && (!length || strtod(text, NULL) != value); digits++)
        length = snprintf(text, NUMBER_SIZE, "%.*g", digits, value);
    return (size_t)length;
}

static bool append_value(duckdb_appender appender, sqlite3_stmt *rows, int i, struct imported *column) {
    int class = sqlite3_column_type(rows, i);
    if (class == SQLITE_NULL)
        return duckdb_append_null(appender) == DuckDBSuccess;
    if (column->staging == AS_DOUBLE)
        return duckdb_append_double(appender, sqlite3_column_double(rows, i)) == DuckDBSuccess;
    if (column->staging == AS_BIGINT)
        return duckdb_append_int64(appender, sqlite3_column_int64(rows, i)) == DuckDBSuccess;
    if (column->staging == AS_DIGITS) {
        char digits[NUMBER_SIZE];
        size_t length = class == SQLITE_INTEGER ? (size_t)snprintf(digits, sizeof digits, "%" PRId64,
                                                                   (int64_t)sqlite3_column_int64(rows, i))
                                                : write_digits(digits, sqlite3_column_double(rows, i));
        number_range_add(&column->range, digits, length);
        return duckdb_append_varchar_length(appender, digits, length) == DuckDBSuccess;
    }
    if (class == SQLITE_FLOAT && column->staging == AS_TEXT &&
        sqlite3_column_double(rows, i) != strtod((const char *)sqlite3_column_text(rows, i), NULL)) {
        char digits[NUMBER_SIZE];
        column->has_long_fractions = true;
        return duckdb_append_varchar_length(appender, digits, write_digits(digits, sqlite3_column_double(rows, i))) ==
               DuckDBSuccess;
    }
    /* As text, a blob in a UTF-16 database would be converted. */
    const char *bytes =
        class == SQLITE_BLOB ? sqlite3_column_blob(rows, i) : (const void *)sqlite3_column_text(rows, i);
    size_t size = (size_t)sqlite3_column_bytes(rows, i);
    return column->staging == AS_BLOB ? duckdb_append_blob(appender, size ? bytes : "", size) == DuckDBSuccess
                                      : utf8_valid_length(bytes, size) == size &&
                                            duckdb_append_varchar_length(appender, bytes, size) == DuckDBSuccess;
}

static bool append_rows(struct import *import, duckdb_appender appender) {
    columns staged = import->probe->format->columns;
    struct error *err = import->probe->call.err;
    const char *name = import->probe->file->part->name;
    for (size_t row = 1; sqlite3_step(import->rows) == SQLITE_ROW; row++) {
        for (size_t i = 0; i < staged.len; i++)
            if (!append_value(appender, import->rows, (int)i, &import->columns[i]))
                return fail(err, EINVAL, "%s, row %zu, column %s: %s", name, row, staged.at[i].name,
                            duckdb_appender_error(appender) ? duckdb_appender_error(appender)
                                                            : "this is not text in the database's encoding");
        if (duckdb_appender_end_row(appender) != DuckDBSuccess)
            return fail(err, EINVAL, "%s, row %zu: %s", name, row, duckdb_appender_error(appender));
    }
    return (sqlite3_reset(import->rows) == SQLITE_OK || fail_sqlite(import)) &&
           (duckdb_appender_close(appender) == DuckDBSuccess ||
            fail(err, EINVAL, "%s: %s", name, duckdb_appender_error(appender)));
}

static bool stage_rows(struct import *import) {
    struct db_call call = import->probe->call;
    strings declared = {0};
    EACH (column, import->probe->format->columns)
        PUSH(call.arena, declared, arena_printf(call.arena, "%s %s", sql_name(call.arena, column->name), column->type));
    duckdb_connection connection = db_run(call, arena_printf(call.arena, "CREATE OR REPLACE TABLE main.%s(%s)",
                                                             import->staged, text_join(call.arena, declared, ", ")))
                                       ? db_borrow(call.db, call.err)
                                       : NULL;
    if (!connection)
        return false;
    duckdb_appender appender;
    bool ok = (duckdb_appender_create(connection, "main", import->staged, &appender) == DuckDBSuccess ||
               fail(call.err, EIO, "%s", duckdb_appender_error(appender))) &&
              append_rows(import, appender);
    duckdb_appender_destroy(&appender);
    db_return(call.db, connection);
    return ok;
}

static const char *type_meant_by(const char *declared, const char *stored) {
    if (type_is(stored, KIND_VARCHAR) && name_equal(declared, "DATE"))
        return "DATE";
    if (type_is(stored, KIND_VARCHAR) && name_listed(declared, "DATETIME TIMESTAMP"))
        return "TIMESTAMP";
    return type_is_integer(stored) && name_listed(declared, "BOOLEAN BOOL") ? "BOOLEAN" : NULL;
}

/* A declared type counts if every value converts to it unchanged. */
static const char *declared_type(struct import *import, int i, const struct column *stored) {
    struct db_call call = import->probe->call;
    const char *declared = sqlite3_column_decltype(import->rows, i), *name = sql_name(call.arena, stored->name);
    bool is_text = type_is(stored->type, KIND_VARCHAR);
    const char *type = declared ? type_meant_by(declared, stored->type) : NULL;
    grid misfits;
    return type &&
                   db_query(call,
                            arena_printf(call.arena,
                                         "SELECT 1 FROM %s WHERE %s NOT NULL AND TRY_CAST(%s AS %s) IS DISTINCT FROM "
                                         "%s OR TRY_CAST(%s "
                                         "AS %s) IS NULL AND %s NOT NULL LIMIT 1",
                                         import->staged, name, name, type,
                                         is_text ? arena_printf(call.arena, "TRY_CAST(%s AS TIMESTAMP)", name) : name,
                                         name, type, name),
                            &misfits) &&
                   !misfits.len
               ? type
               : stored->type;
}

static bool is_in_utf16(struct import *import) {
    sqlite3_stmt *pragma = NULL;
    sqlite3_prepare_v2(import->file.db, "PRAGMA encoding", -1, &pragma, NULL);
    bool is = sqlite3_step(pragma) == SQLITE_ROW && !text_equal((const char *)sqlite3_column_text(pragma, 0), "UTF-8");
    sqlite3_finalize(pragma);
    return is;
}

static void mark_misread(struct probe *probe, const char *column) {
    struct column_reading *reading = (struct column_reading *)format_reading(probe->format, column);
    if (reading)
        reading->was_misread = true;
    else
        PUSH(probe->call.arena, probe->format->readings, (struct column_reading){.name = column, .was_misread = true});
}

static bool find_types(struct import *import) {
    struct probe *probe = import->probe;
    struct arena *arena = probe->call.arena;
    strings texts = {0};
    EACH (column, probe->format->columns) {
        int i = (int)(column - probe->format->columns.at);
        struct imported *imported = &import->columns[i];
        const struct column *requested = columns_find(probe->requested, column->name);
        bool has_digits = imported->staging == AS_DIGITS;
        column->type = has_digits ? number_range_type(arena, &imported->range) : declared_type(import, i, column);
        imported->copied_type = has_digits ? "VARCHAR" : column->type;
        bool as_written = type_is_timestamp(column->type) && requested && type_is(requested->type, KIND_VARCHAR);
        if (has_digits || as_written || (imported->staging == AS_BLOB && is_in_utf16(import)))
            PUSH(arena, probe->format->readings,
                 (struct column_reading){.name = column->name, .was_misread = true, .has_long_integers = has_digits});
        else if (imported->staging == AS_TEXT)
            PUSH(arena, texts, column->name);
        if (has_class(imported, SQLITE_FLOAT))
            PUSH(arena, probe->with_own_numbers, column->name);
    }
    if (!text_columns_sniff(probe, import->staged, texts))
        return false;
    EACH (column, probe->format->columns)
        if (import->columns[column - probe->format->columns.at].has_long_fractions)
            mark_misread(probe, column->name);
    return true;
}

/* A column that the scan has yet to convert stays as it was staged. */
static bool write_copy(struct import *import, const char *path) {
    struct probe *probe = import->probe;
    struct arena *arena = probe->call.arena;
    strings items = {0};
    EACH (column, probe->format->columns) {
        const struct imported *imported = &import->columns[column - probe->format->columns.at];
        const struct column_reading *reading = format_reading(probe->format, column->name);
        bool is_final = text_equal(column->type, imported->copied_type) &&
                        !(reading && (reading->spelling || reading->was_misread || reading->was_misread_if_zoned));
        const char *name = sql_name(arena, column->name);
        PUSH(arena, items, is_final ? arena_printf(arena, "CAST(%s AS %s) AS %s", name, column->type, name) : name);
        if (type_is(column->type, KIND_VARCHAR) && has_class(imported, SQLITE_TEXT) &&
            (has_class(imported, SQLITE_INTEGER) || has_class(imported, SQLITE_FLOAT)))
            probe_note(probe, "%s: the column %s holds numbers and text, so it is text", probe->file->part->name,
                       column->name);
    }
    return db_run(probe->call, arena_printf(arena, "COPY (SELECT %s FROM %s) TO %s (FORMAT parquet)",
                                            text_join(arena, items, ", "), import->staged, sql_text(arena, path)));
}

static bool import_once(struct probe *probe, const char *path, bool *disturbed) {
    struct import import = {.probe = probe, .staged = arena_printf(probe->call.arena, "staged_%d", gettid())};
    *probe->format = (struct file_format){.reader = &sqlite_reader, .options = "", .copied = true};
    bool ok = open_rows(&import) && find_classes(&import) && stage_rows(&import);
    *disturbed = sqlite_file_was_disturbed(&import.file);
    ok = ok && !*disturbed && find_types(&import) && write_copy(&import, path);
    sqlite3_finalize(import.rows);
    sqlite3_close(import.file.db);
    struct error ignored;
    db_run((struct db_call){.db = probe->call.db, .arena = probe->call.arena, .err = &ignored},
           arena_printf(probe->call.arena, "DROP TABLE IF EXISTS main.%s", import.staged));
    return ok;
}

static bool probe_file(struct probe *probe) {
    const char *path = probe_draft_path(probe);
    bool ok = false, disturbed = path;
    for (int attempt = 0; disturbed && attempt < ATTEMPTS; attempt++)
        ok = import_once(probe, path, &disturbed);
    probe->read_one_moment = ok;
    return disturbed ? fail(probe->call.err, ESTALE, "%s changed while it was being read", probe->file->part->name)
                     : ok;
}

static const char *open_call(struct arena *arena, const struct table *table, const struct file_format *format,
                             const char *path_list) {
    return parquet_reader.open_call(arena, table, format, path_list);
}

const struct reader sqlite_reader = {.name = "sqlite", .probe = probe_file, .open_call = open_call};
