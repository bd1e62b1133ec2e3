/* Tells whether anything that a project was read from may have changed. */
#pragma once

#include "base/arena.h"

enum { CHANGED_FILES = 1, CHANGED_CATALOG = 2 };

/* The kernel's reports of files and of the mount table. A user has few inotify instances, so projects share one. */
struct notifier;
struct notifier *notifier_open(void);
void notifier_close(struct notifier *notifier); /* with its watchers */

/* One project's part of them. For one thread at a time. */
struct watcher;
struct watcher *watcher_new(struct notifier *notifier);
/* The paths that are added between these two replace all earlier ones. */
void watcher_begin(struct watcher *watcher);
void watcher_end(struct watcher *watcher);
/* The context is the watcher. A `spare` path is watched only while the kernel has watches to spare. */
void watcher_add(void *context, const char *path, bool spare);
bool watcher_add_catalog(struct watcher *watcher, const char *store); /* whether it is a new store */
unsigned watcher_drain(struct watcher *watcher);                      /* what changed since the last call */

struct blind_spot {
    char why[512];    /* some path may change without a report; "" if none may */
    bool is_mendable; /* the cause is a limit or a failure, not the kind of filesystem */
};
const struct blind_spot *watcher_blind_spot(const struct watcher *watcher);
