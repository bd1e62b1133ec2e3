/* A table or view of an SQLite database, read through a Parquet copy. SQLite types each value by itself, so a column
 * takes the type that holds all its values. */
#include "engine/source/reader.h"

#include "base/text.h"
#include "engine/sql/quote.h"

#include <sqlite3.h>

#define STAGED "\"#sqlite\""
enum { BUSY_TIMEOUT_MS = 5000 };

struct import {
    struct probe *probe;
    sqlite3 *db;
    sqlite3_stmt *rows;
    unsigned *classes; /* for each column, a bit for each storage class that it has */
};

static bool fail_sqlite(struct import *import) {
    return fail(import->probe->call.err, EINVAL, "%s: %s", import->probe->file->listed->name,
                sqlite3_errmsg(import->db));
}

strings sqlite_table_names(struct arena *arena, const char *path) {
    strings names = {0};
    sqlite3 *db;
    sqlite3_stmt *listing = NULL;
    if (sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK)
        sqlite3_prepare_v2(db,
                           "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE "
                           "'sqlite\\_%' ESCAPE '\\' ORDER BY 1",
                           -1, &listing, NULL);
    while (listing && sqlite3_step(listing) == SQLITE_ROW)
        PUSH(arena, names, arena_text(arena, (const char *)sqlite3_column_text(listing, 0)));
    sqlite3_finalize(listing);
    sqlite3_close(db);
    return names;
}

