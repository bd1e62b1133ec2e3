/* What the files of this folder share. Private to it. */
#pragma once

#include "base/map.h"
#include "engine/cluster/cluster.h"
#include "engine/cluster/lease.h"

#include <limits.h>

/* In the store, beside CUBOIDS_FOLDER and RULES_FOLDER. */
#define CATALOGS "catalogs"
#define NODES "nodes"
#define HISTORIES "histories"
#define REQUESTS "requests"

#define GONE_SECONDS 3600.0 /* of silence, after which a node leaves the list */

struct cluster {
    struct arena *arena;
    struct cluster_options options;
    struct catalog *catalog;
    struct store store;
    const char *id; /* of the state */
    struct lease *lease;
    struct copies *copies;
    struct replica *replica;
    struct peers *peers;
    struct histories *histories;
    struct shared_rules *rules;
    struct sweeper *sweeper;
    struct chores *chores;
    int state_lock;
    bool has_noted_store;       /* in the state; the lease's chore's own */
    _Atomic double rests_until; /* it takes no lease before then */

    pthread_mutex_t obeying; /* guards the rest, and is held over each call */
    struct obedience obedience;
    char claimed[NAME_MAX + 1]; /* a request that this node has tried to take, and has not obeyed */
    int64_t claimed_in;         /* the epoch */
};

/* transfers.c. Does one thing for each file, several at a time. It gives up when the store cannot be reached. */
typedef bool transfer(struct remote_call call, struct cluster *cluster, const struct cuboid_file *file);
bool transfers_run(struct remote_call call, struct cluster *cluster, cuboid_files files, transfer *move);

/* copies.c: this node's copies of cuboid files. */
struct copies *copies_new(struct arena *arena);
const char *copy_path(struct arena *arena, const struct cluster *cluster, const char *name);
/* For the holder of the build lock, while the store has all that the catalog names. */
void copies_trim(struct cluster *cluster);
bool copies_need_trimming(struct cluster *cluster);
bool copies_prefetch(struct cluster *cluster, struct remote_call call);

/* replica.c: the node's catalog, as a replica of the store's. */
struct replica *replica_new(struct arena *arena);
bool replica_follow(struct cluster *cluster, struct remote_call call); /* or publishes, and sweeps */
int64_t replica_serial(struct cluster *cluster);                       /* of the latest manifest that it has taken in */
int64_t replica_epoch(struct cluster *cluster); /* in which it has taken over as the builder; or 0 */
/* These two are for the sweeper. The first fails with ENOENT if the store's catalog is lost or damaged. */
bool replica_is_sound(struct cluster *cluster, const char *name, struct remote_call call);
void replica_publish_anew(struct cluster *cluster);

/* sweeper.c. The first is for the holder of the build lock, whose catalog the manifest has. */
struct sweeper *sweeper_new(struct arena *arena);
bool sweeper_is_due(const struct cluster *cluster);
bool sweeper_condemn(struct cluster *cluster, struct remote_call call);
bool sweeper_remove(struct cluster *cluster, struct remote_call call);
/* For a builder too brief to wait, once its threads have ended: it removes what an earlier one has condemned, and
 * condemns for the next. */
bool sweeper_finish(struct cluster *cluster, struct remote_call call);

/* peers.c: each node's sign of life. */
struct peers *peers_new(struct arena *arena);
bool peers_exchange(struct cluster *cluster, struct remote_call call);
void peers_leave(struct cluster *cluster, struct remote_call call);
double peers_silence(struct cluster *cluster, const char *id); /* in seconds; INFINITY for one that is not listed */
bool peers_have_seen(struct cluster *cluster, int64_t serial); /* all that are alive */

/* histories.c and shared_rules.c: what each node both gives and takes. */
struct histories *histories_new(struct arena *arena);
bool histories_exchange(struct cluster *cluster, struct remote_call call);
struct shared_rules *shared_rules_new(struct arena *arena);
bool shared_rules_exchange(struct cluster *cluster, struct remote_call call);

/* requests.c */
bool requests_take(struct cluster *cluster, struct remote_call call);
