/* Joining a store, and the threads that keep up with it. */
#include "engine/cluster/node.h"

#include "base/background.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#define ID_FILE "node-id"
#define SEEN_FILE "store-seen" /* where this state last found a manifest */
#define USUAL_LEASE_SECONDS 10.0
#define USUAL_CACHE_BYTES (INT64_C(10) << 30)
#define PARTING_SECONDS 3.0

static void step_down(struct cluster *cluster, double leases_of_rest, const char *why) {
    if (!lease_held(cluster->lease))
        return;
    log_line(LOG_WARNING, "this node %s, and leaves building to another for a while", why);
    cluster->rests_until = clock_seconds() + leases_of_rest * cluster->options.lease_seconds;
    lease_release(cluster->lease);
}

static bool has_seen_store(struct cluster *cluster, struct arena *arena) {
    struct buf where = {.arena = arena};
    return file_read(copy_path(arena, cluster, SEEN_FILE), PATH_MAX, &where, &(struct error){0}) &&
           text_equal(buf_text(&where), cluster->store.where);
}

static void note_store(struct cluster *cluster, struct arena *arena) {
    if (!cluster->has_noted_store && lease_view(cluster->lease, arena).manifest)
        cluster->has_noted_store = file_replace(copy_path(arena, cluster, SEEN_FILE), cluster->store.where,
                                                strlen(cluster->store.where), &(struct error){0});
}

/* Whatever stopped the process may do so again, and each time it would hold up every node's builds. */
static bool tend_lease(struct cluster *cluster, struct remote_call call) {
    sigset_t waking;
    sigemptyset(&waking);
    sigaddset(&waking, SIGCONT);
    if (sigtimedwait(&waking, NULL, &(struct timespec){0}) == SIGCONT && cluster_nodes(cluster, call.arena).len > 1)
        step_down(cluster, 1, "was paused");
    bool ok = lease_tend(cluster->lease, cluster->options.may_build && clock_seconds() >= cluster->rests_until, call);
    note_store(cluster, call.arena);
    return ok;
}

/* Each has a thread, so that none holds up another. */
static const struct chore {
    bool (*work)(struct cluster *cluster, struct remote_call call);
    double leases, most_seconds; /* between two */
    bool needs_store;
} all_chores[] = {
    {tend_lease, 1.0 / 8, 0.5, false},       {replica_follow, 1.0 / 16, 0.25, false},
    {copies_prefetch, 1.0 / 16, 0.25, true}, {peers_exchange, 1.0 / 4, 1, true},
    {requests_take, 1.0 / 4, 1, true},       {shared_rules_exchange, 1.0 / 4, 1, true},
    {histories_exchange, 1, 10, true},
};

struct worker {
    struct cluster *cluster;
    const struct chore *chore;
    struct background background;
};

struct chores {
    pthread_mutex_t lock; /* for the next */
    struct error trouble; /* the latest in taking the lease or the catalog */
    struct worker workers[COUNT_OF(all_chores)];
    size_t count;
};

/* Until there is a manifest, nothing else is written there. */
static bool has_store(struct cluster *cluster, struct arena *arena) {
    return lease_reaches_store(cluster->lease, &(struct error){0}) && lease_view(cluster->lease, arena).manifest;
}

/* Their ends may differ each time, in a file's name or how long a request took. */
static bool is_alike(const struct error *a, const struct error *b) {
    enum { TELLING_BYTES = 24 };
    return strncmp(a->message, b->message, TELLING_BYTES) == 0;
}

static void *work(void *context) {
    struct worker *worker = context;
    const struct chore *chore = worker->chore;
    const struct cancel *stop = &worker->background.stop;
    struct error err, last = {0};
    while (!cancel_fired(stop)) {
        struct remote_call call = {.arena = arena_new(), .cancel = stop, .err = &err};
        bool is_due = !chore->needs_store || has_store(worker->cluster, call.arena),
             fails = is_due && !chore->work(worker->cluster, call);
        if (fails && !is_alike(&err, &last) && !cancel_fired(stop))
            log_line(LOG_WARNING, "the store: %s", err.message);
        if (fails && !chore->needs_store) {
            pthread_mutex_lock(&worker->cluster->chores->lock);
            worker->cluster->chores->trouble = err;
            pthread_mutex_unlock(&worker->cluster->chores->lock);
        }
        last = fails ? err : (struct error){0};
        arena_free(call.arena);
        background_rest(&worker->background,
                        MIN(chore->leases * worker->cluster->options.lease_seconds, chore->most_seconds));
    }
    return NULL;
}

