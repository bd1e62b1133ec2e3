/* The others' histories are mirrored into the state, where the rest of the engine finds them as it would in a builder's
 * own store. */
#include "engine/cluster/node.h"

#include "base/file.h"
#include "base/text.h"
#include "meta/exchange.h"

#include <unistd.h>

struct histories {
    int64_t shared_id;   /* of the last query in the history that the store has */
    struct map versions; /* in the store, by name: as last mirrored */
};

static void free_versions(void *histories) {
    arena_free(((struct histories *)histories)->versions.arena);
}

struct histories *histories_new(struct arena *arena) {
    struct histories *histories = NEW(arena, struct histories);
    arena_defer(arena, free_versions, histories);
    return histories;
}

static bool give_history(struct cluster *cluster, struct remote_call call) {
    int64_t last = usage_last_id(cluster->catalog);
    const char *path = copy_path(call.arena, cluster, PASSING_FOLDER "/history.sqlite");
    bool ok = last == cluster->histories->shared_id ||
              (folder_make(path_folder(call.arena, path), 0700, call.err) &&
               exchange_write_history(cluster->catalog, path, call.err) &&
               store_upload(call, cluster->store, CONCAT(call.arena, HISTORIES "/", cluster->id, ".sqlite"), path));
    cluster->histories->shared_id = ok ? last : cluster->histories->shared_id;
    unlink(path);
    return ok;
}

static bool take_histories(struct cluster *cluster, struct remote_call call, struct map *versions) {
    const char *folder = copy_path(call.arena, cluster, HISTORIES_FOLDER);
    store_entries entries = {0};
    strings here = {0};
    if (!store_list_own(call, cluster->store, HISTORIES, &entries))
        return false;
    EACH (entry, entries) {
        if (text_starts(path_name(entry->name), cluster->id))
            continue;
        if (!text_equal(map_get(&cluster->histories->versions, entry->name), entry->version) &&
            !store_download(call, cluster->store, entry->name, path_join(call.arena, folder, path_name(entry->name))))
            return false;
        map_put(versions, arena_text(versions->arena, entry->name), arena_text(versions->arena, entry->version));
    }
    folder_list(call.arena, folder, &here, &(struct error){0});
    EACH (name, here) /* a released follower's has a shorter name */
        if (strchr(*name, '-') && !map_get(versions, path_join(call.arena, HISTORIES, *name)))
            unlink(path_join(call.arena, folder, *name));
    return true;
}

bool histories_exchange(struct cluster *cluster, struct remote_call call) {
    struct map versions = {.arena = arena_new()};
    if (!give_history(cluster, call) || !take_histories(cluster, call, &versions)) {
        arena_free(versions.arena);
        return false;
    }
    free_versions(cluster->histories);
    cluster->histories->versions = versions;
    return true;
}
