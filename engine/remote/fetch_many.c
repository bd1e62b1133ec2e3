/* A request to a bucket is mostly waiting, so several are made at once. */
#include "engine/remote/object_cache.h"

enum { MOST_AT_ONCE = 8 };

struct fetching {
    const struct object_cache *cache;
    s3_objects objects;
    bool footers_only;
    const char **paths;
    atomic_size_t next;
    struct cancel cancel; /* the first failure fires it */
    struct error *err;
};

struct fetcher {
    struct fetching *all;
    struct arena *arena;
    pthread_t thread;
};

static void *fetch_some(void *context) {
    const struct fetcher *fetcher = context;
    struct fetching *all = fetcher->all;
    struct error err;
    struct remote_call call = {.arena = fetcher->arena, .cancel = &all->cancel, .err = &err};
    for (size_t i; (i = all->next++) < all->objects.len;) {
        const struct s3_object *object = &all->objects.at[i];
        if (all->footers_only)
            all->paths[i] = object_fetch_footer(call, all->cache, object);
        else if (object_fetch(call, all->cache, object))
            all->paths[i] = object_path(call.arena, all->cache, object);
        if (all->paths[i])
            continue;
        if (!atomic_exchange(&all->cancel.requested, true))
            *all->err = err;
        break;
    }
    return NULL;
}

const char **objects_fetch(struct remote_call call, const struct object_cache *cache, s3_objects objects,
                           bool footers_only) {
    struct fetching all = {.cache = cache,
                           .objects = objects,
                           .footers_only = footers_only,
                           .paths = NEW_ARRAY(call.arena, const char *, objects.len + 1),
                           .cancel.parent = call.cancel,
                           .err = call.err};
    struct fetcher helpers[MOST_AT_ONCE - 1];
    size_t count = 0;
    for (; count + 1 < MIN(objects.len, MOST_AT_ONCE); count++) {
        helpers[count] = (struct fetcher){.all = &all, .arena = arena_new()};
        arena_adopt(call.arena, helpers[count].arena);
        if (pthread_create(&helpers[count].thread, NULL, fetch_some, &helpers[count]) != 0)
            break;
    }
    fetch_some(&(struct fetcher){.all = &all, .arena = call.arena});
    while (count)
        pthread_join(helpers[--count].thread, NULL);
    return all.cancel.requested ? NULL : all.paths;
}
