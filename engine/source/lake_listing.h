/* The parts of a table of Delta Lake or Iceberg, which its metadata names. */
#pragma once

#include "engine/source/connector.h"

/* What need not be read again for the next listing. For one thread at a time. */
struct lake_memory;
struct lake_memory *lake_memory_new(struct arena *arena); /* it lasts as long as the arena */

const struct lake_format *lake_format_named(const char *format); /* NULL for any other, and for NULL */
/* Whether the table's path names one file of Iceberg's metadata, and so one version of the table. */
bool lake_is_pinned(const struct table_def *def);
/* `at` is where the table's path leads: an absolute path, or a URL. The listing has its cache, if it needs one. */
bool lake_listing_fill(struct remote_call call, const struct attachment *attachment, const struct lake_format *format,
                       const char *at, struct lake_memory *memory, struct listing *listing);
