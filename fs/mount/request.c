#include "fs/mount/request.h"

#include "base/file.h"
#include "base/text.h"

#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

struct request request_begin(fuse_req_t req, fuse_ino_t id) {
    struct request request = {req, fuse_req_userdata(req), arena_new(), .user = fuse_req_ctx(req)->uid};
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
    return !request->path                      ? NULL
           : request->node->id == FUSE_ROOT_ID ? name
                                               : path_join(request->arena, request->path, name);
}

bool backing_is_hidden(const struct mount *mount, const char *path) {
    return path && (path_below(path, STORE_FOLDER) || (mount->hidden && path_below(path, mount->hidden)));
}

const char *path_of_fd(struct arena *arena, int fd) {
    return arena_printf(arena, "/proc/self/fd/%d", fd);
}

int backing_open(const struct mount *mount, const char *path, int flags, mode_t mode) {
    if (!path || backing_is_hidden(mount, path)) {
        errno = ENOENT;
        return -1;
    }
    struct open_how how = {.flags = (unsigned)(flags | O_NOFOLLOW | O_CLOEXEC),
                           .mode = flags & O_CREAT ? mode & ALLPERMS : 0,
                           .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
    return (int)syscall(SYS_openat2, mount->root, path, &how, sizeof how);
}

int backing_stat(const struct mount *mount, const char *path, struct stat *status) {
    int fd = backing_open(mount, path, O_PATH, 0);
    if (fd < 0)
        return errno;
    int error = fstat(fd, status) == 0 ? 0 : errno;
    close(fd);
    return error;
}

struct principal request_principal(const struct request *request, bool with_groups) {
    struct principal reader = {request->user, {0}};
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
