/* Tells what may have changed among the files that something was read from. */
#pragma once

#include "base/arena.h"

/* The kernel's reports of files and of the mount table. A user has few inotify instances, so all watchers share one. */
struct notifier;
struct notifier *notifier_open(void);
void notifier_close(struct notifier *notifier); /* after its watchers */
/* Hands the watchers the reports of all changes that were made before this call. Any thread may call it. */
void notifier_drain(struct notifier *notifier);

struct watcher;
struct watcher *watcher_new(struct arena *arena, struct notifier *notifier); /* it lasts as long as the arena */

/* These are for one thread at a time. The paths that are added between the first two replace all earlier ones. */
void watcher_begin(struct watcher *watcher);
void watcher_end(struct watcher *watcher);
/* Whether it is newly watched. A `spare` path is a file that its folder's watch covers too, unless it gains a name
 * elsewhere; it is watched only while the kernel has watches to spare. */
bool watcher_add(struct watcher *watcher, const char *path, bool spare);
/* Reports of .sql files are dropped, since each query saves one; but not those of a file with this name. */
void watcher_heed(struct watcher *watcher, const char *name);
/* Watches this file and nothing else. Whether it is another file than the last time. */
bool watcher_follow_file(struct watcher *watcher, const char *path);
/* Gives the paths that have changed since the last call. False if others may have too. */
bool watcher_take_changes(struct watcher *watcher, struct arena *arena, strings *paths);

struct blind_spot {
    char why[512];    /* some path may change without a report; "" if none may */
    bool is_mendable; /* the cause is a limit or a failure, not the kind of filesystem */
};
void blind_spot_merge(struct blind_spot *spot, struct blind_spot other); /* keeps the one that is more worth telling */

/* Any thread may call these. */
uint64_t watcher_count(const struct watcher *watcher); /* of reports so far */
struct blind_spot watcher_blind_spot(struct watcher *watcher);
