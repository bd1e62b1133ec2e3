#include "fs/mount/request.h"

#include "base/file.h"
#include "base/text.h"

#include <unistd.h>

struct request request_begin(fuse_req_t req, fuse_ino_t id) {
    struct request request = {
        .req = req, .mount = fuse_req_userdata(req), .arena = arena_new(), .user = fuse_req_ctx(req)->uid};
    request.node = node_get(request.mount->nodes, id);
    request.path = node_path(request.mount->nodes, request.arena, request.node);
    return request;
}

void request_done(struct request *request) {
    arena_free(request->arena);
}

void request_end(struct request *request, int error) {
    fuse_reply_err(request->req, error);
    request_done(request);
}

const char *request_child_path(const struct request *request, const char *name) {
    if (!request->path)
        return NULL;
    return request->node->id == FUSE_ROOT_ID ? name : path_join(request->arena, request->path, name);
}

struct tree_folder request_folder(const struct request *request) {
    return (struct tree_folder){.tree = &request->mount->tree,
                                .arena = request->arena,
                                .path = request->node->id == FUSE_ROOT_ID ? NULL : request->path,
                                .is_real = request->node->kind == NODE_REAL};
}

const char *path_of_fd(struct arena *arena, int fd) {
    return arena_printf(arena, "/proc/self/fd/%d", fd);
}

struct principal request_principal(const struct request *request, bool with_groups) {
    struct principal reader = {.user = request->user, .door = "mount"};
    int count = with_groups ? fuse_req_getgroups(request->req, 0, NULL) : 0;
    gid_t *groups = NEW_ARRAY(request->arena, gid_t, (size_t)MAX(count, 1));
    int listed = count > 0 ? fuse_req_getgroups(request->req, count, groups) : 0;
    for (int i = 0; i < MIN(count, listed); i++)
        PUSH(request->arena, reader.groups, groups[i]);
    if (with_groups)
        PUSH(request->arena, reader.groups, fuse_req_ctx(request->req)->gid);
    return reader;
}

bool request_may_read(const struct request *request, const struct stat *status) {
    if (request->user == 0 || request->user == status->st_uid)
        return request->user == 0 || (status->st_mode & S_IRUSR);
    bool group_may = status->st_mode & S_IRGRP, others_may = status->st_mode & S_IROTH;
    return group_may == others_may || !ids_contain(request_principal(request, true).groups, status->st_gid) ? others_may
                                                                                                            : group_may;
}
