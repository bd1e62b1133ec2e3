/* One FUSE request, and the way from its node to the workspace's own file. Private to fs/mount. */
#pragma once

#include "fs/mount/nodes.h"

struct request {
    fuse_req_t req;
    struct mount *mount;
    struct arena *arena;
    struct node *node;
    const char *path; /* the node's, in the workspace; NULL if it has been unlinked */
    uid_t user;
};

struct request request_begin(fuse_req_t req, fuse_ino_t id);
/* Replies with an errno value, or with success for 0, and frees the request. */
void request_end(struct request *request, int error);
void request_done(struct request *request); /* frees one that has had its reply */
const char *request_child_path(const struct request *request, const char *name);

const char *path_of_fd(struct arena *arena, int fd);              /* for calls that take no O_PATH descriptor */
struct tree_folder request_folder(const struct request *request); /* for a request on one */
/* Asking for the groups is slow, so it is done only if they matter. */
struct principal request_principal(const struct request *request, bool with_groups);
/* Whether the file's own permissions let the caller read it. */
bool request_may_read(const struct request *request, const struct stat *status);
