/* A node's catalog follows the store's; the builder's leads it. Both happen under the build lock: a build that went on
 * over another builder's records would take its slices for its own. */
#include "engine/cluster/node.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "meta/exchange.h"
#include "meta/jobs.h"
#include "meta/memo.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

/* What the catalog and the store last agreed on. */
struct accord {
    struct arena *arena;
    const char *name, *revisions; /* NULL before the first */
    struct map stored;            /* the files that the store has */
};

struct replica {
    struct accord accord; /* under the build lock, and `lock` too so that threads see it */
    pthread_mutex_t lock;
    _Atomic int64_t serial, epoch, term;
    double fails_since; /* as the builder; or 0 */
};

static void free_accord(void *replica) {
    arena_free(((struct replica *)replica)->accord.arena);
}

struct replica *replica_new(struct arena *arena) {
    struct replica *replica = NEW(arena, struct replica);
    replica->accord.arena = replica->accord.stored.arena = arena_new();
    pthread_mutex_init(&replica->lock, NULL);
    arena_defer(arena, free_accord, replica);
    return replica;
}

int64_t replica_serial(struct cluster *cluster) {
    return cluster->replica->serial;
}

int64_t replica_epoch(struct cluster *cluster) {
    int64_t epoch = cluster->replica->epoch;
    return lease_held(cluster->lease) == epoch ? epoch : 0;
}

int64_t cluster_term(struct cluster *cluster) {
    return replica_epoch(cluster) ? cluster->replica->term : 0;
}

void replica_publish_anew(struct cluster *cluster) {
    cluster->replica->accord.revisions = "";
}

static void add_stored(struct accord *accord, cuboid_files files) {
    EACH (file, files)
        map_put(&accord->stored, arena_text(accord->arena, file->path), accord);
}

void cluster_note_stored(struct cluster *cluster, cuboid_files files) {
    pthread_mutex_lock(&cluster->replica->lock);
    add_stored(&cluster->replica->accord, files);
    pthread_mutex_unlock(&cluster->replica->lock);
}

/* A catalog that is deleted or damaged starts anew, and must then not be taken for news. */
static struct memo_topic mark_of(struct cluster *cluster) {
    return (struct memo_topic){.catalog = cluster->catalog, .project = "", .topic = "accord"};
}

static bool has_kept_its_catalog(struct cluster *cluster, struct remote_call call) {
    struct map marks = {.arena = call.arena};
    const char *name = cluster->replica->accord.name;
    return !name || (memo_load(mark_of(cluster), &marks, call.err) && text_equal(map_get(&marks, "catalog"), name));
}

static bool agree(struct cluster *cluster, const char *name, struct remote_call call) {
    struct accord accord = {.arena = arena_new()};
    cuboid_files files;
    accord.stored.arena = accord.arena;
    accord.name = arena_text(accord.arena, name);
    if (!(accord.revisions = cuboids_revisions(cluster->catalog, accord.arena, call.err)) ||
        !cuboids_list_files(cluster->catalog, call.arena, &files, NULL, call.err) ||
        !memo_put(mark_of(cluster), "catalog", name, call.err)) {
        arena_free(accord.arena);
        return false;
    }
    add_stored(&accord, files);
    arena_free(cluster->replica->accord.arena);
    cluster->replica->accord = accord;
    copies_trim(cluster);
    return true;
}

static bool is_agreed(struct cluster *cluster, struct remote_call call) {
    const struct accord *accord = &cluster->replica->accord;
    return accord->name && text_equal(accord->name, lease_view(cluster->lease, call.arena).catalog) &&
           text_equal(accord->revisions, cuboids_revisions(cluster->catalog, call.arena, call.err));
}

static const char *passing_path(struct arena *arena, const struct cluster *cluster) {
    return copy_path(arena, cluster, PASSING_FOLDER "/catalog.sqlite");
}

static const char *name_ending(struct arena *arena, const char *path, struct error *err) {
    const char *digest = file_digest(arena, path, err);
    return digest ? arena_printf(arena, "-%.16s.sqlite", digest) : NULL;
}

