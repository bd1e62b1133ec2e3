/* The engine, on one workspace. The headers in this folder, but for internal.h, parameters.h and tuning.h, are all that
 * a door may include. Any thread may use it. */
#pragma once

#include "base/cluster_options.h"
#include "base/error.h"
#include "base/product.h"
#include "base/query_counts.h"
#include "base/stream_facts.h"

struct engine_options {
    const char *state;      /* absolute; NULL for STORE_FOLDER in the workspace */
    const char *users;      /* absolute; NULL for USERS_FILE in the workspace */
    size_t memory, threads; /* 0 for half the machine's memory, and all its cores */
    const char *follows;    /* a follower: the builder's store, and then `state` is this machine's own */
    struct cluster_options cluster;
    const char *redis;      /* a URL, or NULL */
    bool shared;            /* other users have the mount */
    const char *mountpoint; /* which no source may reach; may be NULL */
};

struct engine;
struct engine *engine_open(const char *workspace, struct engine_options options, struct error *err);
/* From now on it keeps up with the files and builds what is due, in threads of its own. */
bool engine_start_background(struct engine *engine, struct error *err);
/* Then waits, for so long at most, until what was last asked is ready to be asked again. */
void engine_await_warmth(struct engine *engine, double seconds);
/* Accepts NULL. Every answer must have been freed, and every arena that holds an outline. */
void engine_close(struct engine *engine);
const char *engine_folder(const struct engine *engine); /* the workspace's */
/* Whether an absolute path leads to something, and not through the mount: a daemon that reads from that hangs. */
bool engine_may_read(const struct engine *engine, const char *path, struct error *err);
bool engine_reaches_store(struct engine *engine, struct error *err);           /* as one in no cluster always does */
bool engine_cluster_facts(struct engine *engine, struct cluster_facts *facts); /* false if it is in none */
struct query_counts engine_query_counts(struct engine *engine);
stream_facts_list engine_stream_facts(struct engine *engine, struct arena *arena); /* as last read; it waits for none */
strings engine_project_names(struct engine *engine, struct arena *arena);

struct store_facts {
    const char *path;
    bool is_writable;
    struct error why_not;
};
/* Fails as engine_open() would, but starts no thread: a daemon asks before it leaves the terminal. */
bool engine_try_open(const char *workspace, struct engine_options options, struct arena *arena,
                     struct store_facts *store, struct error *err);

const char *engine_duckdb_version(void);
/* What Spark's executors run: reads a task from one descriptor, and writes its result to the other. Fails with EBADMSG
 * if it gets no task. */
bool engine_run_task(int input, int output, struct error *err);
