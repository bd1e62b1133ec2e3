/* A table that is read a piece at a time, each by a query of its own. A piece's objects are fetched just before, and
 * stay in the cache only while it is read, so the table may be larger than the cache. DuckDB asks only for the columns
 * that it needs, but hands over no filters. */
#pragma once

#include "engine/duck/db.h"
#include "engine/remote/object_cache.h"

struct piece {
    const char *select;
    s3_objects objects;
    json_t *range; /* of a log, which is written out just before (log_range.h); or NULL */
    int64_t rows;
};
typedef VEC(struct piece) pieces;

/* A table function. It stands for itself in any process, and holds no secret. `cache` may be NULL without objects. */
const char *pieces_sql(struct arena *arena, columns selected, const struct object_cache *cache, pieces all);
bool pieces_register(struct db *db, struct error *err);
