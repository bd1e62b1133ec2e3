/* What stat() shows, and what chmod() and its kin change. */
#include "fs/mount/operations.h"

#include "fs/mount/runs.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

/* A file's size must follow edits made in the workspace itself at once. */
double attributes_last(const struct stat *real) {
    return S_ISDIR(real->st_mode) ? 1.0 : 0.0;
}

struct stat fixture_attributes(const struct mount *mount, const char *path, enum node_kind kind) {
    struct stat status = {.st_ino = virtual_inode(path ? path : ""),
                          .st_mode = kind == NODE_CTL ? S_IFREG | 0666 : S_IFDIR | 0755,
                          .st_nlink = 1,
                          .st_uid = getuid(),
                          .st_gid = getgid(),
                          .st_size = kind == NODE_CTL ? (off_t)strlen(ctl_text(path)) : 0};
    status.st_atim = status.st_mtim = status.st_ctim = mount->began;
    return status;
}

/* An open file is reached through its handle, since its name may be gone or lead elsewhere. */
static int open_real(const struct request *request) {
    struct nodes *nodes = request->mount->nodes;
    pthread_mutex_lock(&nodes->lock);
    int fd = request->node->open_fd >= 0 ? fcntl(request->node->open_fd, F_DUPFD_CLOEXEC, 0) : -1;
    pthread_mutex_unlock(&nodes->lock);
    if (fd >= 0)
        return fd;
    struct stat status;
    fd = backing_open(&request->mount->tree.backing, request->path, O_PATH, 0);
    if (fd >= 0 && fstat(fd, &status) == 0 && node_is_file(request->node, &status))
        return fd;
    if (fd >= 0)
        close(fd);
    errno = fd >= 0 || errno == ENOENT ? ESTALE : errno; /* the kernel then looks the name up again */
    return -1;
}

static void end_with_attributes(struct request *request, int fd, int error) {
    struct stat status;
    if (!error && fstat(fd, &status) != 0)
        error = errno;
    if (fd >= 0)
        close(fd);
    if (error) {
        request_end(request, error);
        return;
    }
    save_adjust_size(request->mount->nodes, request->node, &status);
    fuse_reply_attr(request->req, &status, attributes_last(&status));
    request_done(request);
}

static void end_with_virtual_attributes(struct request *request) {
    struct node *node = request->node;
    struct stat status = node->run ? (struct stat){0} : fixture_attributes(request->mount, request->path, node->kind);
    double lasts = node->run ? output_attributes(request->mount, node, &status) : 0;
    /* `test -s model.error` should tell the truth, where that reads no data. */
    if (node->run && !lasts &&
        (request->mount->exact_size || content_is_at_hand(run_request(request->mount, node->run))))
        run_await(request->mount, (struct waiter){.req = request->req, .node = node});
    else
        fuse_reply_attr(request->req, &status, lasts);
    request_done(request);
}

void op_getattr(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file) {
    struct request request = request_begin(req, id);
    if (request.node->kind != NODE_REAL) {
        end_with_virtual_attributes(&request);
        return;
    }
    int fd = open_real(&request);
    end_with_attributes(&request, fd, fd < 0 ? errno : 0);
}

static struct timespec wanted_time(int which, int set, int set_to_now, struct timespec time) {
    if (which & set_to_now)
        return (struct timespec){.tv_nsec = UTIME_NOW};
    return which & set ? time : (struct timespec){.tv_nsec = UTIME_OMIT};
}

static bool change(struct request *request, int fd, const struct stat *wanted, int which,
                   const struct fuse_file_info *file) {
    const char *path = path_of_fd(request->arena, fd);
    struct timespec times[] = {wanted_time(which, FUSE_SET_ATTR_ATIME, FUSE_SET_ATTR_ATIME_NOW, wanted->st_atim),
                               wanted_time(which, FUSE_SET_ATTR_MTIME, FUSE_SET_ATTR_MTIME_NOW, wanted->st_mtim)};
    save_catch_up(request->mount->nodes, request->node);
    return (!(which & (FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID)) ||
            fchownat(fd, "", which & FUSE_SET_ATTR_UID ? wanted->st_uid : (uid_t)-1,
                     which & FUSE_SET_ATTR_GID ? wanted->st_gid : (gid_t)-1, AT_EMPTY_PATH) == 0) &&
           (!(which & FUSE_SET_ATTR_MODE) || chmod(path, wanted->st_mode & ALLPERMS) == 0) &&
           (!(which & FUSE_SET_ATTR_SIZE) ||
            (file ? ftruncate(handle_fd(file), wanted->st_size) : truncate(path, wanted->st_size)) == 0) &&
           (!(which & (FUSE_SET_ATTR_ATIME | FUSE_SET_ATTR_MTIME)) || utimensat(AT_FDCWD, path, times, 0) == 0);
}

void op_setattr(fuse_req_t req, fuse_ino_t id, struct stat *wanted, int which, struct fuse_file_info *file) {
    struct request request = request_begin(req, id);
    if (request.node->kind == NODE_CTL) { /* a shell's > empties it first */
        end_with_virtual_attributes(&request);
    } else if (request.node->kind != NODE_REAL) {
        request_end(&request, EPERM);
    } else {
        int fd = open_real(&request);
        end_with_attributes(&request, fd, fd >= 0 && change(&request, fd, wanted, which, file) ? 0 : errno);
    }
}

void op_readlink(fuse_req_t req, fuse_ino_t id) {
    struct request request = request_begin(req, id);
    char target[PATH_MAX + 1] = "";
    int fd = open_real(&request), error = fd >= 0 && readlinkat(fd, "", target, PATH_MAX) >= 0 ? 0 : errno;
    if (fd >= 0)
        close(fd);
    if (error)
        fuse_reply_err(req, error);
    else
        fuse_reply_readlink(req, target);
    request_done(&request);
}

void op_statfs(fuse_req_t req, fuse_ino_t id) {
    const struct mount *mount = fuse_req_userdata(req);
    struct statvfs status;
    if (fstatvfs(mount->tree.backing.root, &status) == 0)
        fuse_reply_statfs(req, &status);
    else
        fuse_reply_err(req, errno);
}
