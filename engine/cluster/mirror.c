/* The others' histories, and the last good rules, are mirrored into the state, where the rest of the engine finds them
 * as it would in a builder's own store. */
#include "engine/cluster/node.h"

#include "base/file.h"
#include "base/text.h"
#include "meta/exchange.h"

#include <unistd.h>

struct mirror {
    int64_t shared_id; /* of the last query in the history that the store has */
    struct arena *arena;
    struct map versions; /* in the store, by name: as last mirrored */
    struct map rules;    /* their digests then */
};

static void free_maps(void *mirror) {
    arena_free(((struct mirror *)mirror)->arena);
}

struct mirror *mirror_new(struct arena *arena) {
    struct mirror *mirror = NEW(arena, struct mirror);
    arena_defer(arena, free_maps, mirror);
    return mirror;
}

static void note(struct map *map, const char *name, const char *text) {
    if (text)
        map_put(map, arena_text(map->arena, name), arena_text(map->arena, text));
}

static bool give_history(struct cluster *cluster, struct remote_call call) {
    int64_t last = usage_last_id(cluster->catalog);
    const char *path = copy_path(call.arena, cluster, PASSING_FOLDER "/history.sqlite");
    bool ok = last == cluster->mirror->shared_id ||
              (folder_make(path_folder(call.arena, path), 0700, call.err) &&
               exchange_write_history(cluster->catalog, path, call.err) &&
               store_upload(call, cluster->store, CONCAT(call.arena, HISTORIES "/", cluster->id, ".sqlite"), path));
    cluster->mirror->shared_id = ok ? last : cluster->mirror->shared_id;
    unlink(path);
    return ok;
}

static bool take_histories(struct cluster *cluster, struct remote_call call, struct mirror *next) {
    const char *folder = copy_path(call.arena, cluster, HISTORIES_FOLDER);
    store_entries entries = {0};
    strings here = {0};
    if (!store_list_own(call, cluster->store, HISTORIES, &entries))
        return false;
    EACH (entry, entries) {
        if (text_starts(path_name(entry->name), cluster->id))
            continue;
        if (!text_equal(map_get(&cluster->mirror->versions, entry->name), entry->version) &&
            !store_download(call, cluster->store, entry->name, path_join(call.arena, folder, path_name(entry->name))))
            return false;
        note(&next->versions, entry->name, entry->version);
    }
    folder_list(call.arena, folder, &here, &(struct error){0});
    EACH (name, here) /* a released follower's has a shorter name */
        if (strchr(*name, '-') && !map_get(&next->versions, path_join(call.arena, HISTORIES, *name)))
            unlink(path_join(call.arena, folder, *name));
    return true;
}

/* What this node has newly seen goes to the store, and otherwise the store's comes here. At a start, the store's wins.
 */
static bool exchange_rule(struct cluster *cluster, struct remote_call call, struct store_entry entry,
                          struct mirror *next) {
    const char *path = copy_path(call.arena, cluster, entry.name),
               *before = map_get(&cluster->mirror->rules, entry.name),
               *own = file_digest(call.arena, path, &(struct error){0});
    bool is_start = !cluster->mirror->arena;
    if (own && (!entry.version || (!is_start && !text_equal(own, before)))) {
        note(&next->rules, entry.name, own);
        return store_upload(call, cluster->store, entry.name, path);
    }
    if (entry.version && !text_equal(map_get(&cluster->mirror->versions, entry.name), entry.version)) {
        if (!store_download(call, cluster->store, entry.name, path))
            return false;
        const char *old = own;
        if (!text_equal(own = file_digest(call.arena, path, call.err), old))
            folder_remove(copy_path(call.arena, cluster, RULES_BY_FOLDER));
    }
    note(&next->versions, entry.name, entry.version);
    note(&next->rules, entry.name, own);
    return true;
}

static bool exchange_rules(struct cluster *cluster, struct remote_call call, struct mirror *next) {
    store_entries entries = {0};
    strings here = {0}, there = {0};
    if (!cluster->store.kind->list(call, cluster->store, RULES_FOLDER, &entries))
        return false;
    EACH (entry, entries)
        PUSH(call.arena, there, path_name(entry->name));
    folder_list(call.arena, copy_path(call.arena, cluster, RULES_FOLDER), &here, &(struct error){0});
    EACH (name, here)
        if (!text_ends(*name, ".new") && !texts_contain(there, *name)) /* a draft */
            PUSH(call.arena, entries, (struct store_entry){.name = path_join(call.arena, RULES_FOLDER, *name)});
    EACH (entry, entries)
        if (!exchange_rule(cluster, call, *entry, next))
            return false;
    return true;
}

bool mirror_exchange(struct cluster *cluster, struct remote_call call) {
    struct mirror *mirror = cluster->mirror, next = {.arena = arena_new()};
    next.versions.arena = next.rules.arena = next.arena;
    if (!exchange_rules(cluster, call, &next) || !give_history(cluster, call) ||
        !take_histories(cluster, call, &next)) {
        arena_free(next.arena);
        return false;
    }
    next.shared_id = mirror->shared_id;
    arena_free(mirror->arena);
    *mirror = next;
    return true;
}
