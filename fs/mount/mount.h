/* The filesystem: the workspace's own files, and virtual ones among them. See README.md here. */
#pragma once

#include "engine/build/scheduler.h"
#include "engine/engine.h"

#include <fuse_lowlevel.h>
#include <signal.h>

struct mount {
    struct engine *engine;
    struct scheduler *scheduler;
    struct fuse_session *session;
    int root; /* the workspace's folder */
    const char *folder;
    const char *hidden; /* the store's path in the workspace, or NULL if it is elsewhere */
    bool exact_size;
    struct timespec began;
    struct nodes *nodes;
    struct runs *runs;
};

extern const struct fuse_lowlevel_ops mount_operations; /* their user data is a struct mount */

/* Block these before any thread starts: mount_serve() waits for them. */
sigset_t mount_stop_signals(void);
/* Serves a mounted session until it is unmounted or told to stop. */
bool mount_serve(struct mount *mount, struct error *err);
