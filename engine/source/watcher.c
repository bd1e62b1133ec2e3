#include "engine/source/watcher.h"

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"

#include <assert.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

#define EVENTS                                                                                                         \
    (IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE | IN_MOVE | IN_CREATE | IN_DELETE | IN_DELETE_SELF | IN_MOVE_SELF)
#define ZFS_MAGIC 0x2fc12fc1
enum {
    MOST_SPARE_WATCHES = 4096, /* half of the least limit that a kernel starts with */
    MOST_CHANGES_KEPT = 4096,
    DESCRIPTOR_SIZE = 16,
};

struct watch {
    int number;
    const char *path;
    bool is_spare;
};

/* The maps have one arena, and lead to watches. */
struct watches {
    struct map by_number, by_path;
    struct map sql_names; /* a set: the .sql files whose reports count */
    size_t spare_count;
    bool has_aliases; /* one folder has two paths, and its reports tell of only one */
};

struct watcher {
    struct notifier *notifier;
    _Atomic uint64_t count;
    /* The rest is under the notifier's lock. */
    struct watcher *next;
    struct watches now, earlier; /* the second only between watcher_begin() and watcher_end() */
    struct map changes;          /* a path -> the same; it has an arena unless it is empty */
    bool missed_changes;
    struct blind_spot blind_spot;
};

struct notifier {
    pthread_mutex_t lock; /* guards all below */
    int inotify, mounts;
    struct watcher *watchers;
    size_t spare_count;
};

struct notifier *notifier_open(void) {
    struct notifier *notifier = heap_alloc(sizeof *notifier);
    *notifier = (struct notifier){
        .lock = PTHREAD_MUTEX_INITIALIZER, .inotify = -1, .mounts = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC)};
    return notifier;
}

void notifier_close(struct notifier *notifier) {
    assert(!notifier->watchers);
    if (notifier->inotify >= 0)
        close(notifier->inotify);
    if (notifier->mounts >= 0)
        close(notifier->mounts);
    free(notifier);
}

static struct watches no_watches(void) {
    struct arena *arena = arena_new();
    return (struct watches){.by_number.arena = arena, .by_path.arena = arena, .sql_names.arena = arena};
}

static const struct watch *find_watch(const struct watcher *watcher, int number) {
    char key[DESCRIPTOR_SIZE];
    snprintf(key, sizeof key, "%d", number);
    const struct watch *watch = map_get(&watcher->now.by_number, key);
    return watch ? watch : map_get(&watcher->earlier.by_number, key);
}

/* With the lock held. The watches must be no watcher's any more. */
static void drop_watches(struct notifier *notifier, const struct watcher *likely_heir, struct watches watches) {
    size_t cursor = 0;
    for (const struct watch *watch; (watch = map_next(&watches.by_number, &cursor));) {
        bool is_wanted = likely_heir && find_watch(likely_heir, watch->number);
        for (const struct watcher *other = notifier->watchers; other && !is_wanted; other = other->next)
            is_wanted = find_watch(other, watch->number);
        if (!is_wanted)
            inotify_rm_watch(notifier->inotify, watch->number);
    }
    arena_free(watches.by_number.arena);
}

static void watcher_free(void *context) {
    struct watcher *watcher = context;
    struct notifier *notifier = watcher->notifier;
    pthread_mutex_lock(&notifier->lock);
    struct watcher **link = &notifier->watchers;
    while (*link != watcher)
        link = &(*link)->next;
    *link = watcher->next;
    notifier->spare_count -= watcher->now.spare_count;
    drop_watches(notifier, NULL, watcher->now);
    pthread_mutex_unlock(&notifier->lock);
    arena_free(watcher->changes.arena);
}

struct watcher *watcher_new(struct arena *arena, struct notifier *notifier) {
    struct watcher *watcher = NEW(arena, struct watcher);
    pthread_mutex_lock(&notifier->lock);
    *watcher = (struct watcher){.notifier = notifier, .next = notifier->watchers, .now = no_watches()};
    notifier->watchers = watcher;
    pthread_mutex_unlock(&notifier->lock);
    arena_defer(arena, watcher_free, watcher);
    return watcher;
}

void blind_spot_merge(struct blind_spot *spot, struct blind_spot other) {
    if (other.why[0] && (!spot->why[0] || (other.is_mendable && !spot->is_mendable)))
        *spot = other;
}

/* With the lock held. */
static void go_blind(struct watcher *watcher, bool is_mendable, const char *path, const char *why) {
    struct blind_spot spot = {.is_mendable = is_mendable};
    snprintf(spot.why, sizeof spot.why, "%.350s %s", path, why);
    blind_spot_merge(&watcher->blind_spot, spot);
}

