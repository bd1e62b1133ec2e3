#include "engine/remote/database.h"

#include "base/text.h"

const struct database_driver *database_driver_for(const struct connection_def *connection) {
    return connection->type == CONNECTION_POSTGRES ? &postgres_driver : &trino_driver;
}

const char *database_name(struct arena *arena, const char *name) {
    struct buf quoted = {.arena = arena};
    buf_quoted(&quoted, '"', name);
    return quoted.bytes;
}

const char *database_table_name(struct arena *arena, const char *dotted) {
    strings parts = text_split(arena, dotted, ".");
    EACH (part, parts)
        *part = database_name(arena, *part);
    return text_join(arena, parts, ".");
}
