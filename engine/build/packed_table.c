#include "engine/build/packed_table.h"

#include <string.h>
#include <sys/mman.h>

enum { FIRST_BITS = 12, SPARSE_BITS = 17, LOOKAHEAD = 24, HUGE_PAGE = 2 << 20 };

static int64_t *home_of(const struct packed_table *table, uint64_t key) {
    return table->slots + (key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - table->bits)) * (table->sums + 1);
}

static inline int64_t *slot_for(const struct packed_table *table, uint64_t key) {
    int64_t *slot = home_of(table, key), *end = table->slots + ((table->sums + 1) << table->bits);
    while (*slot && *slot != (int64_t)key + 1)
        slot = slot + (table->sums + 1) == end ? table->slots : slot + (table->sums + 1);
    return slot;
}

size_t packed_table_bytes(const struct packed_table *table) {
    return table->slots && !table->dense_slots ? sizeof(int64_t) * (table->sums + 1) << table->bits : 0;
}

static int64_t *slots_of_size(size_t size) {
    int64_t *slots = heap_alloc(size);
    size_t to_boundary = -(uintptr_t)slots % HUGE_PAGE;
    if (size > to_boundary + HUGE_PAGE) /* they are met in no order, so with small pages each one misses the TLB */
        madvise((char *)slots + to_boundary, size - to_boundary, MADV_HUGEPAGE);
    return slots;
}

static void grow(struct packed_table *table) {
    struct packed_table old = *table;
    table->bits = old.slots ? old.bits + 1 : FIRST_BITS;
    size_t size = sizeof(int64_t) * (table->sums + 1) << table->bits;
    table->slots = slots_of_size(size);
    for (size_t i = 0; old.slots && i < (size_t)1 << old.bits; i++)
        if (old.slots[i * (old.sums + 1)])
            memcpy(slot_for(table, (uint64_t)old.slots[i * (old.sums + 1)] - 1), old.slots + i * (old.sums + 1),
                   (old.sums + 1) * sizeof(int64_t));
    free(old.slots);
}

static void add_hashed(struct packed_table *table, const uint64_t *keys, size_t rows, const int64_t *const *addends) {
    while (!table->slots || (table->bits < SPARSE_BITS ? 8 : 3) * (table->count + rows) > (size_t)2 << table->bits)
        grow(table);
    struct packed_table own = *table; /* a copy, which the compiler knows that no sum aliases */
    for (size_t row = 0; row < rows; row++) {
        if (row + LOOKAHEAD < rows) {
            __builtin_prefetch(home_of(&own, keys[row + LOOKAHEAD]), 1);
            __builtin_prefetch(home_of(&own, keys[row + LOOKAHEAD]) + (own.sums + 1), 1);
        }
        int64_t *slot = slot_for(&own, keys[row]);
        bool is_new = !*slot;
        own.count += is_new;
        *slot = (int64_t)keys[row] + 1;
        for (size_t s = 1; s < (own.sums + 1); s++) {
            int64_t addend = addends[s - 1][row];
            if (is_new || slot[s] == PACKED_UNSEEN)
                slot[s] = addend;
            else if (addend != PACKED_UNSEEN)
                own.overflowed |= __builtin_add_overflow(slot[s], addend, &slot[s]) || slot[s] == PACKED_UNSEEN;
        }
    }
    *table = own;
}

void packed_table_make_dense(struct packed_table *table, size_t slots, size_t counter) {
    table->dense_slots = slots;
    table->counter = counter;
    table->slots = slots_of_size(slots * table->sums * sizeof(int64_t));
    table->seen = heap_alloc(table->sums * sizeof *table->seen);
}

static bool is_taken(const struct packed_table *table, size_t slot) {
    return table->slots[table->dense_slots ? slot * table->sums + table->counter : slot * (table->sums + 1)];
}

/* Gives whether one of the addends is NULL. */
static bool note_nulls(struct packed_table *table, size_t sum, const uint64_t *slots, size_t rows,
                       const int64_t *addends) {
    bool has_null = false;
    for (size_t row = 0; row < rows; row++)
        has_null |= addends[row] == PACKED_UNSEEN;
    if (has_null && !table->seen[sum]) {
        table->seen[sum] = heap_alloc(table->dense_slots);
        for (size_t slot = 0; slot < table->dense_slots; slot++)
            table->seen[sum][slot] = is_taken(table, slot);
    }
    for (size_t row = 0; table->seen[sum] && row < rows; row++)
        table->seen[sum][slots[row]] |= addends[row] != PACKED_UNSEEN;
    return has_null;
}

