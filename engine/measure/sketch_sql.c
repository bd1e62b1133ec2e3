#include "engine/measure/sketch_sql.h"

#include "engine/measure/sketch.h"

#include <math.h>

static const char damaged[] = "a stored measure is damaged, or of a later version";

/* Percentiles of dates and times are taken over their numbers. The second argument only gives the type. */
static const char number_macros[] =
    "CREATE MACRO cuboidfs_to_number(x) AS CASE WHEN typeof(x) = 'TIME' THEN epoch_us(CAST(x AS TIME))"
    " WHEN typeof(x) = 'DATE' THEN epoch_us(CAST(x AS TIMESTAMP)) + 43200e6" /* noon, so that going back rounds */
    " WHEN typeof(x) LIKE 'TIMESTAMP%' THEN epoch_us(CAST(x AS TIMESTAMP)) ELSE CAST(x AS DOUBLE) END;"
    "CREATE MACRO cuboidfs_from_number(n, x) AS CASE WHEN typeof(x) = 'DATE' OR typeof(x) LIKE 'TIME%'"
    " THEN cast_to_type(make_timestamp(CAST(n AS BIGINT)), x) ELSE cast_to_type(n, x) END";

struct input {
    void *data;
    const uint64_t *validity;
};

static struct input input_of(duckdb_data_chunk chunk, idx_t column) {
    duckdb_vector vector =
        duckdb_data_chunk_get_vector(chunk, MIN(column, duckdb_data_chunk_get_column_count(chunk) - 1));
    return (struct input){.data = duckdb_vector_get_data(vector), .validity = duckdb_vector_get_validity(vector)};
}

static void set_null(duckdb_vector vector, idx_t row) {
    duckdb_vector_ensure_validity_writable(vector);
    duckdb_validity_set_row_invalid(duckdb_vector_get_validity(vector), row);
}

static bool absorb_row(const struct sketch_kind *kind, void *state, struct input stored, idx_t row) {
    size_t size;
    const char *bytes = vector_text(stored.data, row, &size);
    return sketch_absorb(kind, state, bytes, size);
}

/* DuckDB's memory for one group. */
struct slot {
    const struct sketch_kind *kind;
    void *state; /* NULL until there is input */
};

static idx_t slot_size(duckdb_function_info info) {
    return sizeof(struct slot);
}

static void slot_init(duckdb_function_info info, duckdb_aggregate_state memory) {
    *(struct slot *)memory = (struct slot){.kind = duckdb_aggregate_function_get_extra_info(info), .state = NULL};
}

static void *state_in(duckdb_aggregate_state memory) {
    struct slot *slot = (struct slot *)memory;
    return slot->state = slot->state ? slot->state : sketch_new(slot->kind);
}

static void slots_destroy(duckdb_aggregate_state *memory, idx_t count) {
    for (idx_t i = 0; i < count; i++) {
        struct slot *slot = (struct slot *)memory[i];
        sketch_free(slot->kind, slot->state);
        slot->state = NULL;
    }
}

static void add_rows(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_aggregate_state *memory) {
    const struct sketch_kind *kind = duckdb_aggregate_function_get_extra_info(info);
    struct input first = input_of(chunk, 0), second = input_of(chunk, 1);
    for (idx_t row = 0, count = duckdb_data_chunk_get_size(chunk); row < count; row++) {
        if (!vector_has_value(first.validity, row) || !vector_has_value(second.validity, row))
            continue;
        struct sample sample = {0};
        if (kind->input == SAMPLE_BYTES)
            sample.bytes = vector_text(first.data, row, &sample.length);
        else if (kind->input == SAMPLE_INTEGER)
            sample.integer = ((int64_t *)first.data)[row];
        else
            sample = (struct sample){.x = ((double *)first.data)[row], .y = ((double *)second.data)[row]};
        kind->add(state_in(memory[row]), &sample);
    }
}

static void merge_rows(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_aggregate_state *memory) {
    const struct sketch_kind *kind = duckdb_aggregate_function_get_extra_info(info);
    struct input stored = input_of(chunk, 0);
    for (idx_t row = 0, count = duckdb_data_chunk_get_size(chunk); row < count; row++)
        if (vector_has_value(stored.validity, row) && !absorb_row(kind, state_in(memory[row]), stored, row))
            duckdb_aggregate_function_set_error(info, damaged);
}

/* DuckDB does not count this memory, so none is held twice. Only a window would use a source again, and these never
 * run as one. */
static void combine(duckdb_function_info info, duckdb_aggregate_state *sources, duckdb_aggregate_state *targets,
                    idx_t count) {
    for (idx_t i = 0; i < count; i++) {
        struct slot *source = (struct slot *)sources[i], *target = (struct slot *)targets[i];
        if (!target->state) {
            target->state = source->state;
        } else if (source->state) {
            sketch_merge(source->kind, target->state, source->state);
            sketch_free(source->kind, source->state);
        }
        source->state = NULL;
    }
}

static void put_state(const struct sketch_kind *kind, void *state, duckdb_vector result, idx_t row) {
    struct buf stored = {0};
    sketch_store(kind, state, &stored);
    duckdb_vector_assign_string_element_len(result, row, stored.bytes, stored.len);
    buf_free(&stored);
}

static void finalize(duckdb_function_info info, duckdb_aggregate_state *memory, duckdb_vector result, idx_t count,
                     idx_t offset) {
    for (idx_t i = 0; i < count; i++) {
        const struct slot *slot = (struct slot *)memory[i];
        if (slot->state)
            put_state(slot->kind, slot->state, result, offset + i);
        else
            set_null(result, offset + i);
    }
}

