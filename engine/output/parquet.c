/* Parquet, written by a DuckDB instance of its own: those that run users' SQL may write no file. */
#include "engine/output/format.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/duck/db.h"
#include "engine/duck/quote.h"
#include "engine/output/parquet_types.h"

#include <string.h>

enum { WRITER_MEMORY = 512 << 20 };

/* DuckDB's text of a value casts back to that value, but for a union's, which lacks the tag. */
static bool needs_json(const char *type) {
    return strstr(type, "UNION(");
}

/* The cells go into a table of text, which is then cast and copied out. */
struct writer {
    struct encoder encoder;
    columns columns;
    const char *path;
    struct db *db;
    duckdb_connection connection;
    duckdb_appender appender;
};

static void close_writer(void *context) {
    struct writer *writer = context;
    duckdb_appender_destroy(&writer->appender);
    if (writer->connection)
        db_return(writer->db, writer->connection);
    db_close(writer->db);
}

static bool fail_appending(const struct writer *writer, struct error *err) {
    return fail(err, EIO, "cannot write the result: %s", duckdb_appender_error(writer->appender));
}

static bool create_table(void *context, const struct row_header *header, struct error *err) {
    struct writer *writer = context;
    struct arena *arena = writer->encoder.arena;
    struct buf texts = {.arena = arena};
    writer->columns = header->columns;
    for (size_t i = 0; i < header->columns.len; i++)
        buf_printf(&texts, "%sc%zu VARCHAR", i ? ", " : "", i);
    if (!(writer->path = encoder_scratch_file(writer->encoder, err)))
        return false;
    struct db_options options = {.memory = WRITER_MEMORY,
                                 .threads = 1,
                                 .spill_folder = arena_printf(arena, "%s.spill", writer->path),
                                 .time_zone = header->time_zone};
    struct db_call call = {.db = writer->db = db_open(options, err), .arena = arena, .err = err};
    return call.db && db_run(call, arena_printf(arena, "CREATE TABLE cells(%s)", texts.bytes)) &&
           (writer->connection = db_borrow(call.db, err)) &&
           (duckdb_appender_create(writer->connection, NULL, "cells", &writer->appender) == DuckDBSuccess ||
            fail_appending(writer, err));
}

static bool append_row(void *context, struct row row, struct error *err) {
    const struct writer *writer = context;
    for (size_t i = 0; i < writer->columns.len; i++) {
        struct cell cell = row.json[i].text && needs_json(writer->columns.at[i].type) ? row.json[i] : row.cells[i];
        duckdb_state state = cell.text ? duckdb_append_varchar_length(writer->appender, cell.text, cell.length)
                                       : duckdb_append_null(writer->appender);
        if (state != DuckDBSuccess)
            return fail_appending(writer, err);
    }
    return duckdb_appender_end_row(writer->appender) == DuckDBSuccess || fail_appending(writer, err);
}

static bool copy_out(void *context, struct error *err) {
    const struct writer *writer = context;
    struct arena *arena = writer->encoder.arena;
    struct buf typed = {.arena = arena};
    if (duckdb_appender_close(writer->appender) != DuckDBSuccess)
        return fail_appending(writer, err);
    for (size_t i = 0; i < writer->columns.len; i++) {
        const struct column *column = &writer->columns.at[i];
        buf_printf(&typed, "%sCAST(c%zu%s AS %s) AS %s", i ? ", " : "", i, needs_json(column->type) ? "::JSON" : "",
                   parquet_result_type(arena, column->type), sql_name(arena, column->name));
    }
    const char *copy = arena_printf(arena, "COPY (SELECT %s FROM cells) TO %s (FORMAT parquet, USE_TMP_FILE false)",
                                    typed.bytes, sql_text(arena, writer->path));
    return db_run((struct db_call){.db = writer->db, .arena = arena, .err = err}, copy) &&
           spool_add_file(writer->encoder.out, writer->path, err);
}

struct row_sink parquet_sink(struct encoder encoder) {
    struct writer *writer = NEW(encoder.arena, struct writer);
    writer->encoder = encoder;
    arena_defer(encoder.arena, close_writer, writer);
    return (struct row_sink){.context = writer, .begin = create_table, .row = append_row, .end = copy_out};
}
