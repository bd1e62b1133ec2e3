/* Which of an Iceberg snapshot's files of deletes bear on which files of data. */
#pragma once

#include "engine/lake/iceberg_manifest.h"

typedef VEC(const struct iceberg_entry *) iceberg_entry_list;

/* Gives the snapshot a file for each entry of data. They borrow from the entries and from the metadata. */
bool iceberg_deletes_assign(struct remote_call call, const struct iceberg_metadata *metadata,
                            iceberg_entry_list entries, struct lake_snapshot *snapshot);
