/* A query whose chunks are pulled, for a table function that runs queries of its own. For one thread at a time. */
#pragma once

#include "engine/duck/db.h"

struct db_cursor;
/* It lasts as long as the arena. NULL on failure. */
struct db_cursor *db_cursor_open(struct arena *arena, struct db *db, const char *query, struct error *err);
/* The chunk is NULL at the end, and lasts until the next call. */
bool db_cursor_next(struct db_cursor *cursor, duckdb_data_chunk *chunk, struct error *err);
