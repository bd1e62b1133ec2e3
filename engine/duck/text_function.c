#include "engine/duck/text_function.h"

#include <string.h>

static void compute_chunk(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector result) {
    const struct text_function *function = duckdb_scalar_function_get_extra_info(info);
    struct {
        void *data;
        const uint64_t *validity;
        struct buf text;
    } inputs[TEXT_FUNCTION_MOST_ARGUMENTS] = {0};
    for (size_t i = 0; i < function->argument_count; i++) {
        duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, i);
        inputs[i].data = duckdb_vector_get_data(vector);
        inputs[i].validity = duckdb_vector_get_validity(vector);
    }
    duckdb_vector_ensure_validity_writable(result);
    struct buf out = {0};
    struct error err;
    enum text_outcome outcome = TEXT_VALUE;
    for (idx_t row = 0, height = duckdb_data_chunk_get_size(chunk); row < height && outcome != TEXT_FAILED; row++) {
        char *arguments[TEXT_FUNCTION_MOST_ARGUMENTS];
        size_t given = 0;
        for (size_t length; given < function->argument_count && vector_has_value(inputs[given].validity, row);
             given++) {
            const char *text = vector_text(inputs[given].data, row, &length);
            buf_truncate(&inputs[given].text, 0);
            arguments[given] = memcpy(buf_extend(&inputs[given].text, length), text, length);
        }
        buf_truncate(&out, 0);
        outcome = given == function->argument_count ? function->compute(arguments, &out, &err) : TEXT_NULL;
        if (outcome == TEXT_VALUE)
            duckdb_vector_assign_string_element_len(result, row, buf_text(&out), out.len);
        else
            duckdb_validity_set_row_invalid(duckdb_vector_get_validity(result), row);
    }
    if (outcome == TEXT_FAILED)
        duckdb_scalar_function_set_error(info, err.message);
    for (size_t i = 0; i < function->argument_count; i++)
        buf_free(&inputs[i].text);
    buf_free(&out);
}

bool text_function_register(struct db_call call, const struct text_function *function) {
    duckdb_connection connection = db_borrow(call.db, call.err);
    if (!connection)
        return false;
    duckdb_logical_type text = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
    duckdb_scalar_function scalar = duckdb_create_scalar_function();
    duckdb_scalar_function_set_name(scalar, function->name);
    for (size_t i = 0; i < function->argument_count; i++)
        duckdb_scalar_function_add_parameter(scalar, text);
    duckdb_scalar_function_set_return_type(scalar, text);
    duckdb_scalar_function_set_extra_info(scalar, (void *)function, NULL);
    duckdb_scalar_function_set_function(scalar, compute_chunk);
    bool ok = duckdb_register_scalar_function(connection, scalar) == DuckDBSuccess ||
              fail(call.err, EIO, "cannot register %s with DuckDB", function->name);
    duckdb_destroy_scalar_function(&scalar);
    duckdb_destroy_logical_type(&text);
    db_return(call.db, connection);
    return ok;
}
