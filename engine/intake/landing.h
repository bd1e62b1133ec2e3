/* Writing to the folder that a topic lands in. */
#pragma once

#include "engine/source/landed.h"

/* Makes the folder if need be, and takes it for this process until the arena is freed. Fails with EBUSY if another has
 * it. Gives a descriptor whose file has no name any more once the folder has been deleted; or -1. */
int landing_claim(struct arena *arena, const char *folder, struct error *err);
/* Writes a query's rows as this file, and sets its time. It appears whole or not at all; the caller syncs the folder.
 */
bool landing_write(struct db_call call, const char *folder, const char *rows, struct landed_file *file);

/* Merges small files, and later removes those that others cover. `covered_since` is its own from one call to the next,
 * and starts as all zeroes; its caller frees the arena that it gets. */
bool landing_compact(struct db_call call, const char *folder, struct map *covered_since);
