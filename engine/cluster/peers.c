/* Each node keeps writing nodes/ID, and reads the others'. One is alive while its file keeps changing. */
#include "engine/cluster/node.h"

#include "base/clock.h"
#include "base/document.h"
#include "base/file.h"
#include "base/text.h"
#include "base/tidy.h"
#include "meta/jobs.h"

#include <math.h>
#include <stdlib.h>

enum { LEASES_ALIVE = 3, SIGNS_IN_A_LEASE = 2 };

struct peer {
    const char *id, *version;
    struct node_facts facts;
    int64_t serial;
    double changed_at;
};
typedef VEC(struct peer) peer_list;

struct peers {
    double signed_at; /* these two are peers_exchange()'s own */
    char told[33];    /* a digest */
    pthread_mutex_t lock;
    struct arena *arena;
    peer_list others;
};

static void free_others(void *peers) {
    arena_free(((struct peers *)peers)->arena);
}

struct peers *peers_new(struct arena *arena) {
    struct peers *peers = NEW(arena, struct peers);
    pthread_mutex_init(&peers->lock, NULL);
    arena_defer(arena, free_others, peers);
    return peers;
}

static struct peer peer_copy(struct arena *arena, struct peer peer) {
    peer.id = arena_text(arena, peer.id);
    peer.version = arena_text(arena, peer.version);
    peer.facts.name = arena_text(arena, peer.facts.name);
    return peer;
}

static peer_list others_of(struct cluster *cluster, struct arena *arena) {
    peer_list all = {0};
    pthread_mutex_lock(&cluster->peers->lock);
    EACH (peer, cluster->peers->others)
        PUSH(arena, all, peer_copy(arena, *peer));
    pthread_mutex_unlock(&cluster->peers->lock);
    return all;
}

static const struct peer *find(peer_list list, const char *id) {
    EACH (peer, list)
        if (text_equal(peer->id, id))
            return peer;
    return NULL;
}

/* The builder also signs whenever a job has moved on. */
static bool sign(struct cluster *cluster, struct lease_view view, struct remote_call call) {
    struct peers *peers = cluster->peers;
    const char *jobs = replica_epoch(cluster) ? jobs_tell(cluster->catalog, call.arena, call.err) : NULL,
               *told = digest_of(call.arena, jobs ? jobs : "");
    if (clock_seconds() < peers->signed_at + cluster->options.lease_seconds / SIGNS_IN_A_LEASE &&
        text_equal(told, peers->told))
        return true;
    struct buf text = {.arena = call.arena};
    tidy_json(&text,
              json_in_arena(call.arena, json_pack("{so sI sI sI so}", "node", json_text(cluster->options.node), "epoch",
                                                  (json_int_t)view.epoch, "serial", (json_int_t)replica_serial(cluster),
                                                  "at", (json_int_t)clock_unix_ms(), "jobs", json_text(jobs))));
    if (!cluster->store.kind->put(call, cluster->store, path_join(call.arena, NODES, cluster->id), cell_of(text.bytes)))
        return false;
    peers->signed_at = clock_seconds();
    memcpy(peers->told, told, sizeof peers->told);
    return true;
}

static bool read_peer(struct cluster *cluster, struct remote_call call, struct store_entry entry, struct peer *peer) {
    const char *text = store_read(call, cluster->store, entry.name), *name;
    json_t *json = text ? json_in_arena(call.arena, json_loads(text, 0, NULL)) : NULL;
    json_int_t epoch, serial, at;
    if (json_unpack(json, "{ss sI sI sI}", "node", &name, "epoch", &epoch, "serial", &serial, "at", &at) != 0)
        return false;
    *peer = (struct peer){.id = path_name(entry.name),
                          .version = entry.version,
                          .facts = {.name = name, .epoch = epoch, .seen_at_ms = at},
                          .serial = serial,
                          .changed_at = clock_seconds()};
    struct lease_view view = lease_view(cluster->lease, call.arena);
    const char *jobs = json_string_value(json_object_get(json, "jobs"));
    if (jobs && !view.is_mine && epoch == view.epoch)
        jobs_hear(cluster->catalog, jobs, call.err);
    return true;
}

