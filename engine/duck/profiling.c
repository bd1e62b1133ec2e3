#include "engine/duck/profiling.h"

#include "base/text.h"

#include <stdlib.h>

static const char *metric(struct arena *arena, duckdb_profiling_info node, const char *key) {
    duckdb_value value = duckdb_profiling_info_get_value(node, key);
    char *text = value ? duckdb_get_varchar(value) : NULL;
    const char *copy = arena_text(arena, text ? text : "");
    duckdb_free(text);
    duckdb_destroy_value(&value);
    return copy;
}

static void add_inputs(struct profile *profile, duckdb_profiling_info node, unsigned depth) {
    struct arena *arena = profile->arena;
    for (idx_t i = 0; i < duckdb_profiling_info_get_child_count(node); i++) {
        duckdb_profiling_info input = duckdb_profiling_info_get_child(node, i);
        const char *type = text_lower(arena, metric(arena, input, "OPERATOR_TYPE"));
        PUSH(arena, profile->operators,
             (struct operator_time){.name = text_join(arena, text_split(arena, type, "_"), " "),
                                    .depth = depth,
                                    .seconds = strtod(metric(arena, input, "OPERATOR_TIMING"), NULL),
                                    .rows = strtoll(metric(arena, input, "OPERATOR_CARDINALITY"), NULL, 10)});
        add_inputs(profile, input, depth + 1);
    }
}

void profiling_read(duckdb_connection connection, struct profile *profile) {
    duckdb_profiling_info query = duckdb_get_profiling_info(connection);
    if (query)
        add_inputs(profile, query, 0);
}
