/* One node among several that share a store. See README.md here. Any thread may use it. */
#pragma once

#include "base/cluster_options.h"
#include "engine/remote/http.h"
#include "meta/cuboids.h"

/* Fails if the folder is a shared store, or is to be this one (which may be NULL): a state's sweep would empty it. */
bool cluster_allows_state(const char *state, const char *store, struct error *err);
/* Reads what the store has into the catalog, which it borrows. It starts no thread and takes no lease. If the store
 * cannot be reached, that fails only for a state that has never been in it. */
struct cluster *cluster_open(struct cluster_options options, struct catalog *catalog, struct error *err);
/* In a process whose threads all block SIGCONT, a builder steps down when it wakes from a pause. */
bool cluster_start(struct cluster *cluster, struct error *err);
void cluster_close(struct cluster *cluster); /* gives up its lease; accepts NULL. No build may be running */

/* 0 unless this node is the builder now. It is another number each time that it has become it. */
int64_t cluster_term(struct cluster *cluster);
bool cluster_await_term(struct cluster *cluster, const struct cancel *cancel, struct error *err); /* for two leases */
void cluster_resign(struct cluster *cluster); /* gives another node its chance, when this one cannot write */
bool cluster_reaches_store(struct cluster *cluster, struct error *err);

/* Puts these files in the state, where they stay for as long as the call's arena lasts. */
bool cluster_fetch(struct remote_call call, struct cluster *cluster, cuboid_files files);
/* These two are for the holder of the build lock. The first gives the store all that the catalog has gained, and gives
 * the name of the catalog there; NULL on failure. The second is for files that were put there from elsewhere. */
const char *cluster_publish(struct remote_call call, struct cluster *cluster);
void cluster_note_stored(struct cluster *cluster, cuboid_files files);

/* Lines for a model's ctl go to the builder, which obeys each request at most once. */
struct request_to_builder {
    const char *project, *model, *lines;
};
bool cluster_request(struct remote_call call, struct cluster *cluster, struct request_to_builder request);
struct obedience {
    void *context;
    void (*obey)(void *context, struct request_to_builder request);
};
void cluster_obey(struct cluster *cluster, struct obedience obedience); /* all zeroes ends it, and waits for that */

struct node_facts {
    const char *name;
    bool is_builder;
    int64_t epoch, seen_at_ms; /* as far as it knew; by its own clock */
};
typedef VEC(struct node_facts) node_facts_list;
node_facts_list cluster_nodes(struct cluster *cluster, struct arena *arena); /* by name */
struct cluster_facts cluster_facts(struct cluster *cluster);
