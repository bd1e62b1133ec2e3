/* Delta Lake's log, replayed (PROTOCOL.md of delta-io/delta): the latest checkpoint, and each commit after it. */
#pragma once

#include "base/map.h"
#include "engine/lake/lake.h"

#define DELTA_LOG "_delta_log"

/* Where a deletion vector is, as an "add" action says. */
struct vector_place {
    const char *storage, *where; /* NULL without a vector */
    int64_t offset, size, cardinality;
};

struct delta_file {
    const char *location; /* resolved */
    int64_t size, modified;
    named_texts partition_values;
    struct vector_place vector;
    const struct lake_file *made; /* the caller's to keep, for the metadata that it was made under */
    const json_t *made_under;
};

struct delta_log {
    struct arena *arena; /* has all of this. It only grows, so snapshots may share it */
    const json_t *protocol, *metadata;
    struct map files; /* -> struct delta_file */
    int64_t version;
    const char *last_name, *last_version; /* of the last file of the log that was read */
    size_t actions;                       /* that have taken memory */
};

/* Reads what is new in the log. It starts over if the table has been replaced. `*log` may be NULL, and is after a
 * failure. The caller frees its arena. */
bool delta_log_update(struct remote_call call, const struct lake_folder *folder, struct delta_log **log);
