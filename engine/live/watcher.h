/* Tells whether anything that a project was read from may have changed. For one thread at a time. */
#pragma once

#include "base/arena.h"

enum { CHANGED_FILES = 1, CHANGED_CATALOG = 2 };

struct watcher {
    int fd, published;
    bool blind; /* some path is on a filesystem that may change without an event, or could not be watched */
};

void watcher_open(struct watcher *watcher);
void watcher_close(struct watcher *watcher);
void watcher_add(void *context, const char *path); /* the context is the watcher */
void watcher_add_catalog(struct watcher *watcher, const char *store);
unsigned watcher_drain(struct watcher *watcher); /* what changed since the last call */
