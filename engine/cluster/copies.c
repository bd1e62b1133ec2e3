/* Cuboids are read from copies in the node's state. As many as fit are fetched beforehand, so that the node can answer
 * without the store; the others come when they are asked for, in place of those that were used the longest ago. */
#include "engine/cluster/node.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct use {
    size_t pins;
    double at;
    char name[];
};

struct copies {
    atomic_bool need_trimming, need_fetching;
    _Atomic int64_t bytes; /* after the last trimming */
    pthread_mutex_t lock;
    struct map uses; /* by name; each is on the heap */
};

static void free_uses(void *context) {
    struct copies *copies = context;
    size_t cursor = 0;
    for (struct use *use; (use = map_next(&copies->uses, &cursor));)
        free(use);
    map_free(&copies->uses);
}

struct copies *copies_new(struct arena *arena) {
    struct copies *copies = NEW(arena, struct copies);
    *copies = (struct copies){.need_trimming = true, .lock = PTHREAD_MUTEX_INITIALIZER};
    arena_defer(arena, free_uses, copies);
    return copies;
}

const char *copy_path(struct arena *arena, const struct cluster *cluster, const char *name) {
    return path_join(arena, catalog_folder(cluster->catalog), name);
}

struct pins {
    struct copies *copies;
    VEC(struct use *) uses;
    bool has_fetched;
};

static void unpin(void *context) {
    struct pins *pins = context;
    pthread_mutex_lock(&pins->copies->lock);
    EACH (use, pins->uses)
        (*use)->pins--;
    pthread_mutex_unlock(&pins->copies->lock);
    pins->copies->need_trimming |= pins->has_fetched;
}

static struct pins *pin(struct arena *arena, struct copies *copies, cuboid_files files, double at) {
    struct pins *pins = arena_copy(arena, &(struct pins){.copies = copies}, sizeof *pins);
    pthread_mutex_lock(&copies->lock);
    EACH (file, files) {
        struct use *use = map_get(&copies->uses, file->path);
        if (!use) {
            use = heap_alloc(sizeof *use + strlen(file->path) + 1);
            map_put(&copies->uses, memcpy(use->name, file->path, strlen(file->path) + 1), use);
        }
        use->pins++;
        use->at = MAX(use->at, at);
        PUSH(arena, pins->uses, use);
    }
    pthread_mutex_unlock(&copies->lock);
    arena_defer(arena, unpin, pins);
    return pins;
}

/* It gets its place only once it is known to be sound; and the builder's time, so that it need not be read to tell so
 * again. */
static bool download(struct remote_call call, struct cluster *cluster, const struct cuboid_file *file) {
    enum { BILLION = 1000000000 };
    const char *path = copy_path(call.arena, cluster, file->path),
               *passing =
                   copy_path(call.arena, cluster, path_join(call.arena, PASSING_FOLDER, unique_name(call.arena)));
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {file->mtime / BILLION, file->mtime % BILLION}};
    bool ok = store_download(call, cluster->store, file->path, passing) &&
              (cuboid_file_is_intact(passing, file) ||
               fail(call.err, EIO, "%s/%s is damaged; rebuild it", cluster->store.where, file->path));
    pthread_mutex_lock(&cluster->copies->lock); /* trimming removes empty folders */
    ok = ok && folder_make(path_folder(call.arena, path), 0700, call.err) &&
         ((utimensat(AT_FDCWD, passing, times, 0) == 0 && rename(passing, path) == 0) ||
          fail_errno(call.err, "cannot write %s", path));
    pthread_mutex_unlock(&cluster->copies->lock);
    unlink(passing);
    return ok;
}

static cuboid_files those_lacking(struct arena *arena, const struct cluster *cluster, cuboid_files files) {
    cuboid_files lacking = {0};
    EACH (file, files)
        if (!cuboid_file_is_intact(copy_path(arena, cluster, file->path), file))
            PUSH(arena, lacking, *file);
    return lacking;
}

bool cluster_fetch(struct remote_call call, struct cluster *cluster, cuboid_files files) {
    struct pins *pins = pin(call.arena, cluster->copies, files, clock_seconds());
    cuboid_files lacking = those_lacking(call.arena, cluster, files);
    pins->has_fetched = lacking.len;
    return transfers_run(call, cluster, lacking, download);
}

struct ranked {
    const struct cuboid_file *file;
    bool expires;
    double used_at;
};

static int compare_most_wanted(const void *left, const void *right) {
    const struct ranked *a = left, *b = right;
    if (a->expires != b->expires)
        return a->expires - b->expires;
    return a->used_at != b->used_at ? (a->used_at < b->used_at) - (a->used_at > b->used_at)
                                    : (a->file > b->file) - (a->file < b->file);
}

struct choice {
    cuboid_files wanted; /* those that are worth fetching */
    struct map kept;     /* these, and those that are to expire, as far as they fit */
    struct map named;    /* all */
};

