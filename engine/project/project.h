/* A project, kept up with its files. It publishes snapshots. Taking one costs a look at the kernel's reports and a
 * reference; only if something that the taker reads has changed does it wait, and then only for that.
 * Any thread may use it. README.md here has the whole picture. */
#pragma once

#include "engine/project/snapshot.h"
#include "engine/project/workspace.h"

/* The tables that must be current for a task. The others may be as they were, or not read at all. */
struct reads {
    enum { READS_ALL, READS_NONE, READS_SQL, READS_MODEL } kind;
    const struct tokens *sql;
    const char *model;
};
#define ALL_TABLES ((struct reads){.kind = READS_ALL})
#define NO_TABLES ((struct reads){.kind = READS_NONE})
#define TABLES_IN(tokens) ((struct reads){.kind = READS_SQL, .sql = (tokens)})
#define TABLES_OF(name) ((struct reads){.kind = READS_MODEL, .model = (name)})

struct project *project_new(struct workspace *workspace, const char *name); /* for the workspace, which frees it */
void project_free(struct project *project);

struct workspace *project_workspace(const struct project *project);
const char *project_name(const struct project *project);
const char *project_folder(const struct project *project);
struct model_key project_model_key(const struct project *project, const char *model);

/* The definitions as they are now, which the arena then keeps. This touches no source. Never NULL. */
const struct project_state *project_state(struct project *project, struct arena *arena);
/* Differs whenever what is asked of these tables may have another answer. It lists them if need be, and reads no data.
 */
uint64_t project_version(struct project *project, const struct project_state *state, struct reads reads);
uint64_t project_inputs_version(const struct project_state *state); /* likewise, for all that a build starts from */

/* The caller releases it. */
struct snapshot *project_snapshot(struct project *project, struct reads reads, const struct cancel *cancel,
                                  struct error *err);
/* The same from a state that the caller has just taken. */
struct snapshot *project_snapshot_from(struct project *project, const struct project_state *state, struct reads reads,
                                       const struct cancel *cancel, struct error *err);
/* The same as the snapshot has it, with its catalog. Machines that see the same agree on it. */
struct stamp {
    const char *text;
    uint64_t of_streams; /* of the tables that grow, and then of the catalog too, since neither comes back; else 0 */
};
struct stamp snapshot_stamp(struct arena *arena, const struct snapshot *snapshot, struct reads reads);
/* When the remote tables and the streams among these were last seen to be as the snapshot has them; 0 without any. The
 * snapshot was asked for at the other time. Both are in Unix ms. */
int64_t snapshot_as_of(struct arena *arena, const struct snapshot *snapshot, struct reads reads, int64_t asked_at_ms);
bool project_has_read(struct project *project, struct reads reads); /* so that a snapshot would read no source */
/* For the background: does what the next query would have to. A table that does not grow is opened once its listing has
 * stood still from one call to the next. For one thread at a time. */
void project_refresh(struct project *project, const struct cancel *cancel);

struct blind_spot project_blind_spot(struct project *project); /* why some folder is polled, as of its last listing */
/* The definitions and these tables are read afresh. It waits for the remote ones. */
bool project_doubt(struct project *project, struct reads reads, const struct cancel *cancel, struct error *err);
void project_reset(struct project *project); /* the next snapshot keeps nothing of the last */

/* A project that rests has no DuckDB instances. Taking a snapshot wakes it, and may send another to rest. */
bool project_rest(struct project *project);            /* false if it is making a snapshot */
double project_used_at(const struct project *project); /* on clock_seconds(); 0 while it rests */
bool project_may_wake(struct project *project); /* for the background: it is awake, or no other would have to rest */
