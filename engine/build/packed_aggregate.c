/* The fast way to group a large wave: its joined rows stream past once, and every index that has no parent sums them
 * under one packed integer key. It takes keys that are dictionary codes, integers or dates, and exact sums and counts.
 * Anything else, an overflow, or too many groups, leaves the wave to DuckDB's own grouping. */
#include "engine/build/builder.h"

#include "base/text.h"
#include "engine/build/packed_table.h"
#include "engine/sql/print.h"
#include "engine/sql/types.h"

#include <inttypes.h>
#include <string.h>

#define PACKED "\"#packed\""
enum { MOST_UNITS = 32, KEY_BITS = 62 };

/* A column of the stream. A key's code is its value less `least`, and NULL's is `span`, so codes keep the order. */
struct stream_column {
    const struct field *field; /* NULL for the unit */
    int64_t least, span;
};

struct root {
    struct grouped *grouped;
    positions keys, states; /* columns of the stream */
    struct packed_table table;
    pthread_mutex_t lock; /* of the table */
};

struct packed_aggregate {
    struct builder *builder;
    struct wave *wave;
    const char *fact;
    VEC(struct stream_column) columns;
    struct buf items;
    VEC(struct root) roots;
    _Atomic int64_t rows;
    atomic_size_t bytes;
};

static unsigned bits_of(const struct stream_column *column) {
    return 64 - (unsigned)__builtin_clzll((uint64_t)column->span | 1);
}

static const char *as_integer(struct packed_aggregate *packed, const struct field *field) {
    struct arena *arena = packed->wave->arena;
    if (bits_have(packed->builder->coded, field->id))
        return arena_printf(arena, "enum_code(%s.%s)", print_relation(arena, field->expr->relation), field->stored);
    if (type_is(field->type, KIND_DATE))
        return arena_printf(arena, "(%s - DATE '1970-01-01')", rows_field(arena, field));
    return type_is_integer(field->type) || type_is(field->type, KIND_BOOLEAN) ? rows_field(arena, field) : NULL;
}

/* An expression over a lookup must be a plain column, or rows without a match could give it other values. */
static bool find_range(struct packed_aggregate *packed, struct stream_column *column, const char *value) {
    struct arena *arena = packed->wave->arena;
    const struct field *field = column->field;
    size_t n = field->expr->kind == EXPR_COLUMN ? field->expr->relation : 0;
    grid range;
    column->span = 2;
    if (type_is(field->type, KIND_BOOLEAN))
        return true;
    if (expr_relations(field->expr) != RELATION(n) ||
        !db_query(packed->builder->call,
                  arena_printf(arena, "SELECT min(%s)::INTEGER, max(%s)::INTEGER FROM %s AS %s", value, value,
                               n ? packed->builder->lookups[n].table : packed->fact, print_relation(arena, n)),
                  &range))
        return false;
    column->least = cell_integer(range.at[0][0]);
    column->span = cell_integer(range.at[0][1]) - column->least + 1;
    return true;
}

static const char *addend_of(struct arena *arena, const struct field *state) {
    const char *arg = state->args.len ? print_expr(arena, state->args.at[0]) : NULL;
    if (state->kind == &state_rows || state->kind == &state_count)
        return !arg ? "1::UTINYINT"
                    : arena_printf(arena, "CAST(%s IS %s AS UTINYINT)", arg,
                                   state->kind == &state_rows ? "TRUE" : "NOT NULL");
    if (state->kind != &state_sum || !type_is_decimal(state->type) || type_scale(state->type) > 9)
        return NULL;
    return type_scale(state->type) ? arena_printf(arena, "CAST(%s AS DECIMAL(18,%d))", arg, type_scale(state->type))
                                   : arena_printf(arena, "CAST(%s AS BIGINT)", arg);
}

static bool add_column(struct packed_aggregate *packed, const struct field *field, positions *into) {
    struct arena *arena = packed->wave->arena;
    size_t position = 0;
    while (position < packed->columns.len && packed->columns.at[position].field != field)
        position++;
    PUSH(arena, *into, position);
    if (position < packed->columns.len)
        return true;
    struct stream_column column = {.field = field, .least = 0, .span = (int64_t)packed->wave->units.len};
    const char *value = UNIT_COLUMN;
    if (field)
        value = field->kind ? addend_of(arena, field) : as_integer(packed, field);
    if (!value || (field && !field->kind && !find_range(packed, &column, value)))
        return false;
    bool is_narrow = field && (field->kind || bits_have(packed->builder->coded, field->id));
    buf_separate(&packed->items, ", ");
    buf_add(&packed->items, is_narrow ? value : arena_printf(arena, "CAST(%s AS INTEGER)", value));
    PUSH(arena, packed->columns, column);
    return true;
}