static struct cluster_options with_defaults(struct arena *arena, struct cluster_options options) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    options.node = arena_text(arena, options.node ? options.node : host);
    options.lease_seconds = options.lease_seconds ? options.lease_seconds : USUAL_LEASE_SECONDS;
    options.cache_bytes = options.cache_bytes ? options.cache_bytes : USUAL_CACHE_BYTES;
    return options;
}

bool cluster_allows_state(const char *state, const char *store, struct error *err) {
    struct arena *arena = arena_new();
    bool is_store = access(path_join(arena, state, folder_store.manifest), F_OK) == 0 ||
                    (store && text_equal(store_at(arena, store).where, store_at(arena, state).where));
    arena_free(arena);
    if (!is_store)
        return true;
    error_set(err, EINVAL, "%s is a store that nodes share, and cannot be one node's state", state);
    error_hint(err, "name it with store=, and another folder with state=");
    return false;
}

static bool claim_state(struct cluster *cluster, struct error *err) {
    const char *path = copy_path(cluster->arena, cluster, "node.lock");
    if (!catalog_is_writable(cluster->catalog, err))
        return false;
    if ((cluster->state_lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return fail_errno(err, "cannot open %s", path);
    for (double until = clock_seconds() + 2; flock(cluster->state_lock, LOCK_EX | LOCK_NB) != 0; clock_sleep(0.02)) {
        if (clock_seconds() > until) {
            error_set(err, EBUSY, "another node has its state in %s", catalog_folder(cluster->catalog));
            error_hint(err, "give this one its own with -o state=DIR");
            return false;
        }
    }
    folder_remove(copy_path(cluster->arena, cluster, PASSING_FOLDER));
    return true;
}

/* Taking in the store's catalog would drop them. */
static bool has_no_cuboids_to_lose(struct cluster *cluster, struct remote_call call) {
    cuboid_files own;
    if (!cuboids_list_files(cluster->catalog, call.arena, &own, NULL, call.err))
        return false;
    if (!own.len || !lease_view(cluster->lease, call.arena).catalog)
        return true;
    error_set(call.err, EEXIST, "%s has cuboids of its own, and so has %s", catalog_folder(cluster->catalog),
              cluster->store.where);
    error_hint(
        call.err,
        "to use the store's, give this node an empty folder with -o state=DIR; to move these, name an empty store");
    return false;
}

/* A new state must have the last good rules before it answers anyone. */
static bool join(struct cluster *cluster, bool is_new, bool may_begin, struct remote_call call) {
    bool ok = (!may_begin || cluster->store.kind->check(call, cluster->store)) &&
              lease_tend(cluster->lease, false, call) && (!is_new || has_no_cuboids_to_lose(cluster, call)) &&
              shared_rules_exchange(cluster, call) &&
              (!has_store(cluster, call.arena) ||
               (histories_exchange(cluster, call) && (replica_follow(cluster, call) || call.err->code == ENOENT)));
    if (ok)
        return !is_new ||
               file_replace(copy_path(call.arena, cluster, ID_FILE), cluster->id, strlen(cluster->id), call.err);
    if (is_new || call.err->code == ENOTSUP)
        return false;
    log_line(LOG_WARNING, "the store: %s; answering from this node's copies", call.err->message);
    return true;
}

struct cluster *cluster_open(struct cluster_options options, struct catalog *catalog, struct error *err) {
    struct arena *arena = arena_new();
    struct cluster *cluster = NEW(arena, struct cluster);
    *cluster = (struct cluster){.arena = arena,
                                .options = with_defaults(arena, options),
                                .catalog = catalog,
                                .store = store_at(arena, options.store),
                                .copies = copies_new(arena),
                                .replica = replica_new(arena),
                                .peers = peers_new(arena),
                                .histories = histories_new(arena),
                                .rules = shared_rules_new(arena),
                                .sweeper = sweeper_new(arena),
                                .state_lock = -1,
                                .obeying = PTHREAD_MUTEX_INITIALIZER};
    struct buf id = {.arena = arena};
    bool is_new = !file_read(copy_path(arena, cluster, ID_FILE), NAME_MAX, &id, err) || !id.len;
    cluster->id = is_new ? unique_name(arena) : id.bytes;
    /* A daemon may start before its volume is mounted. */
    bool needs_manifest = options.is_daemon && has_seen_store(cluster, arena);
    cluster->lease = lease_new(arena, cluster->store,
                               (struct candidate){.node = cluster->options.node,
                                                  .id = cluster->id,
                                                  .lease_seconds = cluster->options.lease_seconds,
                                                  .needs_manifest = needs_manifest});
    catalog_set_shared(catalog);
    struct remote_call call = {.arena = arena_new(), .err = err};
    bool ok = claim_state(cluster, err) && join(cluster, is_new, options.may_build && !needs_manifest, call);
    arena_free(call.arena);
    if (ok)
        return cluster;
    cluster_close(cluster);
    return NULL;
}

/* The first look is taken here, so that the node knows its role from its first answer on. */
bool cluster_start(struct cluster *cluster, struct error *err) {
    struct chores *chores = cluster->chores = NEW(cluster->arena, struct chores);
    pthread_mutex_init(&chores->lock, NULL);
    struct remote_call call = {.arena = arena_new(), .err = err};
    if (cluster_reaches_store(cluster, err))
        tend_lease(cluster, call);
    arena_free(call.arena);
    for (; chores->count < COUNT_OF(all_chores); chores->count++) {
        struct worker *worker = &chores->workers[chores->count];
        *worker = (struct worker){.cluster = cluster, .chore = &all_chores[chores->count]};
        if (!background_start(&worker->background, work, worker, err))
            return false;
    }
    return true;
}

static void leave(struct cluster *cluster) {
    struct chores *chores = cluster->chores;
    for (size_t i = 0; i < chores->count; i++)
        background_interrupt(&chores->workers[i].background);
    while (chores->count)
        background_stop(&chores->workers[--chores->count].background);
    struct remote_call call = {.arena = arena_new(), .err = &(struct error){0}};
    if (!cluster->options.is_daemon && replica_epoch(cluster)) {
        call.cancel = &(struct cancel){.deadline = clock_seconds() + cluster->options.lease_seconds + PARTING_SECONDS};
        if (!sweeper_finish(cluster, call))
            log_line(LOG_WARNING, "cannot sweep the store: %s", call.err->message);
    }
    call.cancel = &(struct cancel){.deadline = clock_seconds() + PARTING_SECONDS};
    if (has_store(cluster, call.arena)) {
        lease_release(cluster->lease);
        shared_rules_exchange(cluster, call);
        histories_exchange(cluster, call);
        peers_leave(cluster, call);
    }
    arena_free(call.arena);
}

void cluster_close(struct cluster *cluster) {
    if (!cluster)
        return;
    if (cluster->chores)
        leave(cluster);
    if (cluster->state_lock >= 0)
        close(cluster->state_lock);
    arena_free(cluster->arena);
}

void cluster_resign(struct cluster *cluster) {
    enum { LEASES_OF_REST = 6 };
    step_down(cluster, LEASES_OF_REST, "cannot write");
}

bool cluster_reaches_store(struct cluster *cluster, struct error *err) {
    return lease_reaches_store(cluster->lease, err);
}

/* Fills err with that, if another node has the lease. */
static bool is_anothers(struct cluster *cluster, struct error *err) {
    struct arena *arena = arena_new();
    struct lease_view view = lease_view(cluster->lease, arena);
    bool is = view.builder && !view.is_mine;
    if (is) {
        error_set(err, EBUSY, "%s is the store's builder", view.builder);
        error_hint(err, "write build to the model's ctl, on any node");
    }
    arena_free(arena);
    return is;
}

static void tell_why_no_term(struct cluster *cluster, struct error *err) {
    if (!cluster_reaches_store(cluster, err) || is_anothers(cluster, err))
        return;
    pthread_mutex_lock(&cluster->chores->lock);
    error_set(err, EIO, "cannot become the store's builder: %s",
              cluster->chores->trouble.code ? cluster->chores->trouble.message : "it is too slow to answer");
    pthread_mutex_unlock(&cluster->chores->lock);
}

bool cluster_await_term(struct cluster *cluster, const struct cancel *cancel, struct error *err) {
    double patience = 2 * cluster->options.lease_seconds;
    if (is_anothers(cluster, err))
        log_line(LOG_WARNING, "another node has the lease; waiting up to %g seconds for it to lapse", patience);
    for (double until = clock_seconds() + patience; !cluster_term(cluster); clock_sleep(0.02)) {
        if (!cancel_allows(cancel, err))
            return false;
        if (clock_seconds() > until) {
            tell_why_no_term(cluster, err);
            return false;
        }
    }
    return true;
}