bool peers_exchange(struct cluster *cluster, struct remote_call call) {
    struct lease_view view = lease_view(cluster->lease, call.arena);
    store_entries entries = {0};
    if (!sign(cluster, view, call) || !store_list_own(call, cluster->store, NODES, &entries))
        return false;
    struct arena *arena = arena_new();
    peer_list before = others_of(cluster, call.arena), now = {0};
    EACH (entry, entries) {
        const struct peer *known = find(before, path_name(entry->name));
        struct peer peer;
        if (text_equal(path_name(entry->name), cluster->id))
            continue;
        if (!(known && text_equal(known->version, entry->version)) && read_peer(cluster, call, *entry, &peer)) {
            /* At first sight there is only its clock to go by. If that is wrong, its next sign puts it right. */
            if (!known && (double)(clock_unix_ms() - peer.facts.seen_at_ms) / 1000 > GONE_SECONDS)
                peer.changed_at -= GONE_SECONDS;
            known = &peer;
        }
        if (known)
            PUSH(arena, now, peer_copy(arena, *known));
    }
    pthread_mutex_lock(&cluster->peers->lock);
    arena_free(cluster->peers->arena);
    cluster->peers->arena = arena;
    cluster->peers->others = now;
    pthread_mutex_unlock(&cluster->peers->lock);
    return true;
}

void peers_leave(struct cluster *cluster, struct remote_call call) {
    cluster->store.kind->remove(call, cluster->store, path_join(call.arena, NODES, cluster->id));
}

double peers_silence(struct cluster *cluster, const char *id) {
    pthread_mutex_lock(&cluster->peers->lock);
    const struct peer *peer = find(cluster->peers->others, id);
    double seconds = peer ? clock_seconds() - peer->changed_at : INFINITY;
    pthread_mutex_unlock(&cluster->peers->lock);
    return text_equal(id, cluster->id) ? 0 : seconds;
}

bool peers_have_seen(struct cluster *cluster, int64_t serial) {
    pthread_mutex_lock(&cluster->peers->lock);
    bool have = cluster->peers->arena;
    EACH (peer, cluster->peers->others)
        have &= peer->serial >= serial ||
                clock_seconds() > peer->changed_at + LEASES_ALIVE * cluster->options.lease_seconds;
    pthread_mutex_unlock(&cluster->peers->lock);
    return have;
}

static int compare_nodes(const void *left, const void *right) {
    const struct node_facts *a = left, *b = right;
    int by_name = strcmp(a->name, b->name);
    if (by_name || a->is_builder != b->is_builder)
        return by_name ? by_name : b->is_builder - a->is_builder;
    return (a->seen_at_ms < b->seen_at_ms) - (a->seen_at_ms > b->seen_at_ms);
}

/* A node that has come back with an empty state has two files for a while. */
node_facts_list cluster_nodes(struct cluster *cluster, struct arena *arena) {
    struct lease_view view = lease_view(cluster->lease, arena);
    peer_list others = others_of(cluster, arena);
    node_facts_list all = {0}, distinct = {0};
    PUSH(arena, all,
         (struct node_facts){cluster->options.node, lease_held(cluster->lease), view.epoch, clock_unix_ms()});
    EACH (peer, others) {
        peer->facts.is_builder = text_equal(peer->id, view.builder_id);
        peer->facts.epoch = peer->facts.is_builder ? view.epoch : peer->facts.epoch;
        PUSH(arena, all, peer->facts);
    }
    if (view.builder && !text_equal(view.builder_id, cluster->id) && !find(others, view.builder_id))
        PUSH(arena, all, (struct node_facts){.name = view.builder, .is_builder = true, .epoch = view.epoch});
    qsort(all.at, all.len, sizeof *all.at, compare_nodes);
    EACH (node, all)
        if (node == all.at || !text_equal(node->name, node[-1].name))
            PUSH(arena, distinct, *node);
    return distinct;
}
