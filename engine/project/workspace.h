/* A workspace's projects, each kept up with its files. Any thread may use them. */
#pragma once

#include "engine/exec/spark/spark.h"
#include "engine/project/bound_project.h"
#include "engine/project/coverage.h"
#include "engine/source/watcher.h"

#define STORE_FOLDER ".cuboidfs"
/* How old a look may be. Where the kernel reports changes, that grows with the time that a look takes. */
#define LEAST_LISTING_SECONDS 5.0
#define MOST_LISTING_SECONDS 60.0
#define POLLED_LISTING_SECONDS 2.0
#define FOLLOW_SECONDS 1.0 /* between a follower's looks at the builder's export */

struct workspace_options {
    const char *state;      /* absolute; NULL for STORE_FOLDER in the workspace */
    size_t memory, threads; /* 0 for half the machine's memory, and all its cores */
    const char *follows;    /* a follower: the builder's store, and then `state` is this machine's own */
    const char *redis;      /* a URL, or NULL */
    bool shared;            /* other users have the mount */
    const char *mountpoint; /* which no source may reach; may be NULL */
};

struct workspace {
    const char *folder;
    struct workspace_options options; /* with the defaults filled in */
    struct catalog *catalog;
    const char *builders_store; /* where the cuboids are */
    struct sparks *sparks;
    const char *scratch; /* a folder of this process's own: in the store, unless that cannot be written */
};

/* a bound project and what is built for it. Immutable, and shared by counting references. */
struct snapshot {
    atomic_int references;
    struct arena *arena;
    struct bound_project *bound;
    uint64_t generation;
    int64_t revision; /* of the catalog */
    const struct model_coverage *
        *coverages; /* for each of the bound project's models; NULL where it has none that is good */
};

struct project;

struct workspace *workspace_open(const char *folder, struct workspace_options options, struct error *err);
void workspace_close(struct workspace *workspace); /* accepts NULL */
strings workspace_project_names(struct workspace *workspace, struct arena *arena);
/* NULL if the folder never was a project. It lasts until the workspace is closed. */
struct project *workspace_project(struct workspace *workspace, const char *name);

struct workspace *project_workspace(const struct project *project);
const char *project_name(const struct project *project);
struct model_key project_model_key(const struct project *project, const char *model);
/* The files as they are now, or NULL if it is no project any more; the caller releases it. The generation, if asked
 * for, rises with each change of definitions, data or cuboids. This reads no data, and waits for no query. */
struct manifest *project_manifest(struct project *project, uint64_t *generation);
struct snapshot *project_snapshot(struct project *project, const struct cancel *cancel, struct error *err);
/* First sets the deadline to the project's timeout from now, and gives that. */
struct snapshot *project_snapshot_in_time(struct project *project, struct cancel *cancel, double *timeout,
                                          struct error *err);
bool project_knows_its_tables(struct project *project); /* so that a snapshot would read no source file */
/* A fresh listing, with the files that are left out. */
struct listing project_list_files(const struct project *project, struct arena *arena, const struct table_def *def);
struct blind_spot project_blind_spot(struct project *project); /* why its folders are polled, as of the last look */
/* Makes the next look read the folders again; if `thoroughly`, the next snapshot keeps nothing of the last. */
void project_doubt(struct project *project, bool thoroughly);

void snapshot_release(struct snapshot *snapshot); /* accepts NULL */
const struct model_coverage *snapshot_coverage(const struct snapshot *snapshot, const char *model);
