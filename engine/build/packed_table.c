#include "engine/build/packed_table.h"

#include <string.h>
#include <sys/mman.h>

enum { FIRST_BITS = 12, SPARSE_BITS = 17, LOOKAHEAD = 24, HUGE_PAGE = 2 << 20 };

static int64_t *home_of(const struct packed_table *table, uint64_t key) {
    return table->slots + (key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - table->bits)) * table->width;
}

static inline int64_t *slot_for(const struct packed_table *table, uint64_t key) {
    int64_t *slot = home_of(table, key), *end = table->slots + (table->width << table->bits);
    while (*slot && *slot != (int64_t)key + 1)
        slot = slot + table->width == end ? table->slots : slot + table->width;
    return slot;
}

size_t packed_table_bytes(const struct packed_table *table) {
    return table->slots ? sizeof(int64_t) * table->width << table->bits : 0;
}

static void grow(struct packed_table *table) {
    struct packed_table old = *table;
    table->bits = old.slots ? old.bits + 1 : FIRST_BITS;
    size_t size = sizeof(int64_t) * table->width << table->bits;
    table->slots = heap_alloc(size);
    size_t to_boundary = -(uintptr_t)table->slots % HUGE_PAGE;
    if (size > to_boundary + HUGE_PAGE) /* slots are met in no order, so with small pages each one misses the TLB */
        madvise((char *)table->slots + to_boundary, size - to_boundary, MADV_HUGEPAGE);
    for (size_t i = 0; old.slots && i < (size_t)1 << old.bits; i++)
        if (old.slots[i * old.width])
            memcpy(slot_for(table, (uint64_t)old.slots[i * old.width] - 1), old.slots + i * old.width,
                   old.width * sizeof(int64_t));
    free(old.slots);
}

void packed_table_add(struct packed_table *table, const uint64_t *keys, size_t rows, const int64_t *const *addends) {
    while (!table->slots || (table->bits < SPARSE_BITS ? 8 : 3) * (table->count + rows) > (size_t)2 << table->bits)
        grow(table);
    struct packed_table own = *table; /* a copy, which the compiler knows that no sum aliases */
    for (size_t row = 0; row < rows; row++) {
        if (row + LOOKAHEAD < rows) {
            __builtin_prefetch(home_of(&own, keys[row + LOOKAHEAD]), 1);
            __builtin_prefetch(home_of(&own, keys[row + LOOKAHEAD]) + own.width, 1);
        }
        int64_t *slot = slot_for(&own, keys[row]);
        bool is_new = !*slot;
        own.count += is_new;
        *slot = (int64_t)keys[row] + 1;
        for (size_t s = 1; s < own.width; s++) {
            int64_t addend = addends[s - 1][row];
            if (is_new || slot[s] == PACKED_UNSEEN)
                slot[s] = addend;
            else if (addend != PACKED_UNSEEN)
                own.overflowed |= __builtin_add_overflow(slot[s], addend, &slot[s]) || slot[s] == PACKED_UNSEEN;
        }
    }
    *table = own;
}

/* Takes the next rows from *cursor on. */
static idx_t fill_chunk(const struct packed_table *table, duckdb_data_chunk chunk, size_t *cursor) {
    idx_t rows = 0, room = duckdb_vector_size();
    size_t end = *cursor;
    for (size_t column = 0; column < table->width; column++) {
        int64_t *values = duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, column));
        for (rows = 0, end = *cursor; rows < room && end < (size_t)1 << table->bits; end++) {
            values[rows] = table->slots[end * table->width + column] - !column;
            rows += table->slots[end * table->width] != 0;
        }
    }
    *cursor = end;
    duckdb_data_chunk_set_size(chunk, rows);
    return rows;
}

bool packed_table_move(struct packed_table *table, struct db_call call, const char *name) {
    duckdb_connection connection = db_borrow(call.db, call.err);
    if (!connection)
        return false;
    duckdb_logical_type integer = duckdb_create_logical_type(DUCKDB_TYPE_BIGINT),
                        *types = NEW_ARRAY(call.arena, duckdb_logical_type, table->width);
    for (size_t i = 0; i < table->width; i++)
        types[i] = integer;
    duckdb_data_chunk chunk = duckdb_create_data_chunk(types, table->width);
    duckdb_appender appender;
    bool ok = duckdb_appender_create(connection, "main", name, &appender) == DuckDBSuccess;
    for (size_t cursor = 0; ok && table->slots && fill_chunk(table, chunk, &cursor);)
        ok = duckdb_append_data_chunk(appender, chunk) == DuckDBSuccess;
    ok = (ok && duckdb_appender_close(appender) == DuckDBSuccess) ||
         fail(call.err, EIO, "%s", duckdb_appender_error(appender));
    duckdb_appender_destroy(&appender);
    duckdb_destroy_data_chunk(&chunk);
    duckdb_destroy_logical_type(&integer);
    db_return(call.db, connection);
    free(table->slots);
    table->slots = NULL;
    return ok;
}
