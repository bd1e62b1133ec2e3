#include "engine/exec/duckdb/execute.h"

#include <assert.h>

struct collector {
    struct result *result;
    size_t most_rows;
    struct error *err;
};

struct vector {
    void *data;
    const uint64_t *validity;
};

static void add_row(struct result *result, const struct vector *vectors, idx_t width, idx_t row) {
    for (idx_t i = 0; i < width; i++) {
        struct cell cell = {0};
        if (vector_has_value(vectors[i].validity, row))
            cell.text = vector_text(vectors[i].data, row, &cell.length);
        result_add_cell(result, cell);
    }
    result->header.rows++;
}

static bool collect(void *context, duckdb_data_chunk chunk) {
    struct collector *collector = context;
    struct result *result = collector->result;
    idx_t width = duckdb_data_chunk_get_column_count(chunk), height = duckdb_data_chunk_get_size(chunk);
    struct vector *vectors = heap_alloc(sizeof *vectors * width);
    for (idx_t i = 0; i < width; i++) {
        duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, i);
        vectors[i] =
            (struct vector){.data = duckdb_vector_get_data(vector), .validity = duckdb_vector_get_validity(vector)};
    }
    bool ok = true;
    for (idx_t row = 0; ok && row < height; row++) {
        if ((result->truncated = result->header.rows == collector->most_rows))
            break;
        add_row(result, vectors, width, row);
        ok = spool_drain(&result->cells, collector->err) && result_check_size(result, collector->err);
    }
    free(vectors);
    if (ok)
        result_offer_rows(result);
    return ok;
}

bool execute_on_duckdb(struct db_call call, const char *query, bool has_limit, struct result *result) {
    assert(!result->header.rows);
    struct collector collector = {
        .result = result, .most_rows = has_limit ? SIZE_MAX : result->limits.default_rows, .err = call.err};
    const char *sql = result_cells_sql(call.arena, result, query);
    if (collector.most_rows != SIZE_MAX) /* one more tells that it was cut */
        sql = arena_printf(call.arena, "%s LIMIT %zu", sql, collector.most_rows + 1);
    return db_stream(call, sql, collect, &collector);
}