/* Each short run of rows is fetched ahead, and then has one sum added after another. */
static void add_dense(struct packed_table *table, const uint64_t *slots, size_t rows, const int64_t *const *addends) {
    enum { RUN = 32 };
    size_t sums = table->sums;
    bool overflowed = false, has_null = false;
    for (size_t sum = 0; sum < sums; sum++)
        has_null |= sum != table->counter && note_nulls(table, sum, slots, rows, addends[sum]);
    for (size_t start = 0; start < rows; start += RUN) {
        size_t end = MIN(start + RUN, rows);
        for (size_t row = end; row < MIN(end + RUN, rows); row++) {
            __builtin_prefetch(table->slots + slots[row] * sums, 1);
            __builtin_prefetch(table->slots + slots[row] * sums + sums - 1, 1);
        }
        for (size_t sum = 0; sum < sums; sum++) {
            int64_t *restrict first = table->slots + sum;
            const int64_t *restrict values = addends[sum];
            for (size_t row = start; row < end; row++)
                overflowed |= __builtin_add_overflow(first[slots[row] * sums],
                                                     has_null && values[row] == PACKED_UNSEEN ? 0 : values[row],
                                                     &first[slots[row] * sums]);
        }
    }
    table->overflowed |= overflowed;
}

void packed_table_add(struct packed_table *table, const uint64_t *keys, size_t rows, const int64_t *const *addends) {
    (table->dense_slots ? add_dense : add_hashed)(table, keys, rows, addends);
}

void packed_table_free(struct packed_table *table) {
    for (size_t sum = 0; table->seen && sum < table->sums; sum++)
        free(table->seen[sum]);
    free(table->seen);
    free(table->slots);
}

/* Takes the next rows from *cursor on. False for a sum that happens to look like none. */
static bool fill_chunk(const struct packed_table *table, struct dense_keys keys, duckdb_data_chunk chunk,
                       int64_t **vectors, size_t *cursor) {
    size_t slots = table->dense_slots ? table->dense_slots : (size_t)1 << table->bits, rows = 0;
    bool sound = true;
    for (size_t column = 0; column <= table->sums; column++)
        vectors[column] = duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, column));
    for (size_t room = duckdb_vector_size(); rows < room && *cursor < slots; ++*cursor) {
        if (!is_taken(table, *cursor))
            continue;
        const int64_t *sums =
            table->dense_slots ? table->slots + *cursor * table->sums : table->slots + *cursor * (table->sums + 1) + 1;
        vectors[0][rows] = table->dense_slots ? (int64_t)keys.key_at(keys.context, *cursor) : sums[-1] - 1;
        for (size_t sum = 0; sum < table->sums; sum++) {
            bool is_null = table->seen && table->seen[sum] && !table->seen[sum][*cursor];
            vectors[sum + 1][rows] = is_null ? PACKED_UNSEEN : sums[sum];
            sound &= !table->seen || sums[sum] != PACKED_UNSEEN;
        }
        rows++;
    }
    duckdb_data_chunk_set_size(chunk, rows);
    return sound;
}

bool packed_table_move(const struct packed_table *table, struct dense_keys keys, struct db_call call,
                       const char *name) {
    duckdb_connection connection = db_borrow(call.db, call.err);
    if (!connection)
        return false;
    duckdb_logical_type integer = duckdb_create_logical_type(DUCKDB_TYPE_BIGINT),
                        *types = NEW_ARRAY(call.arena, duckdb_logical_type, (table->sums + 1));
    for (size_t i = 0; i < (table->sums + 1); i++)
        types[i] = integer;
    duckdb_data_chunk chunk = duckdb_create_data_chunk(types, (table->sums + 1));
    duckdb_appender appender;
    bool ok = duckdb_appender_create(connection, "main", name, &appender) == DuckDBSuccess;
    int64_t **vectors = NEW_ARRAY(call.arena, int64_t *, table->sums + 1);
    for (size_t cursor = 0; ok && table->slots && (ok = fill_chunk(table, keys, chunk, vectors, &cursor)) &&
                            duckdb_data_chunk_get_size(chunk);)
        ok = duckdb_append_data_chunk(appender, chunk) == DuckDBSuccess;
    ok = (ok && duckdb_appender_close(appender) == DuckDBSuccess) || fail(call.err, EIO, "the sums cannot be kept");
    duckdb_appender_destroy(&appender);
    duckdb_destroy_data_chunk(&chunk);
    duckdb_destroy_logical_type(&integer);
    db_return(call.db, connection);
    return ok;
}
