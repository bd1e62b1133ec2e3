#include "engine/remote/database.h"

const struct database_driver *database_driver_for(const struct connection_def *connection) {
    return connection->type == CONNECTION_POSTGRES ? &postgres_driver : &trino_driver;
}

const char *database_name(struct arena *arena, const char *name) {
    struct buf quoted = {.arena = arena};
    buf_quoted(&quoted, '"', name);
    return quoted.bytes;
}

const char *database_table_name(struct arena *arena, const char *dotted, size_t most_parts) {
    const char *dot = most_parts > 1 ? strchr(dotted, '.') : NULL;
    return dot ? CONCAT(arena, database_name(arena, arena_slice(arena, dotted, (size_t)(dot - dotted))), ".",
                        database_table_name(arena, dot + 1, most_parts - 1))
               : database_name(arena, dotted);
}
