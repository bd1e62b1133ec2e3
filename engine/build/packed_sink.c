/* The function that DuckDB hands a wave's rows to, and where each row lands in an index's table. */
#include "engine/build/packed.h"

#include "engine/measure/sorted_buffer.h"

#include <stdlib.h>
#include <string.h>

/* An index tells apart only some of a lookup's combinations. */
static void number_parts(struct arena *arena, struct axis *axis, size_t combinations, size_t first) {
    uint64_t *distinct = axis->digit_parts =
        arena_copy(arena, axis->parts + first, (combinations - first) * sizeof *distinct);
    qsort(distinct, combinations - first, sizeof *distinct, compare_uint64);
    for (size_t i = 0; i < combinations - first; i++)
        if (!i || distinct[i] != distinct[axis->count - 1])
            distinct[axis->count++] = distinct[i];
    axis->offsets = NEW_ARRAY(arena, uint64_t, combinations);
    for (size_t i = first; i < combinations; i++)
        axis->offsets[i] =
            (uint64_t)((uint64_t *)bsearch(&axis->parts[i], distinct, axis->count, sizeof *distinct, compare_uint64) -
                       distinct);
}

static void add_to_axes(const struct packed_aggregate *packed, struct root *root, const struct packed_key *key,
                        unsigned shift) {
    struct arena *arena = packed->wave->arena;
    const struct packed_lookup *lookup = &packed->lookups[key->relation];
    size_t column = key->relation ? packed->lookup_columns[key->relation] : key->place, i = 0;
    while (i < root->axes.len && root->axes.at[i].column != column)
        i++;
    if (i == root->axes.len)
        PUSH(arena, root->axes,
             (struct axis){.column = column,
                           .shift = shift,
                           .count = key->relation ? 0 : (size_t)key->span + 1,
                           .parts = key->relation ? NEW_ARRAY(arena, uint64_t, lookup->combinations.len) : NULL});
    for (size_t k = 0; key->relation && k < lookup->combinations.len; k++)
        root->axes.at[i].parts[k] |= (uint64_t)lookup->combinations.at[k][key->place] << shift;
}

/* A table is dense if it has no more slots than there are rows, and they fit. */
void root_lay_out(struct packed_aggregate *packed, struct root *root) {
    unsigned shift = 0;
    size_t slots = 1, most = (size_t)packed->wave->rows;
    for (size_t i = root->keys.len; i--; shift += key_bits(&packed->keys.at[root->keys.at[i]]))
        add_to_axes(packed, root, &packed->keys.at[root->keys.at[i]], shift);
    EACH (axis, root->axes) {
        size_t combinations = axis->parts ? packed->stream.at[axis->column].lookup->combinations.len : 0;
        if (axis->parts) /* after an inner join's first unmatched row, all is thrown away */
            number_parts(packed->wave->arena, axis, combinations, packed->inner && combinations > 1);
        axis->stride = slots;
        for (size_t k = 0; k < combinations; k++)
            axis->offsets[k] *= slots;
        slots = axis->count <= most ? MIN(slots * axis->count, most + 1) : most + 1;
    }
    size_t bytes = slots * root->states.len * (sizeof(int64_t) + 1);
    root->table.sums = root->states.len;
    for (size_t i = 0; i < root->states.len; i++)
        if (packed->stream.at[root->states.at[i]].state == packed->builder->coverage->model->row_count &&
            slots <= most && packed->bytes + bytes <= packed->builder->memory / 2) {
            packed_table_make_dense(&root->table, slots, i);
            packed->bytes += bytes;
        }
}

uint64_t root_key_at(const void *context, size_t slot) {
    const struct root *root = context;
    uint64_t key = 0;
    EACH (axis, root->axes) {
        size_t digit = slot % axis->count;
        key |= axis->parts ? axis->digit_parts[digit] : digit << axis->shift;
        slot /= axis->count;
    }
    return key;
}

#define WIDEN(type)                                                                                                    \
    for (idx_t row = 0; row < rows; row++)                                                                             \
    values[row] = (int64_t)((uint64_t)((const type *)data)[row] - least)

/* Gives codes, combinations or addends. False for a key outside its range, which means that a file is changing. */
static bool read_column(const struct stream_column *column, duckdb_vector vector, idx_t rows,
                        int64_t *restrict values) {
    duckdb_logical_type logical = duckdb_vector_get_column_type(vector);
    duckdb_type type = duckdb_get_type_id(logical);
    duckdb_destroy_logical_type(&logical);
    const void *data = duckdb_vector_get_data(vector);
    const uint64_t *validity = duckdb_vector_get_validity(vector), least = (uint64_t)column->least,
                   span = (uint64_t)column->span;
    if (type == DUCKDB_TYPE_UTINYINT)
        WIDEN(uint8_t);
    else if (type == DUCKDB_TYPE_USMALLINT)
        WIDEN(uint16_t);
    else if (type == DUCKDB_TYPE_INTEGER)
        WIDEN(int32_t);
    else
        WIDEN(int64_t);
    bool sound = true;
    for (idx_t row = 0; !column->lookup && type != DUCKDB_TYPE_UTINYINT && type != DUCKDB_TYPE_USMALLINT && row < rows;
         row++)
        if (column->state ? values[row] == PACKED_UNSEEN : (uint64_t)values[row] >= span)
            sound &= !vector_has_value(validity, row);
    for (idx_t start = 0; validity && start < rows; start += 64)
        for (idx_t row = start; ~validity[start / 64] && row < MIN(start + 64, rows); row++)
            if (!vector_has_value(validity, row))
                values[row] = column->state ? PACKED_UNSEEN : (int64_t)span;
    const uint32_t *combination_of = column->lookup ? column->lookup->combination_of : NULL;
    for (idx_t row = 0; combination_of && row < rows; row++)
        values[row] = (uint64_t)values[row] < span ? combination_of[values[row]] : NO_MATCH;
    return sound;
}