/* Fails with ENOENT if it is lost or damaged. */
static bool download(struct cluster *cluster, const char *name, const char *path, struct remote_call call) {
    const char *ending =
        store_download(call, cluster->store, name, path) ? name_ending(call.arena, path, call.err) : NULL;
    return ending &&
           (text_ends(name, ending) || fail(call.err, ENOENT, "%s/%s is damaged", cluster->store.where, name));
}

/* One that has strayed gets new revisions: a reader might miss that it went there and back. */
static bool import(struct cluster *cluster, const char *name, struct remote_call call) {
    const char *path = passing_path(call.arena, cluster);
    bool has_strayed =
        !text_equal(cluster->replica->accord.revisions, cuboids_revisions(cluster->catalog, call.arena, call.err));
    bool ok = download(cluster, name, path, call) && exchange_import_as_node(cluster->catalog, path, call.err) &&
              (!has_strayed || cuboids_revise_all(cluster->catalog, call.err)) && agree(cluster, name, call);
    unlink(path);
    return ok;
}

static bool upload(struct remote_call call, struct cluster *cluster, const struct cuboid_file *file) {
    return store_upload(call, cluster->store, file->path, copy_path(call.arena, cluster, file->path));
}

/* A cuboid that is neither here nor there is built again. */
static bool upload_new_files(struct cluster *cluster, struct remote_call call) {
    cuboid_files all, new_files = {0};
    if (!cuboids_list_files(cluster->catalog, call.arena, &all, NULL, call.err))
        return false;
    EACH (file, all) {
        if (map_get(&cluster->replica->accord.stored, file->path))
            continue;
        if (cuboid_file_is_intact(copy_path(call.arena, cluster, file->path), file))
            PUSH(call.arena, new_files, *file);
        else if (!cuboids_forget_file(cluster->catalog, file->path, call.err))
            return false;
    }
    if (!transfers_run(call, cluster, new_files, upload))
        return false;
    add_stored(&cluster->replica->accord, new_files);
    return true;
}

static bool publish(struct cluster *cluster, struct remote_call call) {
    int64_t epoch = cluster->replica->epoch;
    if (!epoch)
        return fail(call.err, EPERM, "this node is no longer the builder");
    if (is_agreed(cluster, call))
        return true;
    const char *path = passing_path(call.arena, cluster);
    bool ok = lease_reaches_store(cluster->lease, call.err) && upload_new_files(cluster, call) &&
              folder_make(path_folder(call.arena, path), 0700, call.err) &&
              exchange_export_for_nodes(cluster->catalog, path, call.err);
    if (ok && !has_kept_its_catalog(cluster, call)) {
        cluster->replica->epoch = 0;
        ok = fail(call.err, EIO, "%s was lost; the store's takes its place", catalog_path(cluster->catalog));
    }
    const char *ending = ok ? name_ending(call.arena, path, call.err) : NULL,
               *name = ending ? CONCAT(call.arena, CATALOGS "/", unique_name(call.arena), ending) : NULL;
    ok = name && store_upload(call, cluster->store, name, path) &&
         lease_amend(cluster->lease, epoch, json_pack("{ss}", "catalog", name), call) && agree(cluster, name, call);
    unlink(path);
    return ok;
}

const char *cluster_publish(struct remote_call call, struct cluster *cluster) {
    pthread_mutex_lock(&cluster->replica->lock);
    const char *name = publish(cluster, call) ? arena_text(call.arena, cluster->replica->accord.name) : NULL;
    pthread_mutex_unlock(&cluster->replica->lock);
    if (!name && call.err->code != ECANCELED) {
        error_prefix(call.err, "cannot publish");
        call.err->code = EIO; /* so that it is not taken for a change of the sources */
    }
    return name;
}

bool replica_is_sound(struct cluster *cluster, const char *name, struct remote_call call) {
    const char *path = passing_path(call.arena, cluster);
    bool is = download(cluster, name, path, call);
    unlink(path);
    return is;
}

/* For a store whose manifest names no sound catalog. Publishing an empty one would condemn all its cuboids. */
static bool salvage(struct cluster *cluster, struct remote_call call) {
    cuboid_files own;
    store_entries catalogs = {0};
    if (!cuboids_list_files(cluster->catalog, call.arena, &own, NULL, call.err) ||
        (!own.len && !store_list_own(call, cluster->store, CATALOGS, &catalogs)))
        return false;
    while (catalogs.len) {
        const char *name = catalogs.at[--catalogs.len].name;
        if (import(cluster, name, call)) {
            log_line(LOG_WARNING, "going on from %s/%s, the latest catalog that is sound", cluster->store.where, name);
            break;
        }
        if (call.err->code != ENOENT)
            return false;
    }
    cluster->replica->accord.name = NULL;
    return true;
}

