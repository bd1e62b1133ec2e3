/* Which objects of a bucket a table has now, by the rules that hold for files. */
#pragma once

#include "engine/source/connector.h"

/* The table's path is an object, a prefix that stands for a folder, or a glob. */
bool bucket_listing_fill(struct remote_call call, const struct attachment *attachment, struct listing *listing);
