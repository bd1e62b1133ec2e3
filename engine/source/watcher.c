#include "engine/source/watcher.h"

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "meta/cuboids.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

#define EVENTS                                                                                                         \
    (IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE | IN_MOVE | IN_CREATE | IN_DELETE | IN_DELETE_SELF | IN_MOVE_SELF)
#define ZFS_MAGIC 0x2fc12fc1
enum { MOST_SPARE_WATCHES = 4096 }; /* half of the least limit that a kernel starts with */

struct watcher {
    struct notifier *notifier;
    struct blind_spot blind_spot;
    /* The rest is under the notifier's lock. */
    struct map watches, earlier_watches; /* a descriptor as text -> the same; each has its own arena */
    size_t spare_watches;
    int published;
    unsigned changed;
};

struct notifier {
    pthread_mutex_t lock; /* guards all below */
    struct arena *arena;
    int inotify, mounts;
    VEC(struct watcher *) watchers;
    size_t spare_watches;
};

struct notifier *notifier_open(void) {
    struct arena *arena = arena_new();
    struct notifier *notifier = NEW(arena, struct notifier);
    *notifier = (struct notifier){PTHREAD_MUTEX_INITIALIZER, arena, .inotify = -1,
                                  .mounts = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC)};
    return notifier;
}

void notifier_close(struct notifier *notifier) {
    EACH (watcher, notifier->watchers)
        arena_free((*watcher)->watches.arena);
    if (notifier->inotify >= 0)
        close(notifier->inotify);
    if (notifier->mounts >= 0)
        close(notifier->mounts);
    arena_free(notifier->arena);
}

struct watcher *watcher_new(struct notifier *notifier) {
    pthread_mutex_lock(&notifier->lock);
    struct watcher *watcher = NEW(notifier->arena, struct watcher);
    *watcher = (struct watcher){notifier, .watches.arena = arena_new(), .published = -1};
    PUSH(notifier->arena, notifier->watchers, watcher);
    pthread_mutex_unlock(&notifier->lock);
    return watcher;
}

static void go_blind(struct watcher *watcher, bool is_mendable, const char *path, const char *why) {
    struct blind_spot *spot = &watcher->blind_spot;
    if (spot->why[0] && (spot->is_mendable || !is_mendable))
        return;
    snprintf(spot->why, sizeof spot->why, "%.350s %s", path, why);
    spot->is_mendable = is_mendable;
}

void watcher_begin(struct watcher *watcher) {
    struct notifier *notifier = watcher->notifier;
    watcher->blind_spot = (struct blind_spot){0};
    pthread_mutex_lock(&notifier->lock);
    if (notifier->inotify < 0 && (notifier->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) < 0)
        go_blind(watcher, true, "inotify", "has no instance to spare; raise fs.inotify.max_user_instances");
    if (notifier->mounts < 0)
        go_blind(watcher, false, "/proc/self/mountinfo", "cannot be read");
    watcher->earlier_watches = watcher->watches;
    watcher->watches = (struct map){.arena = arena_new()};
    notifier->spare_watches -= watcher->spare_watches;
    watcher->spare_watches = 0;
    pthread_mutex_unlock(&notifier->lock);
}

static bool has_watch(const struct watcher *watcher, const char *descriptor) {
    return map_get(&watcher->watches, descriptor) || map_get(&watcher->earlier_watches, descriptor);
}

void watcher_end(struct watcher *watcher) {
    struct notifier *notifier = watcher->notifier;
    pthread_mutex_lock(&notifier->lock);
    struct map earlier = watcher->earlier_watches;
    watcher->earlier_watches = (struct map){0};
    size_t cursor = 0;
    for (const char *descriptor; (descriptor = map_next(&earlier, &cursor));) {
        int number = (int)strtol(descriptor, NULL, 10);
        bool wanted = has_watch(watcher, descriptor);
        for (size_t i = 0; !wanted && i < notifier->watchers.len; i++)
            wanted = has_watch(notifier->watchers.at[i], descriptor) || notifier->watchers.at[i]->published == number;
        if (!wanted)
            inotify_rm_watch(notifier->inotify, number);
    }
    pthread_mutex_unlock(&notifier->lock);
    arena_free(earlier.arena);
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

static void check_watch(struct watcher *watcher, const char *path, int error) {
    if (error == ENOSPC)
        go_blind(watcher, true, path, "cannot be watched; raise fs.inotify.max_user_watches");
    else if (error)
        go_blind(watcher, false, path, "cannot be watched");
    else if (!reports_changes(path))
        go_blind(watcher, false, path, "is on a filesystem that does not report every change");
}

void watcher_add(void *context, const char *path, bool spare) {
    struct watcher *watcher = context;
    struct notifier *notifier = watcher->notifier;
    pthread_mutex_lock(&notifier->lock);
    bool wanted = !spare || (notifier->spare_watches < MOST_SPARE_WATCHES && !watcher->blind_spot.why[0]);
    int number = wanted ? inotify_add_watch(notifier->inotify, path, EVENTS) : -1, error = number < 0 ? errno : 0;
    if (number >= 0) {
        const char *descriptor = arena_printf(watcher->watches.arena, "%d", number);
        map_put(&watcher->watches, descriptor, descriptor);
        watcher->spare_watches += spare;
        notifier->spare_watches += spare;
    }
    pthread_mutex_unlock(&notifier->lock);
    if (!spare)
        check_watch(watcher, path, error);
}

bool watcher_add_catalog(struct watcher *watcher, const char *store) {
    struct arena *arena = arena_new();
    const char *path = path_join(arena, store, PUBLISHED_FILE);
    int fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0)
        close(fd);
    pthread_mutex_lock(&watcher->notifier->lock);
    int before = watcher->published,
        now = watcher->published = inotify_add_watch(watcher->notifier->inotify, path, EVENTS),
        error = now < 0 ? errno : 0;
    pthread_mutex_unlock(&watcher->notifier->lock);
    check_watch(watcher, store, error);
    arena_free(arena);
    return now != before;
}

static void tell_all(struct notifier *notifier) {
    EACH (watcher, notifier->watchers)
        (*watcher)->changed |= CHANGED_FILES | CHANGED_CATALOG;
}

static void deliver(struct notifier *notifier, const struct inotify_event *event) {
    char descriptor[16];
    if (event->mask & IN_Q_OVERFLOW)
        tell_all(notifier);
    if (event->len && !(event->mask & IN_ISDIR) && text_ends(event->name, ".sql"))
        return;
    snprintf(descriptor, sizeof descriptor, "%d", event->wd);
    EACH (each, notifier->watchers) {
        struct watcher *watcher = *each;
        watcher->changed |= event->wd == watcher->published  ? CHANGED_CATALOG
                            : has_watch(watcher, descriptor) ? CHANGED_FILES
                                                             : 0;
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

unsigned watcher_drain(struct watcher *watcher) {
    struct notifier *notifier = watcher->notifier;
    pthread_mutex_lock(&notifier->lock);
    struct pollfd sources[] = {{notifier->inotify, POLLIN, 0}, {notifier->mounts, POLLPRI, 0}};
    if (poll(sources, COUNT_OF(sources), 0) < 0 || sources[1].revents)
        tell_all(notifier);
    if (sources[0].revents)
        read_events(notifier);
    unsigned changed = watcher->changed;
    watcher->changed = 0;
    pthread_mutex_unlock(&notifier->lock);
    return changed;
}

const struct blind_spot *watcher_blind_spot(const struct watcher *watcher) {
    return &watcher->blind_spot;
}
