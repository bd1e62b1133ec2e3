/* Reading an SQLite database that is someone else's. In WAL mode an ordinary reader makes -wal and -shm files, which
 * then belong to its user and lock the owner out; and it may miss a commit that the log already has. So such a
 * database is read without locks, and the reading counts only if no checkpoint disturbed it. */
#pragma once

#include "base/error.h"

#include <sqlite3.h>

struct sqlite_file {
    sqlite3 *db; /* even after a failure, for its message */
    struct arena *arena;
    const char *path, *state; /* the second is NULL if SQLite's own locks guard the reading */
};

/* Starts a transaction. The caller closes the database, whatever the outcome. */
bool sqlite_file_open(struct arena *arena, const char *path, struct sqlite_file *file);
bool sqlite_file_was_disturbed(const struct sqlite_file *file);