struct scalar {
    const struct sketch_kind *kind;
    const struct sketch_reading *reading; /* NULL intersects two states */
};

static const char *compute_row(const struct scalar *scalar, struct input first, struct input second, idx_t row,
                               duckdb_vector result) {
    const struct sketch_kind *kind = scalar->kind;
    const struct sketch_reading *reading = scalar->reading;
    void *state = sketch_new(kind), *other = reading ? NULL : sketch_new(kind);
    const char *problem = NULL;
    double value;
    if (!absorb_row(kind, state, first, row) || (other && !absorb_row(kind, other, second, row))) {
        problem = damaged;
    } else if (!reading) {
        problem = kind->intersect(state, other) ? NULL : damaged;
        put_state(kind, state, result, row);
    } else if (!reading->read(state, reading->takes_rank ? ((double *)second.data)[row] : 0, &value)) {
        set_null(result, row);
    } else if (isinf(value)) {
        problem = "the values are out of range";
    } else if (reading->is_count) {
        ((int64_t *)duckdb_vector_get_data(result))[row] = (int64_t)value;
    } else {
        ((double *)duckdb_vector_get_data(result))[row] = value;
    }
    sketch_free(kind, state);
    sketch_free(kind, other);
    return problem;
}

static void compute(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector result) {
    struct input first = input_of(chunk, 0), second = input_of(chunk, 1);
    const char *problem = NULL;
    for (idx_t row = 0, count = duckdb_data_chunk_get_size(chunk); row < count && !problem; row++) {
        if (vector_has_value(first.validity, row) && vector_has_value(second.validity, row))
            problem = compute_row(duckdb_scalar_function_get_extra_info(info), first, second, row, result);
        else
            set_null(result, row);
    }
    if (problem)
        duckdb_scalar_function_set_error(info, problem);
}

struct registrar {
    struct arena *arena;
    duckdb_connection connection;
    duckdb_logical_type blob, integer, number;
    bool ok;
};

static void register_aggregate(struct registrar *registrar, const struct sketch_kind *kind, bool merges) {
    duckdb_aggregate_function function = duckdb_create_aggregate_function();
    duckdb_aggregate_function_set_name(
        function, arena_printf(registrar->arena, "cuboidfs_%s%s", kind->name, merges ? "_merge" : ""));
    enum sample_type input = merges ? SAMPLE_BYTES : kind->input;
    duckdb_logical_type numeric = input == SAMPLE_INTEGER ? registrar->integer : registrar->number;
    duckdb_aggregate_function_add_parameter(function, input == SAMPLE_BYTES ? registrar->blob : numeric);
    if (input == SAMPLE_PAIR)
        duckdb_aggregate_function_add_parameter(function, registrar->number);
    duckdb_aggregate_function_set_return_type(function, registrar->blob);
    duckdb_aggregate_function_set_extra_info(function, (void *)kind, NULL);
    duckdb_aggregate_function_set_functions(function, slot_size, slot_init, merges ? merge_rows : add_rows, combine,
                                            finalize);
    duckdb_aggregate_function_set_destructor(function, slots_destroy);
    registrar->ok &= duckdb_register_aggregate_function(registrar->connection, function) == DuckDBSuccess;
    duckdb_destroy_aggregate_function(&function);
}

static void register_scalar(struct registrar *registrar, const struct sketch_kind *kind,
                            const struct sketch_reading *reading) {
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_scalar_function_set_name(
        function, arena_printf(registrar->arena, "cuboidfs_%s_%s", kind->name, reading ? reading->name : "common"));
    duckdb_scalar_function_add_parameter(function, registrar->blob);
    if (!reading || reading->takes_rank)
        duckdb_scalar_function_add_parameter(function, reading ? registrar->number : registrar->blob);
    duckdb_logical_type result = registrar->blob;
    if (reading)
        result = reading->is_count ? registrar->integer : registrar->number;
    duckdb_scalar_function_set_return_type(function, result);
    struct scalar *scalar = heap_alloc(sizeof *scalar);
    *scalar = (struct scalar){.kind = kind, .reading = reading};
    duckdb_scalar_function_set_extra_info(function, scalar, free);
    duckdb_scalar_function_set_function(function, compute);
    registrar->ok &= duckdb_register_scalar_function(registrar->connection, function) == DuckDBSuccess;
    duckdb_destroy_scalar_function(&function);
}

bool sketches_register(struct db_call call) {
    duckdb_connection connection = db_borrow(call.db, call.err);
    if (!connection)
        return false;
    struct registrar registrar = {.arena = call.arena,
                                  .connection = connection,
                                  .blob = duckdb_create_logical_type(DUCKDB_TYPE_BLOB),
                                  .integer = duckdb_create_logical_type(DUCKDB_TYPE_BIGINT),
                                  .number = duckdb_create_logical_type(DUCKDB_TYPE_DOUBLE),
                                  .ok = true};
    for (const struct sketch_kind *const *kind = sketch_kinds; *kind; kind++) {
        register_aggregate(&registrar, *kind, false);
        register_aggregate(&registrar, *kind, true);
        for (const struct sketch_reading *reading = (*kind)->readings; reading->name; reading++)
            register_scalar(&registrar, *kind, reading);
        if ((*kind)->intersect)
            register_scalar(&registrar, *kind, NULL);
    }
    duckdb_destroy_logical_type(&registrar.blob);
    duckdb_destroy_logical_type(&registrar.integer);
    duckdb_destroy_logical_type(&registrar.number);
    db_return(call.db, connection);
    return (registrar.ok || fail(call.err, EIO, "cannot register the sketch functions with DuckDB")) &&
           db_run(call, number_macros);
}
