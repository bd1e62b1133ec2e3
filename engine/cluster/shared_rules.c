/* Each project's last good rules go between the store and the state, where the rest of the engine finds them as it
 * would in a builder's own store. In the store they have a stamp as their first line, and the highest stamp wins: so
 * neither an old copy of the store nor a node that was away brings back rules that have been replaced. */
#include "engine/cluster/node.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "meta/exchange.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

#define AGREED_FOLDER "shared-rules" /* in the state: the store's files, as they were last given or taken */
enum { FRESH_MS = 3000 };

struct shared_rules {
    struct map versions; /* in the store, by name: those that are known to equal what is agreed */
};

struct stamped {
    int64_t stamp;
    const char *text; /* NULL if there are no rules */
};

static void free_versions(void *shared) {
    arena_free(((struct shared_rules *)shared)->versions.arena);
}

struct shared_rules *shared_rules_new(struct arena *arena) {
    struct shared_rules *shared = NEW(arena, struct shared_rules);
    arena_defer(arena, free_versions, shared);
    return shared;
}

static struct stamped parse(const char *file) {
    char *end = NULL;
    int64_t stamp = file ? strtoll(file, &end, 10) : 0;
    return stamp > 0 && *end == '\n' ? (struct stamped){.stamp = stamp, .text = end + 1} : (struct stamped){0};
}

/* The text is NULL if there is no such file. */
static bool read_if_there(struct remote_call call, const char *path, const char **text) {
    struct buf bytes = {.arena = call.arena};
    *text = file_read(path, SIZE_MAX / 2, &bytes, call.err) ? buf_text(&bytes) : NULL;
    return *text || call.err->code == ENOENT;
}

static bool write_file(struct remote_call call, const char *path, const char *text) {
    return folder_make(path_folder(call.arena, path), 0700, call.err) &&
           file_replace(path, text, strlen(text), call.err);
}

/* What this node has just seen is the latest. The clock orders only what it saw a while ago, and could not share. */
static int64_t stamp_of_news(const char *path, struct stamped agreed, struct stamped stored) {
    struct stat status;
    int64_t seen_at = stat(path, &status) == 0 ? file_mtime_ns(&status) / 1000000 : 0;
    bool is_fresh = clock_unix_ms() < seen_at + FRESH_MS;
    return MAX(seen_at, MAX(agreed.stamp, is_fresh ? stored.stamp : 0) + 1);
}

static bool exchange(struct cluster *cluster, struct remote_call call, struct store_entry entry, struct map *versions) {
    struct arena *arena = call.arena;
    const char *path = copy_path(arena, cluster, entry.name), *agreed_file, *stored_file = NULL,
               *agreed_path = copy_path(arena, cluster, path_join(arena, AGREED_FOLDER, path_name(entry.name)));
    struct stamped own;
    if (!read_if_there(call, agreed_path, &agreed_file))
        return false;
    if (entry.version && agreed_file && text_equal(map_get(&cluster->rules->versions, entry.name), entry.version))
        stored_file = agreed_file;
    else if (entry.version && !(stored_file = store_read(call, cluster->store, entry.name)))
        return false;
    if (!read_if_there(call, path, &own.text))
        return false;
    struct stamped agreed = parse(agreed_file), stored = parse(stored_file);
    own.stamp = text_equal(own.text, agreed.text) ? agreed.stamp : stamp_of_news(path, agreed, stored);
    if (own.text && own.stamp > stored.stamp) {
        const char *file = arena_printf(arena, "%" PRId64 "\n%s", own.stamp, own.text);
        /* Until there is a manifest, nothing else is written there. */
        return !lease_view(cluster->lease, arena).manifest ||
               (write_file(call, agreed_path, file) &&
                cluster->store.kind->put(call, cluster->store, entry.name, cell_of(file)));
    }
    if (!stored.text)
        return !entry.version || fail(call.err, EIO, "%s/%s is damaged; remove it", cluster->store.where, entry.name);
    if (!text_equal(own.text, stored.text)) {
        folder_remove(copy_path(arena, cluster, RULES_BY_FOLDER)); /* first, since those would count before these */
        if (!write_file(call, path, stored.text))
            return false;
    }
    map_put(versions, arena_text(versions->arena, entry.name), arena_text(versions->arena, entry.version));
    return text_equal(agreed_file, stored_file) || write_file(call, agreed_path, stored_file);
}

static bool is_draft(const char *name) {
    return fnmatch("*.+([0-9]).new", name, FNM_EXTMATCH) == 0;
}

bool shared_rules_exchange(struct cluster *cluster, struct remote_call call) {
    store_entries entries = {0};
    strings here = {0}, there = {0};
    if (!cluster->store.kind->list(call, cluster->store, RULES_FOLDER, &entries))
        return false;
    EACH (entry, entries)
        PUSH(call.arena, there, path_name(entry->name));
    folder_list(call.arena, copy_path(call.arena, cluster, RULES_FOLDER), &here, &(struct error){0});
    EACH (name, here)
        if (!is_draft(*name) && !texts_contain(there, *name))
            PUSH(call.arena, entries, (struct store_entry){.name = path_join(call.arena, RULES_FOLDER, *name)});
    struct map versions = {.arena = arena_new()};
    bool ok = true;
    EACH (entry, entries) /* one project's trouble must not hold up another's rules */
        if (*path_name(entry->name) != '.' && cancel_allows(call.cancel, call.err))
            ok &= exchange(cluster, (struct remote_call){call.arena, call.cancel, ok ? call.err : &(struct error){0}},
                           *entry, &versions);
    free_versions(cluster->rules);
    cluster->rules->versions = versions;
    return ok && cancel_allows(call.cancel, call.err);
}