void watcher_begin(struct watcher *watcher) {
    struct notifier *notifier = watcher->notifier;
    pthread_mutex_lock(&notifier->lock);
    assert(!watcher->earlier.by_number.arena);
    watcher->blind_spot = (struct blind_spot){0};
    if (notifier->inotify < 0 && (notifier->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) < 0)
        go_blind(watcher, true, "inotify", "has no instance to spare; raise fs.inotify.max_user_instances");
    if (notifier->mounts < 0)
        go_blind(watcher, false, "/proc/self/mountinfo", "cannot be read");
    notifier->spare_count -= watcher->now.spare_count;
    watcher->earlier = watcher->now;
    watcher->now = no_watches();
    pthread_mutex_unlock(&notifier->lock);
}

void watcher_end(struct watcher *watcher) {
    struct notifier *notifier = watcher->notifier;
    pthread_mutex_lock(&notifier->lock);
    struct watches earlier = watcher->earlier;
    watcher->earlier = (struct watches){0};
    drop_watches(notifier, watcher, earlier);
    pthread_mutex_unlock(&notifier->lock);
}

static bool reports_changes(const char *path) {
    static const unsigned long local[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,  BTRFS_SUPER_MAGIC,    TMPFS_MAGIC,
                                          ZFS_MAGIC,        F2FS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC};
    struct statfs filesystem;
    if (statfs(path, &filesystem) != 0)
        return true; /* it has gone, and its folder will say so */
    for (size_t i = 0; i < COUNT_OF(local); i++)
        if ((unsigned long)filesystem.f_type == local[i])
            return true;
    return false;
}

/* Without the lock, since another machine's filesystem may be slow to tell its kind. */
static void check_watch(struct watcher *watcher, const char *path, int error) {
    if (!error && reports_changes(path))
        return;
    pthread_mutex_lock(&watcher->notifier->lock);
    if (error == ENOSPC)
        go_blind(watcher, true, path, "cannot be watched; raise fs.inotify.max_user_watches");
    else if (error)
        go_blind(watcher, false, path, "cannot be watched");
    else
        go_blind(watcher, false, path, "is on a filesystem that does not report every change");
    pthread_mutex_unlock(&watcher->notifier->lock);
}

/* With the lock held. Gives an errno value, or 0. */
static int add_watch(struct watcher *watcher, const char *path, bool spare) {
    struct watches *watches = &watcher->now;
    struct arena *arena = watches->by_number.arena;
    int number = inotify_add_watch(watcher->notifier->inotify, path, EVENTS);
    if (number < 0)
        return errno;
    struct watch *watch = NEW(arena, struct watch);
    *watch = (struct watch){.number = number, .path = arena_text(arena, path), .is_spare = spare};
    const char *key = arena_printf(arena, "%d", number);
    const struct watch *same = map_get(&watches->by_number, key);
    watches->has_aliases |= same && !spare && !text_equal(same->path, path);
    watches->spare_count += spare && !same;
    watcher->notifier->spare_count += spare && !same;
    map_put(&watches->by_number, key, watch);
    map_put(&watches->by_path, watch->path, watch);
    return 0;
}

bool watcher_add(struct watcher *watcher, const char *path, bool spare) {
    struct notifier *notifier = watcher->notifier;
    pthread_mutex_lock(&notifier->lock);
    const struct watch *known = map_get(&watcher->now.by_path, path);
    bool has_room = !spare || (notifier->spare_count < MOST_SPARE_WATCHES && !watcher->blind_spot.why[0]);
    bool is_new = has_room && (!known || (known->is_spare && !spare));
    int error = is_new ? add_watch(watcher, path, spare) : 0;
    pthread_mutex_unlock(&notifier->lock);
    if (is_new && !spare)
        check_watch(watcher, path, error);
    return is_new;
}

void watcher_heed(struct watcher *watcher, const char *name) {
    pthread_mutex_lock(&watcher->notifier->lock);
    name = arena_text(watcher->now.sql_names.arena, name);
    map_put(&watcher->now.sql_names, name, name);
    pthread_mutex_unlock(&watcher->notifier->lock);
}

static int number_of(struct watcher *watcher) {
    size_t cursor = 0;
    pthread_mutex_lock(&watcher->notifier->lock);
    const struct watch *watch = map_next(&watcher->now.by_number, &cursor);
    int number = watch ? watch->number : -1;
    pthread_mutex_unlock(&watcher->notifier->lock);
    return number;
}

