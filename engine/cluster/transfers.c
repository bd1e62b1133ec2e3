/* A request to a store is mostly waiting, so several are made at once. */
#include "engine/cluster/node.h"

#include "base/clock.h"

#define LOOK_SECONDS 0.05
enum { MOST_AT_ONCE = 8 };

struct transfers {
    struct cluster *cluster;
    cuboid_files files;
    transfer *move;
    atomic_size_t next;
    struct cancel cancel; /* the first failure fires it */
    struct error *err;
    pthread_mutex_t lock; /* for the next */
    size_t ended;
    pthread_cond_t has_ended;
};

static void give_up(struct transfers *all, const struct error *err) {
    if (!atomic_exchange(&all->cancel.requested, true))
        *all->err = *err;
}

static void *move_some(void *context) {
    struct transfers *all = context;
    struct error err;
    for (size_t i; (i = all->next++) < all->files.len && !all->cancel.requested;) {
        struct remote_call call = {.arena = arena_new(), .cancel = &all->cancel, .err = &err};
        if (!all->move(call, all->cluster, &all->files.at[i]))
            give_up(all, &err);
        arena_free(call.arena);
    }
    pthread_mutex_lock(&all->lock);
    all->ended++;
    pthread_cond_signal(&all->has_ended);
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

bool transfers_run(struct remote_call call, struct cluster *cluster, cuboid_files files, transfer *move) {
    struct transfers all = {.cluster = cluster,
                            .files = files,
                            .move = move,
                            .cancel.parent = call.cancel,
                            .err = call.err,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .has_ended = PTHREAD_COND_INITIALIZER};
    pthread_t threads[MOST_AT_ONCE];
    size_t count = 0;
    struct error err;
    if (!files.len || !lease_reaches_store(cluster->lease, call.err))
        return !files.len;
    while (count < MIN(files.len, MOST_AT_ONCE) && pthread_create(&threads[count], NULL, move_some, &all) == 0)
        count++;
    pthread_mutex_lock(&all.lock);
    while (all.ended < count) {
        clock_wait(&all.has_ended, &all.lock, LOOK_SECONDS);
        if (all.ended < count && !lease_reaches_store(cluster->lease, &err))
            give_up(&all, &err);
    }
    pthread_mutex_unlock(&all.lock);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return count ? !all.cancel.requested : fail(call.err, EAGAIN, "cannot start a thread");
}
