/* Which files a table has now. This reads folders and nothing else. */
#pragma once

#include "engine/source/connector.h"
#include "engine/source/folder_cache.h"

/* The table's path is a file, a folder, or a glob with *, ?, [...] and ** for any depth of folders. With a cache, all
 * whose change could change the listing is watched. Without one, the files that are left out are listed too. For the
 * folder of a lake table, the listing has only the root and its format. */
struct listing file_listing_make(struct arena *arena, const struct table_def *def, const struct source_context *context,
                                 struct folder_cache *cache);
bool file_is_unchanged(const struct part *file, struct error *err); /* fails with ESTALE */