static bool has_unmatched(const struct packed_aggregate *packed, const int64_t *values, idx_t rows) {
    bool found = false;
    for (size_t i = 0; i < packed->stream.len; i++)
        for (idx_t row = 0; packed->stream.at[i].lookup && row < rows; row++)
            found |= values[i * rows + row] == NO_MATCH;
    return found;
}

static bool add_to_root(struct packed_aggregate *packed, struct root *root, const int64_t *values, idx_t rows,
                        uint64_t *restrict keys, const int64_t **addends) {
    bool is_dense = root->table.dense_slots;
    memset(keys, 0, rows * sizeof *keys);
    EACH (axis, root->axes) {
        const int64_t *restrict codes = values + axis->column * rows;
        const uint64_t *restrict table = is_dense ? axis->offsets : axis->parts,
                                 factor = is_dense ? axis->stride : UINT64_C(1) << axis->shift;
        if (table)
            for (idx_t row = 0; row < rows; row++)
                keys[row] += table[codes[row]];
        else
            for (idx_t row = 0; row < rows; row++)
                keys[row] += (uint64_t)codes[row] * factor;
    }
    for (size_t i = 0; i < root->states.len; i++)
        addends[i] = values + root->states.at[i] * rows;
    size_t before = packed_table_bytes(&root->table);
    packed_table_add(&root->table, keys, rows, addends);
    size_t grown = packed_table_bytes(&root->table) - before;
    return atomic_fetch_add(&packed->bytes, grown) + grown <= packed->builder->memory / 2 && !root->table.overflowed;
}

/* DuckDB calls this on all its threads. Each takes whichever table is free, and waits only when none is. */
static void sink(duckdb_function_info call, duckdb_data_chunk chunk, duckdb_vector output) {
    struct packed_aggregate *packed = ((struct builder *)duckdb_scalar_function_get_extra_info(call))->packed;
    idx_t rows = duckdb_data_chunk_get_size(chunk);
    size_t width = packed->stream.len, left = packed->roots.len;
    int64_t *values = heap_resize(NULL, (width + 1) * rows * sizeof *values);
    const int64_t **addends = heap_alloc(width * sizeof *addends);
    bool *done = heap_alloc(left), ok = true;
    for (size_t i = 0; i < width; i++)
        ok &= read_column(&packed->stream.at[i], duckdb_data_chunk_get_vector(chunk, i), rows, values + i * rows);
    for (size_t turn = 0; ok && left; turn++) {
        struct root *root = &packed->roots.at[turn % packed->roots.len];
        if (done[root - packed->roots.at] ||
            (turn < 2 * packed->roots.len ? pthread_mutex_trylock : pthread_mutex_lock)(&root->lock) != 0)
            continue;
        ok = add_to_root(packed, root, values, rows, (uint64_t *)values + width * rows, addends);
        pthread_mutex_unlock(&root->lock);
        done[root - packed->roots.at] = true;
        left--;
    }
    packed->rows += (int64_t)rows - (packed->inner && has_unmatched(packed, values, rows));
    memset(duckdb_vector_get_data(output), 1, rows);
    if (!ok)
        duckdb_scalar_function_set_error(call, "the sums do not fit");
    free(done);
    free(addends);
    free(values);
}

bool packed_sink_register(struct builder *builder) {
    duckdb_connection connection = db_borrow(builder->call.db, builder->call.err);
    if (!connection)
        return false;
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_logical_type any = duckdb_create_logical_type(DUCKDB_TYPE_ANY),
                        boolean = duckdb_create_logical_type(DUCKDB_TYPE_BOOLEAN);
    duckdb_scalar_function_set_name(function, PACKED_SINK);
    duckdb_scalar_function_set_varargs(function, any);
    duckdb_scalar_function_set_return_type(function, boolean);
    duckdb_scalar_function_set_special_handling(function);
    duckdb_scalar_function_set_volatile(function);
    duckdb_scalar_function_set_extra_info(function, builder, NULL);
    duckdb_scalar_function_set_function(function, sink);
    bool ok = duckdb_register_scalar_function(connection, function) == DuckDBSuccess;
    duckdb_destroy_logical_type(&any);
    duckdb_destroy_logical_type(&boolean);
    duckdb_destroy_scalar_function(&function);
    db_return(builder->call.db, connection);
    return ok;
}
