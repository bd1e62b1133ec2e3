/* The tree (fs/tree) as a FUSE filesystem. See README.md here. */
#pragma once

#include "fs/tree/content.h"

#include <fuse_lowlevel.h>
#include <signal.h>

struct mount {
    struct tree tree;
    struct fuse_session *session;
    bool exact_size;
    struct timespec began;
    struct nodes *nodes;
    struct runs *runs;
    struct polls *polls;
    _Atomic uint64_t outputs_opened; /* an output's handle is its place among them */
};

extern const struct fuse_lowlevel_ops mount_operations; /* their user data is a struct mount */

/* Block these before any thread starts: mount_serve() waits for them. */
sigset_t mount_stop_signals(void);
/* Serves a mounted session until it is unmounted or told to stop. */
bool mount_serve(struct mount *mount, struct error *err);
