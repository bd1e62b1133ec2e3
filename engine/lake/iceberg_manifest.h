/* An Iceberg manifest: the files of data or of deletes that it holds alive. It never changes. */
#pragma once

#include "engine/lake/iceberg_metadata.h"

enum iceberg_content { ICEBERG_DATA, ICEBERG_POSITION_DELETES, ICEBERG_EQUALITY_DELETES };

/* A column's bounds, read as integers. They mean something only for a type that is stored as one. */
struct iceberg_range {
    int64_t id, least, most;
    bool may_have_nulls;
};

struct iceberg_entry {
    enum iceberg_content content;
    struct lake_object object;
    const char *location; /* as written */
    int64_t sequence;
    const char *partition; /* equal for one spec and equal values; "" if the spec has no fields */
    named_texts constants; /* as in a lake_file */
    VEC(struct iceberg_range) ranges;
    const char *first_target, *last_target; /* bounds on the locations that position deletes name; each may be NULL */
    VEC(int64_t) equality_ids;
};
typedef VEC(struct iceberg_entry) iceberg_entries;

/* What the manifest list says of one. */
struct iceberg_manifest {
    struct lake_object object;
    int64_t sequence, snapshot_id, spec_id; /* its entries may inherit the first two */
    int64_t live_count;                     /* or -1 */
};

/* The object must have been fetched. The entries borrow nothing. */
bool iceberg_manifest_read(struct remote_call call, const struct lake_folder *folder,
                           const struct iceberg_metadata *metadata, const struct iceberg_manifest *manifest,
                           iceberg_entries *entries);
