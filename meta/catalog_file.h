/* Opening the catalog's database, whatever state its file is in. For catalog.c. */
#pragma once

#include "base/error.h"

#include <sqlite3.h>
#include <sys/types.h>

/* Fills the error from the database's last one. A disk that is full or read-only keeps its own code. Always false. */
bool catalog_file_fail(sqlite3 *db, const char *path, struct error *err);
bool catalog_file_is_damaged(sqlite3 *db); /* by its last error */

/* Each of these gives a migrated database that the caller closes, or NULL. */
sqlite3 *catalog_file_open(const char *path, bool *is_damaged, struct error *err);
/* For a store that cannot be written. Without a file, it is empty. */
sqlite3 *catalog_file_copy_to_memory(const char *path, struct error *err);

bool catalog_file_is_sound(const char *path); /* reads all of it; true if that cannot be done now */
/* Renames a damaged file, if it is still the one with this inode, so that the next to open it starts afresh. */
bool catalog_file_set_aside(const char *path, ino_t inode, struct error *err);
