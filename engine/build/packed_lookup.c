#include "engine/build/packed_lookup.h"

#include "base/text.h"

#include <string.h>

struct kept_lookup {
    struct arena *arena;
    const char *query; /* NULL after a failure */
    struct packed_lookup lookup;
};

struct reading {
    struct arena *arena;
    struct packed_lookup *lookup;
    int64_t *codes;         /* of the row at hand */
    const int64_t **values; /* of the chunk at hand, by column */
};

static bool take(void *context, duckdb_data_chunk chunk) {
    const struct reading *reading = context;
    struct packed_lookup *lookup = reading->lookup;
    size_t size = lookup->width * sizeof(int64_t);
    for (size_t i = 0; i <= lookup->width; i++)
        reading->values[i] = duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, i));
    for (idx_t row = 0, count = duckdb_data_chunk_get_size(chunk); row < count; row++) {
        for (size_t i = 0; i < lookup->width; i++)
            reading->codes[i] = reading->values[i + 1][row];
        size_t last = lookup->combinations.len - 1;
        if (last == NO_MATCH || memcmp(lookup->combinations.at[last], reading->codes, size) != 0)
            PUSH(reading->arena, lookup->combinations, arena_copy(reading->arena, reading->codes, size));
        lookup->combination_of[reading->values[0][row] - lookup->least] = (uint32_t)lookup->combinations.len - 1;
    }
    return true;
}

static bool read_arrays(struct db_call call, const char *query, struct packed_lookup *lookup) {
    struct reading reading = {.arena = call.arena,
                              .lookup = lookup,
                              .codes = NEW_ARRAY(call.arena, int64_t, lookup->width),
                              .values = NEW_ARRAY(call.arena, const int64_t *, lookup->width + 1)};
    lookup->combination_of = NEW_ARRAY(call.arena, uint32_t, lookup->span);
    PUSH(call.arena, lookup->combinations, NEW_ARRAY(call.arena, int64_t, lookup->width));
    return db_stream(call, query, take, &reading);
}

static void forget(void *kept) {
    arena_free(((struct kept_lookup *)kept)->arena);
}

bool packed_lookup_read(struct db_call call, const char *query, struct kept_lookup **kept,
                        struct packed_lookup *lookup) {
    if (!*kept)
        arena_defer(call.arena, forget, *kept = NEW(call.arena, struct kept_lookup));
    if (!text_equal((*kept)->query, query)) {
        forget(*kept);
        **kept = (struct kept_lookup){.arena = call.arena = arena_new(), .lookup = *lookup};
        if (!read_arrays(call, query, &(*kept)->lookup))
            return false;
        (*kept)->query = arena_text(call.arena, query);
    }
    *lookup = (*kept)->lookup;
    return true;
}
