#include "engine/cluster/lease.h"

#include "base/clock.h"
#include "base/document.h"
#include "base/log.h"
#include "base/text.h"
#include "base/tidy.h"

#include <inttypes.h>

enum { MANIFEST_FORMAT = 1, RENEWALS = 4 };

struct lease {
    struct store store;
    struct candidate candidate;
    const char *run; /* no other process has it */

    pthread_mutex_t swapping; /* is held over each use of the store, and guards the next */
    bool is_checked, has_tried;
    double changed_at; /* when this version was first seen */

    pthread_mutex_t lock; /* to change the rest, both are held */
    struct arena *known_arena;
    const char *text, *version;
    int64_t held; /* the epoch, or 0 */
    double renewed_at, reached_at;
    struct error trouble;
};

static void free_known(void *lease) {
    arena_free(((struct lease *)lease)->known_arena);
}

struct lease *lease_new(struct arena *arena, struct store store, struct candidate candidate) {
    struct lease *lease = NEW(arena, struct lease);
    *lease = (struct lease){.store = store,
                            .candidate = candidate,
                            .run = unique_name(arena),
                            .swapping = PTHREAD_MUTEX_INITIALIZER,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    arena_defer(arena, free_known, lease);
    return lease;
}

static struct lease_view view_of(const struct lease *lease, struct arena *arena, const char *text) {
    json_t *manifest = text ? json_in_arena(arena, json_loads(text, 0, NULL)) : NULL,
           *builder = json_object_get(manifest, "builder");
    return (struct lease_view){.serial = json_integer_value(json_object_get(manifest, "serial")),
                               .epoch = json_integer_value(json_object_get(manifest, "epoch")),
                               .builder = json_string_value(json_object_get(builder, "node")),
                               .builder_id = json_string_value(json_object_get(builder, "id")),
                               .is_mine = text_equal(json_string_value(json_object_get(builder, "run")), lease->run),
                               .catalog = json_string_value(json_object_get(manifest, "catalog")),
                               .manifest = manifest};
}

struct lease_view lease_view(struct lease *lease, struct arena *arena) {
    pthread_mutex_lock(&lease->lock);
    const char *text = arena_text(arena, lease->text);
    pthread_mutex_unlock(&lease->lock);
    return view_of(lease, arena, text);
}

static void learn(struct lease *lease, const char *text, const char *version, double renewed_at) {
    struct arena *arena = arena_new();
    struct lease_view view = view_of(lease, arena, text);
    if (!text_equal(version, lease->version))
        lease->changed_at = clock_seconds();
    if (!lease->held != !view.is_mine)
        log_line(LOG_INFO, "%s is the builder in epoch %" PRId64, view.builder ? view.builder : "no node", view.epoch);
    pthread_mutex_lock(&lease->lock);
    struct arena *before = lease->known_arena;
    lease->known_arena = arena;
    lease->text = arena_text(arena, text);
    lease->version = arena_text(arena, version);
    lease->held = view.is_mine ? view.epoch : 0;
    lease->renewed_at = MAX(lease->renewed_at, renewed_at);
    lease->reached_at = clock_seconds();
    pthread_mutex_unlock(&lease->lock);
    arena_free(before);
}

static const char *store_id(const json_t *manifest) {
    return json_string_value(json_object_get(manifest, "store"));
}

static bool is_sound(const struct lease *lease, const json_t *manifest, struct remote_call call) {
    const char *where = lease->store.where;
    const json_t *known = view_of(lease, call.arena, lease->text).manifest;
    json_int_t format = json_integer_value(json_object_get(manifest, "format"));
    if (format > MANIFEST_FORMAT)
        return fail(call.err, ENOTSUP, "the manifest in %s is of a newer release", where);
    if (format != MANIFEST_FORMAT)
        return fail(call.err, EIO, "%s/%s is damaged; stop the nodes, remove it, and run cuboidfs build", where,
                    lease->store.kind->manifest);
    return !known || text_equal(store_id(known), store_id(manifest)) ||
           fail(call.err, EIO, "another store has taken the place of %s; restart this node to use it", where);
}

static bool read_anew(struct lease *lease, struct remote_call call) {
    const char *text = NULL, *version;
    if (!lease->store.kind->read_manifest(call, lease->store, &text, &version))
        return false;
    if (!version && (lease->version || lease->candidate.needs_manifest))
        return fail(call.err, EIO, "the manifest in %s is gone; " IF_IT_IS_LOST, lease->store.where);
    if (version && !is_sound(lease, view_of(lease, call.arena, text).manifest, call))
        return false;
    learn(lease, version ? text : NULL, version, 0);
    return true;
}

static bool swap(struct lease *lease, const json_t *changes, struct remote_call call) {
    struct lease_view view = view_of(lease, call.arena, lease->text);
    json_t *next = view.manifest ? view.manifest
                                 : json_in_arena(call.arena, json_pack("{si ss}", "format", MANIFEST_FORMAT, "store",
                                                                       unique_name(call.arena)));
    struct buf text = {.arena = call.arena};
    const char *version = lease->version;
    double began = clock_seconds();
    json_object_set_new(next, "serial", json_integer(view.serial + 1));
    json_object_update(next, (json_t *)changes);
    tidy_json(&text, next);
    if (!lease->store.kind->swap_manifest(call, lease->store, text.bytes, &version))
        return false;
    learn(lease, text.bytes, version, began);
    return true;
}

/* The lease is free if:
 *  (1) nobody has it;
 *  (2) its holder has not changed the manifest for as long as it said, by our own clock;
 *  (3) its holder had our state, which one process uses at a time, and so is dead. */
static bool is_free(const struct lease *lease, struct lease_view view) {
    double seconds = json_number_value(json_object_get(json_object_get(view.manifest, "builder"), "lease_seconds"));
    return !view.builder ||                                                         /* (1) */
           clock_seconds() > lease->changed_at + seconds ||                         /* (2) */
           (!lease->has_tried && text_equal(view.builder_id, lease->candidate.id)); /* (3) */
}

static bool run_for_it(struct lease *lease, struct remote_call call) {
    struct lease_view view = view_of(lease, call.arena, lease->text);
    struct candidate own = lease->candidate;
    bool takes = !view.is_mine && is_free(lease, view);
    lease->has_tried = true;
    json_t *changes = json_in_arena(call.arena, json_pack("{sI s{so ss ss sf}}", "epoch", (json_int_t)view.epoch + 1,
                                                          "builder", "node", json_text(own.node), "id", own.id, "run",
                                                          lease->run, "lease_seconds", own.lease_seconds));
    return !takes || swap(lease, changes, call) || (call.err->code == ESTALE && read_anew(lease, call));
}

static bool tend(struct lease *lease, bool runs, struct remote_call call) {
    if (lease->held) {
        if (clock_seconds() < lease->renewed_at + lease->candidate.lease_seconds / RENEWALS || swap(lease, NULL, call))
            return true;
        return call.err->code == ESTALE && read_anew(lease, call);
    }
    /* A check makes the store's place, which must not stand in for one that is away. */
    bool may_check = lease->version || !lease->candidate.needs_manifest;
    if (runs && may_check && !lease->is_checked && !(lease->is_checked = lease->store.kind->check(call, lease->store)))
        return false;
    return read_anew(lease, call) && (!runs || !lease->is_checked || run_for_it(lease, call));
}

/* A request that hangs must leave time for another. */
static struct cancel with_deadline(const struct lease *lease, const struct cancel *parent) {
    return (struct cancel){.deadline = clock_seconds() + MAX(lease->candidate.lease_seconds / 2, 2), .parent = parent};
}

bool lease_tend(struct lease *lease, bool runs, struct remote_call call) {
    pthread_mutex_lock(&lease->swapping);
    struct cancel brief = with_deadline(lease, call.cancel);
    call.cancel = &brief;
    bool ok = tend(lease, runs, call);
    pthread_mutex_lock(&lease->lock);
    lease->trouble = ok ? (struct error){0} : *call.err;
    pthread_mutex_unlock(&lease->lock);
    pthread_mutex_unlock(&lease->swapping);
    return ok;
}

/* ESTALE may also mean that an earlier swap of ours has taken place unseen. */
bool lease_amend(struct lease *lease, int64_t epoch, json_t *changes, struct remote_call call) {
    enum { TRIES = 3 };
    pthread_mutex_lock(&lease->swapping);
    struct cancel brief = with_deadline(lease, call.cancel);
    call.cancel = &brief;
    bool ok = false, may_retry = true;
    for (int tries = 0; !ok && may_retry && tries < TRIES && epoch && lease->held == epoch; tries++)
        may_retry = !(ok = swap(lease, changes, call)) && call.err->code == ESTALE && read_anew(lease, call);
    if (!ok && (!epoch || lease->held != epoch))
        error_set(call.err, EPERM, "this node is no longer the builder");
    pthread_mutex_unlock(&lease->swapping);
    json_decref(changes);
    return ok;
}

void lease_release(struct lease *lease) {
    struct remote_call call = {.arena = arena_new(), .err = &(struct error){0}};
    lease_amend(lease, lease_held(lease), json_pack("{sn}", "builder"), call);
    arena_free(call.arena);
}

int64_t lease_held(struct lease *lease) {
    pthread_mutex_lock(&lease->lock);
    int64_t epoch = clock_seconds() < lease->renewed_at + lease->candidate.lease_seconds ? lease->held : 0;
    pthread_mutex_unlock(&lease->lock);
    return epoch;
}

bool lease_reaches_store(struct lease *lease, struct error *err) {
    pthread_mutex_lock(&lease->lock);
    bool does = lease->reached_at && clock_seconds() < lease->reached_at + lease->candidate.lease_seconds;
    if (!does)
        error_set(err, EIO, "the store cannot be reached: %s",
                  lease->trouble.code ? lease->trouble.message : "it does not answer");
    pthread_mutex_unlock(&lease->lock);
    return does;
}
