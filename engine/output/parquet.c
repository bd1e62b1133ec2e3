/* Parquet, written by a DuckDB instance of its own: those that run users' SQL may write no file. */
#include "engine/output/format.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/output/parquet_types.h"

#include <string.h>
#include <unistd.h>

enum { WRITER_MEMORY = 512 << 20 };

/* DuckDB's text of a value casts back to that value, but for a union's, which lacks the tag. */
static bool needs_json(const char *type) {
    return strstr(type, "UNION(");
}

static bool load_cells(struct db_call call, const struct result *result) {
    duckdb_connection connection = db_borrow(call.db, call.err);
    if (!connection)
        return false;
    duckdb_appender appender;
    bool ok = duckdb_appender_create(connection, NULL, "cells", &appender) == DuckDBSuccess;
    struct result_reader reader = result_read(result);
    while (ok && result_next_row(&reader)) {
        for (size_t i = 0; i < result->columns.len; i++) {
            struct cell cell =
                reader.json[i].text && needs_json(result->columns.at[i].type) ? reader.json[i] : reader.cells[i];
            ok &= (cell.text ? duckdb_append_varchar_length(appender, cell.text, cell.length)
                             : duckdb_append_null(appender)) == DuckDBSuccess;
        }
        ok &= duckdb_appender_end_row(appender) == DuckDBSuccess;
    }
    ok = (ok && duckdb_appender_close(appender) == DuckDBSuccess) ||
         fail(call.err, EIO, "cannot write the result: %s", duckdb_appender_error(appender));
    duckdb_appender_destroy(&appender);
    db_return(call.db, connection);
    return result_end_reading(&reader, call.err) && ok;
}

bool encode_parquet(const struct result *result, struct spool *out, struct error *err) {
    struct arena *arena = arena_new();
    struct buf texts = {.arena = arena}, typed = {.arena = arena};
    for (size_t i = 0; i < result->columns.len; i++) {
        const char *type = result->columns.at[i].type;
        buf_printf(&texts, "%sc%zu VARCHAR", i ? ", " : "", i);
        buf_printf(&typed, "%sCAST(c%zu%s AS %s) AS %s", i ? ", " : "", i, needs_json(type) ? "::JSON" : "",
                   parquet_result_type(arena, type), sql_name(arena, result->columns.at[i].name));
    }
    const char *path = encoding_scratch_file(arena, out, err);
    struct db_options options = {WRITER_MEMORY, 1, arena_printf(arena, "%s.spill", path ? path : ""), result->time_zone,
                                 NULL};
    struct db_call call = {.db = path ? db_open(options, err) : NULL, .arena = arena, .err = err};
    bool ok = call.db && db_run(call, arena_printf(arena, "CREATE TABLE cells(%s)", texts.bytes)) &&
              load_cells(call, result) &&
              db_run(call, arena_printf(arena, "COPY (SELECT %s FROM cells) TO %s (FORMAT parquet, USE_TMP_FILE false)",
                                        typed.bytes, sql_text(arena, path))) &&
              spool_add_file(out, path, err);
    db_close(call.db);
    if (path)
        unlink(path);
    arena_free(arena);
    return ok;
}