static bool open_rows(struct import *import) {
    struct db_call call = import->probe->call;
    const struct table_def *def = import->probe->def;
    const char *path = import->probe->file->listed->path, *name = def->sqlite_table ? def->sqlite_table : def->name;
    if (sqlite3_open_v2(path, &import->db, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK &&
        sqlite3_busy_timeout(import->db, BUSY_TIMEOUT_MS) == SQLITE_OK &&
        sqlite3_exec(import->db, "BEGIN", NULL, NULL, NULL) == SQLITE_OK &&
        sqlite3_prepare_v2(import->db, arena_printf(call.arena, "SELECT * FROM %s", sql_name(call.arena, name)), -1,
                           &import->rows, NULL) == SQLITE_OK)
        return true;
    fail_sqlite(import);
    strings known = sqlite_table_names(call.arena, path);
    if (known.len)
        error_hint(call.err, "set \"table\" to one of: %s", text_join(call.arena, known, ", "));
    return false;
}

static const char *stored_type(unsigned classes) {
    classes &= ~(1U << SQLITE_NULL);
    return classes & 1U << SQLITE_BLOB               ? "BLOB"
           : !classes || classes & 1U << SQLITE_TEXT ? "VARCHAR"
           : classes & 1U << SQLITE_FLOAT            ? "DOUBLE"
                                                     : "BIGINT";
}

static bool append_value(duckdb_appender appender, sqlite3_stmt *rows, int i, const char *type) {
    if (sqlite3_column_type(rows, i) == SQLITE_NULL)
        return duckdb_append_null(appender) == DuckDBSuccess;
    if (type[0] == 'D' || type[1] == 'I')
        return (type[0] == 'D' ? duckdb_append_double(appender, sqlite3_column_double(rows, i))
                               : duckdb_append_int64(appender, sqlite3_column_int64(rows, i))) == DuckDBSuccess;
    const char *bytes = (const char *)sqlite3_column_text(rows, i);
    size_t size = (size_t)sqlite3_column_bytes(rows, i);
    return type[0] == 'B' ? duckdb_append_blob(appender, bytes, size) == DuckDBSuccess
                          : utf8_valid_length(bytes, size) == size &&
                                duckdb_append_varchar_length(appender, bytes, size) == DuckDBSuccess;
}

static bool stage_rows(struct import *import, columns stored) {
    struct db_call call = import->probe->call;
    duckdb_connection connection = db_borrow(call.db, call.err);
    if (!connection)
        return false;
    duckdb_appender appender;
    bool ok = duckdb_appender_create(connection, "main", "#sqlite", &appender) == DuckDBSuccess;
    size_t row = 0;
    sqlite3_reset(import->rows);
    for (; ok && sqlite3_step(import->rows) == SQLITE_ROW; row++) {
        for (size_t i = 0; ok && i < stored.len; i++)
            ok = append_value(appender, import->rows, (int)i, stored.at[i].type);
        ok = ok && duckdb_appender_end_row(appender) == DuckDBSuccess;
    }
    ok = (ok && duckdb_appender_close(appender) == DuckDBSuccess) ||
         fail(call.err, EINVAL, "%s, row %zu: %s", import->probe->file->listed->name, row,
              duckdb_appender_error(appender) ? duckdb_appender_error(appender) : "this is not UTF-8 text");
    duckdb_appender_destroy(&appender);
    db_return(call.db, connection);
    return ok && (sqlite3_reset(import->rows) == SQLITE_OK || fail_sqlite(import));
}

/* A declared type counts if every value converts to it unchanged. */
static const char *declared_type(struct import *import, int i, const struct column *stored) {
    struct db_call call = import->probe->call;
    const char *declared = sqlite3_column_decltype(import->rows, i), *name = sql_name(call.arena, stored->name);
    bool is_text = text_equal(stored->type, "VARCHAR");
    const char *type = !declared                                                                     ? NULL
                       : is_text && name_equal(declared, "DATE")                                     ? "DATE"
                       : is_text && name_listed(declared, "DATETIME TIMESTAMP")                      ? "TIMESTAMP"
                       : text_equal(stored->type, "BIGINT") && name_listed(declared, "BOOLEAN BOOL") ? "BOOLEAN"
                                                                                                     : NULL;
    grid misfits;
    return type &&
                   db_query(call,
                            arena_printf(call.arena,
                                         "SELECT 1 FROM " STAGED
                                         " WHERE %s NOT NULL AND TRY_CAST(%s AS %s) IS DISTINCT FROM %s OR TRY_CAST(%s "
                                         "AS %s) IS NULL AND %s NOT NULL LIMIT 1",
                                         name, name, type,
                                         is_text ? arena_printf(call.arena, "TRY_CAST(%s AS TIMESTAMP)", name) : name,
                                         name, type, name),
                            &misfits) &&
                   !misfits.len
               ? type
               : stored->type;
}

static bool copy_rows(struct import *import, const char *path) {
    struct db_call call = import->probe->call;
    struct file_format *format = import->probe->format;
    int width = sqlite3_column_count(import->rows);
    import->classes = NEW_ARRAY(call.arena, unsigned, (size_t)width);
    while (sqlite3_step(import->rows) == SQLITE_ROW)
        for (int i = 0; i < width; i++)
            import->classes[i] |= 1U << sqlite3_column_type(import->rows, i);
    struct buf declared = {.arena = call.arena}, items = declared;
    for (int i = 0; i < width; i++) {
        PUSH(call.arena, format->columns,
             (struct column){arena_text(call.arena, sqlite3_column_name(import->rows, i)),
                             stored_type(import->classes[i])});
        buf_printf(&declared, "%s%s %s", i ? ", " : "", sql_name(call.arena, format->columns.at[i].name),
                   format->columns.at[i].type);
        if (import->classes[i] & 1U << SQLITE_TEXT && import->classes[i] & (1U << SQLITE_INTEGER | 1U << SQLITE_FLOAT))
            PUSH(call.arena, format->notes,
                 arena_printf(call.arena, "%s: the column %s holds numbers and text, so it is text",
                              import->probe->file->listed->name, format->columns.at[i].name));
    }
    if (!db_run(call, arena_printf(call.arena, "CREATE OR REPLACE TABLE main." STAGED "(%s)", buf_text(&declared))) ||
        !stage_rows(import, format->columns))
        return false;
    for (int i = 0; i < width; i++) {
        const char *name = sql_name(call.arena, format->columns.at[i].name);
        format->columns.at[i].type = declared_type(import, i, &format->columns.at[i]);
        buf_printf(&items, "%sCAST(%s AS %s) AS %s", i ? ", " : "", name, format->columns.at[i].type, name);
    }
    return db_run(call, arena_printf(call.arena,
                                     "COPY (SELECT %s FROM " STAGED ") TO %s (FORMAT parquet); DROP TABLE " STAGED,
                                     buf_text(&items), sql_text(call.arena, path)));
}

static bool probe_file(struct probe *probe) {
    struct import import = {.probe = probe};
    const char *path = probe_draft_path(probe);
    probe->format->copied = true;
    bool ok = path && open_rows(&import) && copy_rows(&import, path);
    sqlite3_finalize(import.rows);
    sqlite3_close(import.db);
    return ok;
}

static const char *open_call(struct arena *arena, const struct table *table, const struct file_format *format,
                             const char *path_list) {
    return parquet_reader.open_call(arena, table, format, path_list);
}

const struct reader sqlite_reader = {"sqlite", .probe = probe_file, .open_call = open_call};