/* A catalog other than the manifest's may name files that anyone may yet remove. */
static bool forget_condemned(struct cluster *cluster, struct lease_view view, struct remote_call call) {
    const json_t *names = json_object_get(json_object_get(view.manifest, "condemned"), "names");
    struct map condemned = {.arena = call.arena};
    cuboid_files files;
    for (size_t i = 0; i < json_array_size(names); i++)
        if (json_is_string(json_array_get(names, i)))
            map_put(&condemned, json_string_value(json_array_get(names, i)), names);
    if (!cuboids_list_files(cluster->catalog, call.arena, &files, NULL, call.err))
        return false;
    EACH (file, files)
        if (map_get(&condemned, file->path) && !cuboids_forget_file(cluster->catalog, file->path, call.err))
            return false;
    return true;
}

/* A store without a catalog gets its first builder's; so does one that has lost its own. */
static bool take_over(struct cluster *cluster, struct lease_view view, struct remote_call call) {
    struct replica *replica = cluster->replica;
    bool has_catalog = view.catalog && (is_agreed(cluster, call) || import(cluster, view.catalog, call));
    if (view.catalog && !has_catalog) {
        if (call.err->code != ENOENT)
            return false;
        log_line(LOG_WARNING, "%s; another catalog takes its place", call.err->message);
    }
    if (!has_catalog && !(salvage(cluster, call) && forget_condemned(cluster, view, call)))
        return false;
    if (!jobs_give_up(cluster->catalog, call.err))
        return false;
    replica->term++;
    replica->epoch = view.epoch;
    return true;
}

static bool follow_or_lead(struct cluster *cluster, struct remote_call call) {
    struct replica *replica = cluster->replica;
    struct lease_view view = lease_view(cluster->lease, call.arena);
    if (!view.is_mine && view.catalog && !is_agreed(cluster, call) && !import(cluster, view.catalog, call))
        return false;
    if (view.is_mine && ((replica->epoch != view.epoch && !take_over(cluster, view, call)) || !publish(cluster, call)))
        return false;
    replica->serial = view.serial;
    if (copies_need_trimming(cluster) && is_agreed(cluster, call))
        copies_trim(cluster);
    return !view.is_mine || !sweeper_is_due(cluster) || sweeper_condemn(cluster, call);
}

static void note_outcome(struct cluster *cluster, bool fails) {
    enum { LEASES_OF_PATIENCE = 3 };
    struct replica *replica = cluster->replica;
    replica->fails_since = !fails ? 0 : replica->fails_since ? replica->fails_since : clock_seconds();
    if (fails && clock_seconds() > replica->fails_since + LEASES_OF_PATIENCE * cluster->options.lease_seconds)
        cluster_resign(cluster);
}

bool replica_follow(struct cluster *cluster, struct remote_call call) {
    struct replica *replica = cluster->replica;
    struct lease_view view = lease_view(cluster->lease, call.arena);
    if (replica->epoch && (!view.is_mine || view.epoch != replica->epoch)) {
        replica->epoch = 0;
        jobs_cancel_all(cluster->catalog, call.err);
    }
    if (!lease_reaches_store(cluster->lease, &(struct error){0}))
        return true;
    const char *path = copy_path(call.arena, cluster, BUILD_LOCK_FILE);
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    bool ok = lock >= 0 || fail_errno(call.err, "cannot open %s", path);
    if (ok && flock(lock, LOCK_EX | LOCK_NB) == 0) {
        pthread_mutex_lock(&replica->lock);
        ok = follow_or_lead(cluster, call);
        pthread_mutex_unlock(&replica->lock);
    }
    note_outcome(cluster, view.is_mine && !(ok && catalog_is_writable(cluster->catalog, &(struct error){0})));
    if (lock >= 0)
        close(lock);
    return ok && (!replica_epoch(cluster) || sweeper_remove(cluster, call));
}
