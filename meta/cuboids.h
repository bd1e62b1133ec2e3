/* The catalog's record of what is built.
 *
 * A slice is the rows that one version of one fact file has in one segment. A batch is a set of slices that was
 * read and joined once, with what was learned about each join. A cuboid is one index over one batch. So a cuboid
 * is right for exactly as long as its slices' files and its lookups stay as they were, whatever else changes. */
#pragma once

#include "meta/catalog.h"

#define CUBOIDS_FOLDER "cuboids"     /* in the store */
#define SPARK_FOLDER "spark"         /* in the builder's store, which the cluster must see under the same path */
#define BUILD_LOCK_FILE "build.lock" /* in the store; whoever changes these records holds it, by flock() */
#define PUBLISHED_FILE "published"   /* in the store; touched after each change, for processes that watch */

/* Among a cuboid's states, unless release 0.1 built it. A later correction of values needs a mark of its own. */
#define BUILT_AFTER_0_1 "#2"

struct model_key {
    struct catalog *catalog;
    const char *project, *model;
};

struct slice_record {
    int64_t id, rows;
    const char *file_key, *segment; /* a file without rows has one slice, of no rows, in segment "" */
    const char *earliest, *latest;  /* of the time column, as text; NULL when it has no values */
    bool has_null;                  /* in the time column */
    const char *by_value;
};
typedef VEC(struct slice_record) slice_records;

struct join_record {
    const char *signature, *version; /* of the join's definition, and of the lookup table's data */
    int64_t unmatched, multiplied;   /* rows that found no match; rows that found several */
};
typedef VEC(struct join_record) join_records;

struct cuboid_file {
    const char *path, *digest; /* the path is relative to the store */
    int64_t bytes, mtime;
};
typedef VEC(struct cuboid_file) cuboid_files;
bool cuboid_file_is_intact(const char *path, const struct cuboid_file *file); /* what is at that absolute path */

struct cuboid_record {
    int64_t id, rows;
    const char *keys_digest; /* a digest of its keys and their order */
    const char *states;      /* its columns besides the keys, with a space between each two */
    int64_t expires_at;      /* 0 if the last finished build wanted it */
    cuboid_files files;      /* one for each shard */
};

struct batch_record {
    int64_t id, built_at;
    const char *segment, *segmentation;
    VEC(int64_t) slice_ids;
    join_records joins;
    VEC(struct cuboid_record) cuboids;
};
typedef VEC(struct batch_record) batch_records;

struct model_records {
    slice_records slices;  /* by id */
    batch_records batches; /* oldest first; withdrawn cuboids are left out */
};

/* A number that changes whenever the project's records do. */
bool cuboids_revision(struct catalog *catalog, const char *project, int64_t *revision, struct error *err);
bool cuboids_load(struct model_key key, struct arena *arena, struct model_records *records, struct error *err);

/* Each of these is one transaction, for the holder of the build lock. Files must be synced already. */
bool cuboids_add_slices(struct model_key key, slice_records slices, struct error *err);
struct slice_fusion {
    struct slice_record fused; /* it has the rows of these: */
    VEC(int64_t) parts;
};
typedef VEC(struct slice_fusion) slice_fusions;
/* Each batch that has a kept cuboid gets the new slice in place of its parts. */
bool cuboids_fuse_slices(struct model_key key, slice_fusions fusions, struct error *err);
struct retention {
    int64_t id, expires_at; /* 0 keeps it */
    bool withdrawn;         /* no new query may use it, though it is not outdated */
};
typedef VEC(struct retention) retentions;
/* A batch with an id gains cuboids; one without is new. */
bool cuboids_publish(struct model_key key, batch_records batches, retentions changes, struct error *err);
void cuboids_wake_watchers(struct catalog *catalog);

/* Sets an expiry on the cuboids of each model that `exists` does not know. */
bool cuboids_expire_orphans(struct catalog *catalog, bool (*exists)(void *, const char *project, const char *model),
                            void *context, int64_t expires_at, struct error *err);
/* Forgets the cuboids that expired by `now`, and lists the paths of all that remain. */
bool cuboids_sweep(struct catalog *catalog, int64_t now, struct arena *arena, strings *kept_paths, struct error *err);
/* Forgets those of these slices that no batch has. */
bool cuboids_forget_slices(struct model_key key, slice_records slices, struct error *err);

/* Of all projects together. The first differs whenever a revision does. */
const char *cuboids_revisions(struct catalog *catalog, struct arena *arena, struct error *err); /* NULL on failure */
bool cuboids_revise_all(struct catalog *catalog, struct error *err); /* gives each another revision */
/* The newest first, but those that are to expire after all the others. *kept_count, which may be NULL, counts the
 * others. */
bool cuboids_list_files(struct catalog *catalog, struct arena *arena, cuboid_files *files, size_t *kept_count,
                        struct error *err);
bool cuboids_forget_file(struct catalog *catalog, const char *path, struct error *err); /* with its whole cuboid */