bool watcher_follow_file(struct watcher *watcher, const char *path) {
    int before = number_of(watcher);
    watcher_begin(watcher);
    watcher_add(watcher, path, false);
    watcher_end(watcher);
    return number_of(watcher) != before;
}

static void keep_change(struct watcher *watcher, const char *path) {
    if (map_get(&watcher->changes, path))
        return;
    if (!watcher->changes.arena)
        watcher->changes.arena = arena_new();
    path = arena_text(watcher->changes.arena, path);
    map_put(&watcher->changes, path, path);
}

/* A report names what to look at again, unless it may be about more than one path:
 *  (1) it is about a watched folder itself, or a file with several names;
 *  (2) its entry is a watched folder, beneath which every path may have changed;
 *  (3) a folder has two paths here. */
static void note_report(struct watcher *watcher, const struct watch *watch, const struct inotify_event *event) {
    char path[PATH_MAX + NAME_MAX + 2];
    bool needs_slash = event->len && !text_ends(watch->path, "/");
    snprintf(path, sizeof path, "%s%s%s", watch->path, needs_slash ? "/" : "", event->len ? event->name : "");
    watcher->count++;
    watcher->missed_changes |= (!event->len && !watch->is_spare) ||                                  /* (1) */
                               ((event->mask & IN_ISDIR) && map_get(&watcher->now.by_path, path)) || /* (2) */
                               watcher->now.has_aliases ||                                           /* (3) */
                               watcher->changes.len >= MOST_CHANGES_KEPT;
    map_remove(&watcher->now.by_path, path); /* it may be another file by now */
    if (!watcher->missed_changes)
        keep_change(watcher, path);
}

static void tell_all(struct notifier *notifier) {
    for (struct watcher *watcher = notifier->watchers; watcher; watcher = watcher->next) {
        watcher->count++;
        watcher->missed_changes = true;
    }
}

static void deliver(struct notifier *notifier, const struct inotify_event *event) {
    if (event->mask & IN_Q_OVERFLOW)
        tell_all(notifier);
    bool is_sql = event->len && !(event->mask & IN_ISDIR) && text_ends(event->name, ".sql");
    for (struct watcher *watcher = notifier->watchers; watcher; watcher = watcher->next) {
        if (is_sql && !map_get(&watcher->now.sql_names, event->name) &&
            !map_get(&watcher->earlier.sql_names, event->name))
            continue;
        const struct watch *watch = find_watch(watcher, event->wd);
        if (watch)
            note_report(watcher, watch, event);
    }
}

static void read_events(struct notifier *notifier) {
    alignas(struct inotify_event) char events[8192];
    for (ssize_t size; (size = read(notifier->inotify, events, sizeof events)) > 0;) {
        for (const char *at = events; at < events + size;) {
            const struct inotify_event *event = (const void *)at;
            deliver(notifier, event);
            at += sizeof *event + event->len;
        }
        if ((size_t)size < sizeof events / 2)
            break;
    }
}

void notifier_drain(struct notifier *notifier) {
    pthread_mutex_lock(&notifier->lock);
    struct pollfd sources[] = {{.fd = notifier->inotify, .events = POLLIN},
                               {.fd = notifier->mounts, .events = POLLPRI}};
    if (poll(sources, COUNT_OF(sources), 0) < 0 || sources[1].revents)
        tell_all(notifier);
    if (sources[0].revents)
        read_events(notifier);
    pthread_mutex_unlock(&notifier->lock);
}

bool watcher_take_changes(struct watcher *watcher, struct arena *arena, strings *paths) {
    pthread_mutex_lock(&watcher->notifier->lock);
    struct map changes = watcher->changes;
    bool are_all = !watcher->missed_changes && !watcher->blind_spot.why[0];
    watcher->changes = (struct map){0};
    watcher->missed_changes = false;
    pthread_mutex_unlock(&watcher->notifier->lock);
    size_t cursor = 0;
    for (const char *path; (path = map_next(&changes, &cursor));)
        PUSH(arena, *paths, arena_text(arena, path));
    arena_free(changes.arena);
    return are_all;
}

uint64_t watcher_count(const struct watcher *watcher) {
    return watcher->count;
}

struct blind_spot watcher_blind_spot(struct watcher *watcher) {
    pthread_mutex_lock(&watcher->notifier->lock);
    struct blind_spot spot = watcher->blind_spot;
    pthread_mutex_unlock(&watcher->notifier->lock);
    return spot;
}
