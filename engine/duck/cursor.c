#include "engine/duck/cursor.h"

#include "engine/duck/db_error.h"

struct db_cursor {
    struct db *db;
    duckdb_connection connection;
    duckdb_prepared_statement statement;
    duckdb_result result;
    duckdb_data_chunk chunk;
    bool has_ended;
};

static void close_cursor(void *context) {
    struct db_cursor *cursor = context;
    duckdb_destroy_data_chunk(&cursor->chunk);
    duckdb_destroy_result(&cursor->result);
    duckdb_destroy_prepare(&cursor->statement);
    if (cursor->has_ended)
        db_return(cursor->db, cursor->connection);
    else
        duckdb_disconnect(&cursor->connection);
}

struct db_cursor *db_cursor_open(struct arena *arena, struct db *db, const char *query, struct error *err) {
    struct db_cursor *cursor = NEW(arena, struct db_cursor);
    cursor->db = db;
    if (!(cursor->connection = db_borrow(db, err)))
        return NULL;
    arena_defer(arena, close_cursor, cursor);
    if (duckdb_prepare(cursor->connection, query, &cursor->statement) != DuckDBSuccess)
        db_error_read(duckdb_prepare_error(cursor->statement), query, err);
    else if (duckdb_execute_prepared_streaming(cursor->statement, &cursor->result) != DuckDBSuccess)
        db_error_read(duckdb_result_error(&cursor->result), query, err);
    else
        return cursor;
    return NULL;
}

bool db_cursor_next(struct db_cursor *cursor, duckdb_data_chunk *chunk, struct error *err) {
    duckdb_destroy_data_chunk(&cursor->chunk);
    *chunk = cursor->chunk = duckdb_fetch_chunk(cursor->result);
    const char *problem = duckdb_result_error(&cursor->result);
    if (problem)
        db_error_read(problem, NULL, err);
    cursor->has_ended = !*chunk && !problem;
    return !problem;
}
