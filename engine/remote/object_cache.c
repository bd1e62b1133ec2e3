/* Each version of an object has a folder. Its users hold a shared lock on that, and its time is that of the last use.
 */
#include "engine/remote/object_cache.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/text.h"

#include <endian.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#define RECOUNT_SECONDS 60.0
#define LOCK_PAUSE_SECONDS 0.005
enum { TAIL = 64 << 10, TRAILER = 8 /* a Parquet file ends in its footer's length and four letters */ };

static const char *entry_path(struct arena *arena, const struct object_cache *cache, const struct s3_object *object) {
    const char *endpoint = cache->connection->endpoint ? cache->connection->endpoint : "";
    return CONCAT(arena, cache->folder, "/",
                  digest_of(arena, CONCAT(arena, endpoint, "\n", object->url, "\n", object->version)));
}

const char *object_path(struct arena *arena, const struct object_cache *cache, const struct s3_object *object) {
    const char *path = entry_path(arena, cache, object);
    for (const char *at = object->url, *end; (end = strchr(at, '/')); at = end + 1)
        if (memchr(at, '=', (size_t)(end - at)))
            path = CONCAT(arena, path, "/", arena_slice(arena, at, (size_t)(end - at)));
    return CONCAT(arena, path, "/object");
}

static int64_t bytes_under(struct arena *arena, const char *path) {
    struct stat status;
    strings names = {0};
    if (lstat(path, &status) != 0)
        return 0;
    int64_t bytes = S_ISDIR(status.st_mode) ? 0 : status.st_size;
    if (S_ISDIR(status.st_mode) && folder_list(arena, path, &names, &(struct error){0}))
        EACH (name, names)
            bytes += bytes_under(arena, path_join(arena, path, *name));
    return bytes;
}

struct entry {
    const char *path;
    int64_t bytes, used_at;
};
typedef VEC(struct entry) entries;

static entries list_entries(struct arena *arena, const char *folder, int64_t *bytes) {
    strings names = {0};
    entries all = {0};
    folder_list(arena, folder, &names, &(struct error){0});
    *bytes = 0;
    EACH (name, names) {
        struct stat status;
        const char *path = path_join(arena, folder, *name);
        if (stat(path, &status) != 0)
            continue;
        PUSH(arena, all,
             (struct entry){.path = path, .bytes = bytes_under(arena, path), .used_at = file_mtime_ns(&status)});
        *bytes += all.at[all.len - 1].bytes;
    }
    return all;
}

struct cache_usage object_cache_usage(const char *folder) {
    struct arena *arena = arena_new();
    struct cache_usage usage = {0};
    entries all = list_entries(arena, folder, &usage.bytes);
    EACH (entry, all)
        usage.objects += entry->bytes > 0;
    arena_free(arena);
    return usage;
}

static int compare_use(const void *left, const void *right) {
    const struct entry *a = left, *b = right;
    return (a->used_at > b->used_at) - (a->used_at < b->used_at);
}

/* Gives the bytes that are left. It frees a tenth more than it must, so that the next object need not count again. */
static int64_t evict(const char *folder, int64_t room) {
    struct arena *arena = arena_new();
    int64_t bytes;
    entries all = list_entries(arena, folder, &bytes);
    int64_t wanted = bytes > room ? room - room / 10 : bytes;
    if (all.len)
        qsort(all.at, all.len, sizeof *all.at, compare_use);
    for (size_t i = 0; i < all.len && bytes > wanted; i++) {
        int fd = open(all.at[i].path, O_RDONLY | O_CLOEXEC);
        if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0) {
            folder_remove(all.at[i].path);
            bytes -= all.at[i].bytes;
        }
        if (fd >= 0)
            close(fd);
    }
    arena_free(arena);
    return bytes;
}

/* What this process believes a cache to hold. Other processes add to it too, so it is counted again now and then. */
struct tally {
    int64_t bytes, promised; /* the second is for objects that are being fetched */
    double counted_at;
};

/* Changes the two by so much, and evicts what then does not fit. */
static void make_room(const char *folder, int64_t limit, int64_t promised, int64_t arrived) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct map tallies; /* by folder */
    pthread_mutex_lock(&lock);
    struct tally *tally = map_get(&tallies, folder);
    if (!tally)
        map_put(&tallies, heap_copy(folder), tally = heap_alloc(sizeof *tally));
    tally->promised += promised;
    tally->bytes += arrived;
    if (!tally->counted_at || clock_seconds() > tally->counted_at + RECOUNT_SECONDS ||
        tally->bytes + tally->promised > limit) {
        tally->bytes = evict(folder, MAX(limit - tally->promised, 0));
        tally->counted_at = clock_seconds();
    }
    pthread_mutex_unlock(&lock);
}