static bool add_root(struct packed_aggregate *packed, struct grouped *grouped, bool inner) {
    struct arena *arena = packed->wave->arena;
    struct root root = {.grouped = grouped, .lock = PTHREAD_MUTEX_INITIALIZER};
    fields keys = inner ? grouped->index->keys : cuboid_keys(arena, packed->builder->coverage->model, grouped->index);
    bool ok = !grouped->index->def->detail && (packed->wave->units.len == 1 || add_column(packed, NULL, &root.keys));
    EACH (key, keys)
        ok = ok && add_column(packed, *key, &root.keys);
    EACH (state, grouped->index->states)
        ok = ok && add_column(packed, *state, &root.states);
    unsigned width = 0;
    for (size_t i = 0; ok && i < root.keys.len; i++)
        width += bits_of(&packed->columns.at[root.keys.at[i]]);
    root.table.width = 1 + root.states.len;
    PUSH(arena, packed->roots, root);
    return ok && width <= KEY_BITS;
}

#define WIDEN(type)                                                                                                    \
    for (idx_t row = 0; row < rows; row++)                                                                             \
    values[row] = ((const type *)data)[row] - least

/* Gives codes or addends. False for a key outside its range, which means that a file is changing. */
static bool read_column(const struct stream_column *column, duckdb_vector vector, idx_t rows,
                        int64_t *restrict values) {
    duckdb_logical_type logical = duckdb_vector_get_column_type(vector);
    duckdb_type type = duckdb_get_type_id(logical);
    duckdb_destroy_logical_type(&logical);
    const void *data = duckdb_vector_get_data(vector);
    const uint64_t *validity = duckdb_vector_get_validity(vector);
    int64_t least = column->least, span = column->span;
    if (type == DUCKDB_TYPE_UTINYINT)
        WIDEN(uint8_t);
    else if (type == DUCKDB_TYPE_USMALLINT)
        WIDEN(uint16_t);
    else if (type == DUCKDB_TYPE_INTEGER)
        WIDEN(int32_t);
    else
        WIDEN(int64_t);
    bool is_key = !column->field || !column->field->kind, sound = true;
    for (idx_t row = 0; type != DUCKDB_TYPE_UTINYINT && type != DUCKDB_TYPE_USMALLINT && row < rows; row++)
        if (is_key ? (uint64_t)values[row] >= (uint64_t)span : values[row] == PACKED_UNSEEN)
            sound &= !vector_has_value(validity, row);
    for (idx_t start = 0; validity && start < rows; start += 64)
        for (idx_t row = start; ~validity[start / 64] && row < MIN(start + 64, rows); row++)
            if (!vector_has_value(validity, row))
                values[row] = is_key ? span : PACKED_UNSEEN;
    return sound;
}

