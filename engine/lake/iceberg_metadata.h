/* An Iceberg table's file of metadata (iceberg.apache.org/spec), in versions 1 and 2 of the format. */
#pragma once

#include "engine/lake/lake.h"

#define ICEBERG_METADATA "metadata"

struct iceberg_metadata {
    const json_t *json;
    const json_t *snapshot; /* the current one; NULL while the table is empty */
    const json_t *name_mapping;
    lake_fields fields;
    const char *schema_version;
};

/* Without a catalog to ask, the files of metadata go by their numbers. A pinned one is both of these. */
struct iceberg_history {
    struct lake_object earliest, latest;
};
bool iceberg_metadata_find(struct remote_call call, const struct lake_folder *folder, const char *pinned,
                           struct iceberg_history *found);
/* Reads the latest. It fails if the earliest is of another table. */
bool iceberg_metadata_read(struct remote_call call, const struct lake_folder *folder, struct iceberg_history history,
                           struct iceberg_metadata *metadata);
/* A column of the current schema or of an earlier one; NULL if there is none. */
const struct lake_field *iceberg_column(struct arena *arena, const struct iceberg_metadata *metadata, int64_t id);
const json_t *iceberg_partition_fields(const struct iceberg_metadata *metadata, int64_t spec_id); /* NULL if unknown */
/* As lake_folder_locate(). A file that lay in the table's folder when it was written is looked for where that is now.
 */
bool iceberg_locate(struct remote_call call, const struct lake_folder *folder, const struct iceberg_metadata *metadata,
                    const char *location, int64_t size, int64_t snapshot_id, struct lake_object *object);
