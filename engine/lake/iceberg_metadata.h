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

/* Without a catalog to ask, that is the file with the highest number; or the pinned one. */
bool iceberg_metadata_find(struct remote_call call, const struct lake_folder *folder, const char *pinned,
                           struct lake_object *found);
bool iceberg_metadata_read(struct remote_call call, const struct lake_folder *folder, struct lake_object object,
                           struct iceberg_metadata *metadata);
/* A column of the current schema or of an earlier one; NULL if there is none. */
const struct lake_field *iceberg_column(struct arena *arena, const struct iceberg_metadata *metadata, int64_t id);
const json_t *iceberg_partition_fields(const struct iceberg_metadata *metadata, int64_t spec_id); /* NULL if unknown */
/* As lake_folder_locate(). A file that lay in the table's folder when it was written is looked for where that is now.
 */
bool iceberg_locate(struct remote_call call, const struct lake_folder *folder, const struct iceberg_metadata *metadata,
                    const char *location, int64_t size, struct lake_object *object);
