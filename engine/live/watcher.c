#include "engine/live/watcher.h"

#include "base/file.h"
#include "base/text.h"
#include "meta/cuboids.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdalign.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

#define EVENTS                                                                                                         \
    (IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE | IN_MOVE | IN_CREATE | IN_DELETE | IN_DELETE_SELF | IN_MOVE_SELF)
#define ZFS_MAGIC 0x2fc12fc1

void watcher_open(struct watcher *watcher) {
    *watcher = (struct watcher){.fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC), .published = -1};
}

void watcher_close(struct watcher *watcher) {
    if (watcher->fd >= 0)
        close(watcher->fd);
}

static bool is_local(const char *path) {
    static const unsigned long local[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,  BTRFS_SUPER_MAGIC,    TMPFS_MAGIC,
                                          ZFS_MAGIC,        F2FS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC};
    struct statfs filesystem;
    if (statfs(path, &filesystem) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(local); i++)
        if ((unsigned long)filesystem.f_type == local[i])
            return true;
    return false;
}

void watcher_add(void *context, const char *path) {
    struct watcher *watcher = context;
    watcher->blind |= inotify_add_watch(watcher->fd, path, EVENTS) < 0 || !is_local(path);
}

void watcher_add_catalog(struct watcher *watcher, const char *store) {
    struct arena *arena = arena_new();
    const char *path = path_join(arena, store, PUBLISHED_FILE);
    int fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0)
        close(fd);
    watcher->published = inotify_add_watch(watcher->fd, path, EVENTS);
    watcher->blind |= watcher->published < 0 || !is_local(store);
    arena_free(arena);
}

unsigned watcher_drain(struct watcher *watcher) {
    alignas(struct inotify_event) char events[8192];
    unsigned changed = 0;
    for (ssize_t size; (size = read(watcher->fd, events, sizeof events)) > 0;) {
        for (const char *at = events; at < events + size;) {
            const struct inotify_event *event = (const void *)at;
            if (event->mask & IN_Q_OVERFLOW)
                changed |= CHANGED_FILES | CHANGED_CATALOG;
            else if (event->wd == watcher->published)
                changed |= CHANGED_CATALOG;
            else if (!event->len || (event->mask & IN_ISDIR) || !text_ends(event->name, ".sql"))
                changed |= CHANGED_FILES;
            at += sizeof *event + event->len;
        }
        if ((size_t)size < sizeof events / 2)
            break;
    }
    return changed;
}
