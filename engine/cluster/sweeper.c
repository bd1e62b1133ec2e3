/* Removing from the store what nothing names. A removal cannot be made conditional, so the manifest first condemns the
 * names, which only the builder can make it do. No name is ever used again: whoever removes one of those, however late,
 * does no harm. */
#include "engine/cluster/node.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

#include <math.h>

enum {
    LEASES_BETWEEN = 6,
    MOST_LEASES_OF_WAITING = 360,
    RESTS_FOR_A_WORK = 20,
    MOST_CONDEMNED = 2000,
    MOST_HISTORIES = 100
};

struct sweeper {
    double due_at;
    int64_t known_serial; /* of the condemnation at hand */
    double known_since;
};

struct sweeper *sweeper_new(struct arena *arena) {
    return NEW(arena, struct sweeper);
}

bool sweeper_is_due(const struct cluster *cluster) {
    return clock_seconds() >= cluster->sweeper->due_at;
}

static void condemn(json_t *names, const char *name) {
    json_t *text = json_string(name);
    if (text && json_array_size(names) < MOST_CONDEMNED)
        json_array_append(names, text);
    json_decref(text);
}

static bool condemn_gone_nodes(struct cluster *cluster, struct remote_call call, json_t *names) {
    store_entries nodes = {0}, histories = {0};
    if (!store_list_own(call, cluster->store, NODES, &nodes) ||
        !store_list_own(call, cluster->store, HISTORIES, &histories))
        return false;
    EACH (node, nodes) {
        double silence = peers_silence(cluster, path_name(node->name));
        if (silence > GONE_SECONDS && isfinite(silence))
            condemn(names, node->name);
    }
    for (size_t i = 0; i + MOST_HISTORIES < histories.len; i++) {
        const char *name = path_name(histories.at[i].name);
        if (peers_silence(cluster, arena_slice(call.arena, name, strcspn(name, "."))) > GONE_SECONDS)
            condemn(names, histories.at[i].name);
    }
    return true;
}

/* A file that the store has lost is put back, or else its cuboid is built again. */
static bool restore(struct cluster *cluster, struct remote_call call, const struct cuboid_file *file) {
    const char *path = copy_path(call.arena, cluster, file->path);
    if (cuboid_file_is_intact(path, file))
        return store_upload(call, cluster->store, file->path, path);
    if (cluster_fetch(call, cluster, (cuboid_files){.at = (struct cuboid_file *)file, .len = 1}) ||
        call.err->code != ENOENT)
        return true;
    log_line(LOG_WARNING, "the store has lost %s; it is built again", file->path);
    return cuboids_forget_file(cluster->catalog, file->path, call.err);
}

static bool condemn_unnamed(struct cluster *cluster, struct remote_call call, const char *catalog, json_t *names) {
    struct store store = cluster->store;
    store_entries listed = {0};
    cuboid_files files;
    struct map named = {.arena = call.arena}, found = named;
    if (!store_list_own(call, store, CUBOIDS_FOLDER, &listed) || !store_list_own(call, store, CATALOGS, &listed) ||
        !store_list_own(call, store, PASSING_FOLDER, &listed) ||
        !cuboids_list_files(cluster->catalog, call.arena, &files, NULL, call.err))
        return false;
    if (!replica_is_sound(cluster, catalog, call)) {
        if (call.err->code != ENOENT)
            return false;
        log_line(LOG_WARNING, "%s; this node's catalog takes its place", call.err->message);
        replica_publish_anew(cluster);
        return true; /* until then, the older ones are all that the store has */
    }
    map_put(&named, catalog, catalog);
    EACH (file, files)
        map_put(&named, file->path, file);
    EACH (entry, listed) {
        map_put(&found, entry->name, entry);
        if (!map_get(&named, entry->name))
            condemn(names, entry->name);
    }
    EACH (file, files)
        if (!map_get(&found, file->path) && !restore(cluster, call, file))
            return false;
    return true;
}

bool sweeper_condemn(struct cluster *cluster, struct remote_call call) {
    struct lease_view view = lease_view(cluster->lease, call.arena);
    json_t *names = json_array();
    double began = clock_seconds();
    bool ok = json_is_object(json_object_get(view.manifest, "condemned")) ||
              (condemn_unnamed(cluster, call, view.catalog, names) && condemn_gone_nodes(cluster, call, names) &&
               (!json_array_size(names) ||
                lease_amend(cluster->lease, replica_epoch(cluster),
                            json_pack("{s{sI sI sO}}", "condemned", "serial", (json_int_t)view.serial, "epoch",
                                      (json_int_t)view.epoch, "names", names),
                            call)));
    json_decref(names);
    cluster->sweeper->due_at = clock_seconds() + MAX(LEASES_BETWEEN * cluster->options.lease_seconds,
                                                     RESTS_FOR_A_WORK * (clock_seconds() - began));
    return ok;
}

static bool remove_file(struct remote_call call, struct cluster *cluster, const struct cuboid_file *file) {
    return cluster->store.kind->remove(call, cluster->store, file->path);
}

static bool remove_condemned(struct cluster *cluster, struct remote_call call, const json_t *condemned) {
    const json_t *names = json_object_get(condemned, "names");
    cuboid_files files = {0};
    for (size_t i = 0; i < json_array_size(names); i++)
        PUSH(call.arena, files, (struct cuboid_file){.path = json_string_value(json_array_get(names, i))});
    return transfers_run(call, cluster, files, remove_file) &&
           lease_amend(cluster->lease, replica_epoch(cluster), json_pack("{sn}", "condemned"), call);
}

/* It waits until each node that is alive has a catalog without them. One that was silent, or is stuck, reads its
 * sources instead. */
bool sweeper_remove(struct cluster *cluster, struct remote_call call) {
    struct sweeper *sweeper = cluster->sweeper;
    const json_t *condemned = json_object_get(lease_view(cluster->lease, call.arena).manifest, "condemned");
    int64_t serial = json_integer_value(json_object_get(condemned, "serial"));
    if (serial != sweeper->known_serial)
        *sweeper = (struct sweeper){.due_at = sweeper->due_at, .known_serial = serial, .known_since = clock_seconds()};
    double leases = (clock_seconds() - sweeper->known_since) / cluster->options.lease_seconds;
    if (!serial || leases < 1 || (leases < MOST_LEASES_OF_WAITING && !peers_have_seen(cluster, serial)))
        return true;
    return remove_condemned(cluster, call, condemned);
}

bool sweeper_finish(struct cluster *cluster, struct remote_call call) {
    struct lease_view view = lease_view(cluster->lease, call.arena);
    const json_t *condemned = json_object_get(view.manifest, "condemned");
    int64_t serial = json_integer_value(json_object_get(condemned, "serial"));
    if (!peers_exchange(cluster, call) ||
        (serial && json_integer_value(json_object_get(condemned, "epoch")) < view.epoch &&
         peers_have_seen(cluster, serial) && !remove_condemned(cluster, call, condemned)))
        return false;
    cluster->sweeper->due_at = 0;
    return replica_follow(cluster, call);
}