static bool choose(struct arena *arena, struct cluster *cluster, struct choice *choice, struct error *err) {
    cuboid_files all;
    size_t kept_count = 0;
    *choice = (struct choice){.kept.arena = arena, .named.arena = arena};
    if (!cuboids_list_files(cluster->catalog, arena, &all, &kept_count, err))
        return false;
    struct ranked *ranked = NEW_ARRAY(arena, struct ranked, all.len + 1);
    pthread_mutex_lock(&cluster->copies->lock);
    for (size_t i = 0; i < all.len; i++) {
        const struct use *use = map_get(&cluster->copies->uses, all.at[i].path);
        ranked[i] = (struct ranked){&all.at[i], i >= kept_count, use ? use->at : 0};
    }
    pthread_mutex_unlock(&cluster->copies->lock);
    qsort(ranked, all.len, sizeof *ranked, compare_most_wanted);
    int64_t room = cluster->options.cache_bytes;
    for (const struct ranked *each = ranked; each < ranked + all.len; each++) {
        map_put(&choice->named, each->file->path, each->file);
        if (each->file->bytes > room)
            continue;
        room -= each->file->bytes;
        map_put(&choice->kept, each->file->path, each->file);
        if (!each->expires)
            PUSH(arena, choice->wanted, *each->file);
    }
    return true;
}

/* Gives the bytes that stay. */
static int64_t trim_folder(struct arena *arena, struct cluster *cluster, const char *folder, const struct map *kept) {
    struct copies *copies = cluster->copies;
    strings names = {0};
    int64_t bytes = 0;
    folder_list(arena, copy_path(arena, cluster, folder), &names, &(struct error){0});
    EACH (each, names) {
        const char *name = path_join(arena, folder, *each), *path = copy_path(arena, cluster, name);
        struct stat status;
        if (lstat(path, &status) != 0)
            continue;
        bytes += S_ISDIR(status.st_mode) ? trim_folder(arena, cluster, name, kept) : 0;
        pthread_mutex_lock(&copies->lock);
        const struct use *use = map_get(&copies->uses, name);
        bool is_unwanted = !map_get(kept, name), is_pinned = use && use->pins;
        if (S_ISDIR(status.st_mode))
            rmdir(path);
        else if (!is_unwanted || is_pinned || unlink(path) != 0)
            bytes += status.st_size;
        copies->need_trimming |= is_unwanted && is_pinned;
        pthread_mutex_unlock(&copies->lock);
    }
    return bytes;
}

static void forget_uses(struct arena *arena, struct copies *copies, const struct map *named) {
    VEC(struct use *) gone = {0};
    size_t cursor = 0;
    pthread_mutex_lock(&copies->lock);
    for (struct use *use; (use = map_next(&copies->uses, &cursor));)
        if (!use->pins && !map_get(named, use->name))
            PUSH(arena, gone, use);
    EACH (use, gone) {
        map_remove(&copies->uses, (*use)->name);
        free(*use);
    }
    pthread_mutex_unlock(&copies->lock);
}

void copies_trim(struct cluster *cluster) {
    struct arena *arena = arena_new();
    struct choice choice;
    cluster->copies->need_trimming = false;
    if (choose(arena, cluster, &choice, &(struct error){0})) {
        cluster->copies->bytes = trim_folder(arena, cluster, CUBOIDS_FOLDER, &choice.kept);
        forget_uses(arena, cluster->copies, &choice.named);
    }
    cluster->copies->need_fetching = true;
    arena_free(arena);
}

bool copies_need_trimming(struct cluster *cluster) {
    return cluster->copies->need_trimming;
}

/* One that the store has lost, or that is damaged there, does not hold up the others. */
static bool download_if_there(struct remote_call call, struct cluster *cluster, const struct cuboid_file *file) {
    if (download(call, cluster, file)) {
        cluster->copies->need_trimming = true;
        return true;
    }
    return call.err->code == ENOENT || text_ends(call.err->message, "rebuild it");
}

bool copies_prefetch(struct cluster *cluster, struct remote_call call) {
    struct choice choice;
    if (!atomic_exchange(&cluster->copies->need_fetching, false))
        return true;
    bool ok = choose(call.arena, cluster, &choice, call.err) &&
              transfers_run(call, cluster, those_lacking(call.arena, cluster, choice.wanted), download_if_there);
    cluster->copies->need_fetching |= !ok;
    return ok;
}

struct cluster_facts cluster_facts(struct cluster *cluster) {
    struct arena *arena = arena_new();
    struct cluster_facts facts = {.reaches_store = cluster_reaches_store(cluster, &(struct error){0}),
                                  .is_builder = cluster_term(cluster),
                                  .epoch = lease_view(cluster->lease, arena).epoch,
                                  .cached_bytes = cluster->copies->bytes};
    arena_free(arena);
    return facts;
}
