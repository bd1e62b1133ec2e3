#include "engine/duck/given_rows.h"

#include "engine/duck/prepare.h"

#include <stdio.h>
#include <stdlib.h>

#define FUNCTION_NAME "cuboidfs_rows"

const char *given_rows_sql(struct arena *arena, size_t number) {
    return arena_printf(arena, FUNCTION_NAME "(%zu)", number);
}

static void declare(duckdb_bind_info info, const struct given_rows *offered) {
    duckdb_value number = duckdb_bind_get_parameter(info, 0);
    const struct given_rows *rows = &offered[duckdb_get_int64(number)];
    duckdb_destroy_value(&number);
    for (size_t i = 0; i < rows->width; i++) {
        char name[sizeof "c18446744073709551615"];
        duckdb_logical_type type =
            duckdb_create_logical_type(rows->are_blobs && rows->are_blobs[i] ? DUCKDB_TYPE_BLOB : DUCKDB_TYPE_VARCHAR);
        snprintf(name, sizeof name, "c%zu", i);
        duckdb_bind_add_result_column(info, name, type);
        duckdb_destroy_logical_type(&type);
    }
    duckdb_bind_set_cardinality(info, rows->count, true);
    duckdb_bind_set_bind_data(info, (void *)rows, NULL);
}

static void bind(duckdb_bind_info info) {
    const struct given_rows *offered = surroundings_enter().given;
    if (offered)
        declare(info, offered);
    else
        duckdb_bind_set_error(info, "no rows were given");
    surroundings_leave();
}

static void begin(duckdb_init_info info) {
    duckdb_init_set_init_data(info, heap_alloc(sizeof(size_t)), free);
}

static void give_chunk(duckdb_function_info info, duckdb_data_chunk chunk) {
    const struct given_rows *rows = duckdb_function_get_bind_data(info);
    size_t *done = duckdb_function_get_init_data(info), count = MIN(rows->count - *done, duckdb_vector_size());
    for (size_t column = 0; column < rows->width; column++) {
        duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, column);
        duckdb_vector_ensure_validity_writable(vector);
        for (size_t row = 0; row < count; row++) {
            struct cell cell = rows->cells[(*done + row) * rows->width + column];
            if (cell.text)
                duckdb_vector_assign_string_element_len(vector, row, cell.text, cell.length);
            else
                duckdb_validity_set_row_invalid(duckdb_vector_get_validity(vector), row);
        }
    }
    *done += count;
    duckdb_data_chunk_set_size(chunk, count);
}

bool given_rows_register(struct db *db, struct error *err) {
    duckdb_connection connection = db_borrow(db, err);
    if (!connection)
        return false;
    duckdb_table_function function = duckdb_create_table_function();
    duckdb_logical_type integer = duckdb_create_logical_type(DUCKDB_TYPE_BIGINT);
    duckdb_table_function_set_name(function, FUNCTION_NAME);
    duckdb_table_function_add_parameter(function, integer);
    duckdb_table_function_set_bind(function, bind);
    duckdb_table_function_set_init(function, begin);
    duckdb_table_function_set_function(function, give_chunk);
    bool ok = duckdb_register_table_function(connection, function) == DuckDBSuccess ||
              fail(err, EIO, "cannot register " FUNCTION_NAME " with DuckDB");
    duckdb_destroy_logical_type(&integer);
    duckdb_destroy_table_function(&function);
    db_return(db, connection);
    return ok;
}