static bool add_to_root(struct packed_aggregate *packed, struct root *root, const int64_t *values, idx_t rows,
                        uint64_t *restrict keys, const int64_t **addends) {
    memset(keys, 0, rows * sizeof *keys);
    EACH (key, root->keys) {
        const int64_t *restrict codes = values + *key * rows;
        for (idx_t row = 0, shift = bits_of(&packed->columns.at[*key]); row < rows; row++)
            keys[row] = keys[row] << shift | (uint64_t)codes[row];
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
    size_t width = packed->columns.len, left = packed->roots.len;
    int64_t *values = heap_resize(NULL, (width + 1) * rows * sizeof *values);
    const int64_t **addends = heap_alloc(width * sizeof *addends);
    bool *done = heap_alloc(left), ok = true;
    for (size_t i = 0; i < width; i++)
        ok &= read_column(&packed->columns.at[i], duckdb_data_chunk_get_vector(chunk, i), rows, values + i * rows);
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
    packed->rows += (int64_t)rows;
    memset(duckdb_vector_get_data(output), 1, rows);
    if (!ok)
        duckdb_scalar_function_set_error(call, "the sums do not fit");
    free(done);
    free(addends);
    free(values);
}

static bool register_sink(struct builder *builder) {
    duckdb_connection connection = db_borrow(builder->call.db, builder->call.err);
    if (!connection)
        return false;
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_logical_type any = duckdb_create_logical_type(DUCKDB_TYPE_ANY),
                        boolean = duckdb_create_logical_type(DUCKDB_TYPE_BOOLEAN);
    duckdb_scalar_function_set_name(function, "cuboidfs_aggregate_packed");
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

static const char *decoded(struct packed_aggregate *packed, const struct stream_column *column, unsigned shift) {
    struct arena *arena = packed->wave->arena;
    const char *number = arena_printf(arena, "(nullif(" PACKED " >> %u & %" PRIu64 ", %" PRId64 ") + %" PRId64 ")",
                                      shift, (UINT64_C(1) << bits_of(column)) - 1, column->span, column->least);
    const struct field *field = column->field;
    if (!field)
        return arena_printf(arena, "%s AS " UNIT_COLUMN, number);
    if (bits_have(packed->builder->coded, field->id))
        return arena_printf(arena, "enum_range(NULL::%s)[%s + 1] AS %s", field->stored, number, field->stored);
    if (type_is(field->type, KIND_DATE))
        return arena_printf(arena, "DATE '1970-01-01' + CAST(%s AS INTEGER) AS %s", number, field->stored);
    return arena_printf(arena, "CAST(%s AS %s) AS %s", number, field->type, field->stored);
}

static bool keep_root(struct packed_aggregate *packed, struct root *root, bool inner) {
    struct arena *arena = packed->wave->arena;
    const struct model *model = packed->builder->coverage->model;
    struct buf declared = {.arena = arena}, items = declared;
    unsigned shift = 0;
    for (size_t i = root->keys.len; i--; shift += bits_of(&packed->columns.at[root->keys.at[i]]))
        buf_printf(&items, ", %s", decoded(packed, &packed->columns.at[root->keys.at[i]], shift));
    buf_add(&items, packed->wave->units.len == 1 ? ", 0 AS " UNIT_COLUMN : "");
    for (size_t n = 1; inner && n < model->relations.len; n++)
        buf_printf(&items, ", true AS %s", model->relations.at[n].matched->stored);
    EACH (state, root->grouped->index->states) {
        int scale = type_scale((*state)->type);
        buf_printf(&declared, ", %s BIGINT", (*state)->stored);
        buf_printf(&items, ", nullif(%s, %" PRId64 " - 1)%s AS %s", (*state)->stored, PACKED_UNSEEN + 1,
                   scale ? arena_printf(arena, "::DECIMAL(19,0) * 0.%0*d", scale, 1) : "", (*state)->stored);
    }
    struct grouped *grouped = root->grouped;
    grouped->decoded = arena_printf(arena, "(SELECT " PACKED "%s FROM %s)", items.bytes, grouped->table);
    grouped->sorted =
        arena_printf(arena, "(SELECT " PACKED "%s FROM (FROM %s ORDER BY " PACKED "))", items.bytes, grouped->table);
    return db_run(packed->builder->call, arena_printf(arena, "CREATE OR REPLACE TABLE main.%s(" PACKED " BIGINT%s)",
                                                      grouped->table, declared.bytes)) &&
           packed_table_move(&root->table, packed->builder->call, grouped->table);
}

bool builder_aggregate_packed(struct builder *builder, struct wave *wave, const char *fact, const char *joins,
                              bool inner, int64_t *rows) {
    struct arena *arena = wave->arena;
    struct packed_aggregate packed = {.builder = builder, .wave = wave, .fact = fact, .items.arena = arena};
    /* The rows without a match are counted from the first index. */
    bool tells_matches = inner || wave->groupings.at[0].index->joins == model_all_relations(builder->coverage->model);
    bool ok = tells_matches && wave->units.len <= MOST_UNITS &&
              (builder->has_sink = builder->has_sink || register_sink(builder));
    builder->packed = &packed;
    EACH (grouped, wave->groupings)
        ok = ok && (grouping_parent(wave, grouped) || add_root(&packed, grouped, inner));
    ok = ok && db_run(builder->call, arena_printf(arena, "SELECT count(cuboidfs_aggregate_packed(%s)) FROM %s AS %s%s",
                                                  packed.items.bytes, fact, print_relation(arena, 0), joins));
    builder->packed = NULL;
    EACH (root, packed.roots) {
        ok = ok && keep_root(&packed, root, inner);
        free(root->table.slots);
    }
    EACH (root, packed.roots)
        root->grouped->decoded = ok ? root->grouped->decoded : NULL;
    *rows = packed.rows;
    return ok;
}