struct pin {
    int fd;
    const char *folder;
    int64_t limit;
};

static void unpin(void *context) {
    const struct pin *pin = context;
    close(pin->fd);
    make_room(pin->folder, pin->limit, 0, 0);
}

static bool is_still_at(int fd, const char *path) {
    struct stat held, named;
    return fstat(fd, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino;
}

static bool pin_entry(struct remote_call call, const struct object_cache *cache, const char *entry) {
    for (;;) {
        if (!cancel_allows(call.cancel, call.err) || !folder_make(entry, 0700, call.err))
            return false;
        int fd = open(entry, O_RDONLY | O_CLOEXEC);
        if (fd < 0 && errno != ENOENT)
            return fail_errno(call.err, "cannot open %s", entry);
        if (fd >= 0 && (flock(fd, LOCK_SH) == 0 || errno != EINTR) && is_still_at(fd, entry)) {
            struct pin pin = {.fd = fd, .folder = arena_text(call.arena, cache->folder), .limit = cache->limit};
            arena_defer(call.arena, unpin, arena_copy(call.arena, &pin, sizeof pin));
            futimens(fd, NULL);
            return true;
        }
        if (fd >= 0) /* it was evicted meanwhile */
            close(fd);
    }
}

static bool download(struct remote_call call, const struct object_cache *cache, const struct s3_object *object, int fd,
                     const char *draft, const char *path) {
    while (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        if (!cancel_allows(call.cancel, call.err))
            return false;
        clock_sleep(LOCK_PAUSE_SECONDS);
    }
    if (access(path, F_OK) == 0) /* another was sooner */
        return true;
    int64_t promised = MAX(object->size, 0);
    make_room(cache->folder, cache->limit, promised, 0);
    bool ok = (ftruncate(fd, 0) == 0 || fail_errno(call.err, "cannot write %s", draft)) &&
              s3_read(call, cache->connection, *object, 0, fd) &&
              folder_make(path_folder(call.arena, path), 0700, call.err) &&
              ((fdatasync(fd) == 0 && rename(draft, path) == 0) || fail_errno(call.err, "cannot write %s", path));
    make_room(cache->folder, cache->limit, -promised, ok ? lseek(fd, 0, SEEK_END) : 0);
    return ok || (ftruncate(fd, 0) != 0 && fail_errno(call.err, "cannot empty %s", draft));
}

bool object_fetch(struct remote_call call, const struct object_cache *cache, const struct s3_object *object) {
    const char *entry = entry_path(call.arena, cache, object), *path = object_path(call.arena, cache, object),
               *draft = path_join(call.arena, entry, "draft");
    if (!pin_entry(call, cache, entry))
        return false;
    if (access(path, F_OK) == 0)
        return true;
    int fd = open(draft, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_errno(call.err, "cannot write %s", draft);
    bool ok = download(call, cache, object, fd, draft, path);
    close(fd);
    return ok;
}

static void close_footer(void *fd) {
    close(*(int *)fd);
}

/* The file has no name, and is holes but for its end. */
const char *object_fetch_footer(struct remote_call call, const struct object_cache *cache,
                                const struct s3_object *object) {
    const char *whole = object_path(call.arena, cache, object);
    if (object->size <= SMALL_OBJECT || access(whole, F_OK) == 0)
        return object_fetch(call, cache, object) ? whole : NULL;
    char *name = path_join(call.arena, cache->folder, "footer-XXXXXX");
    if (!folder_make(cache->folder, 0700, call.err))
        return NULL;
    int fd = mkostemp(name, O_CLOEXEC);
    if (fd < 0) {
        error_from_errno(call.err, "cannot write %s", name);
        return NULL;
    }
    unlink(name);
    arena_defer(call.arena, close_footer, arena_copy(call.arena, &fd, sizeof fd));
    uint32_t length = 0;
    if (!s3_read(call, cache->connection, *object, object->size - TAIL, fd))
        return NULL;
    bool is_longer =
        pread(fd, &length, sizeof length, object->size - TRAILER) == sizeof length && le32toh(length) > TAIL - TRAILER;
    if (is_longer && !s3_read(call, cache->connection, *object, MAX(object->size - TRAILER - le32toh(length), 0), fd))
        return NULL;
    return arena_printf(call.arena, "/proc/self/fd/%d", fd);
}
