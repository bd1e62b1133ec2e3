/* poll(2) on an open result. It is always readable, as any file is; POLLPRI says that opening it again would give other
 * bytes, as with /proc/mounts. */
#pragma once

#include "fs/mount/request.h"

struct polls *polls_start(struct mount *mount, struct error *err);
void polls_stop(struct polls *polls); /* once no request is under way */
void polls_release(struct polls *polls, uint64_t handle);
void op_poll(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file, struct fuse_pollhandle *waker);
