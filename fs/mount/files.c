/* Opening, reading and writing. */
#include "fs/mount/operations.h"

#include "base/file.h"
#include "base/text.h"
#include "fs/mount/polls.h"
#include "fs/mount/runs.h"

#include <string.h>
#include <unistd.h>

/* A real file's handle is its descriptor, and this. */
#define SAVES_SQL (UINT64_C(1) << 32)
#define PASSED_FLAGS (O_ACCMODE | O_APPEND | O_TRUNC | O_CREAT | O_EXCL | O_SYNC | O_DSYNC)

int handle_fd(const struct fuse_file_info *file) {
    return (int)(file->fh & ~SAVES_SQL);
}

/* A save reads the text before it, and puts off the truncation. Returns the descriptor, or -1. */
static int open_backing(const struct mount *mount, const char *path, int flags, mode_t mode, bool *saves_sql) {
    flags = (flags & PASSED_FLAGS) | O_NONBLOCK;
    *saves_sql = path && (flags & O_ACCMODE) != O_RDONLY && text_ends(path, ".sql");
    int fd = *saves_sql
                 ? backing_open(&mount->tree.backing, path, (flags & ~(O_ACCMODE | O_TRUNC | O_APPEND)) | O_RDWR, mode)
                 : -1;
    *saves_sql = fd >= 0;
    return fd >= 0 ? fd : backing_open(&mount->tree.backing, path, flags, mode);
}

static void hand_out(struct nodes *nodes, struct node *node, int fd, bool saves_sql, struct fuse_file_info *file) {
    pthread_mutex_lock(&nodes->lock);
    if (!node->handles++)
        node->open_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    pthread_mutex_unlock(&nodes->lock);
    if (saves_sql)
        save_opened(nodes, node, fd, file->flags & O_TRUNC);
    file->fh = (uint64_t)fd | (saves_sql ? SAVES_SQL : 0);
    file->noflush = !saves_sql;
}

static void take_back(struct nodes *nodes, struct node *node, const struct fuse_file_info *file) {
    if (file->fh & SAVES_SQL)
        save_released(nodes, node, handle_fd(file));
    close(handle_fd(file));
    pthread_mutex_lock(&nodes->lock);
    int last = --node->handles ? -1 : node->open_fd;
    node->open_fd = node->handles ? node->open_fd : -1;
    pthread_mutex_unlock(&nodes->lock);
    if (last >= 0)
        close(last);
}

void op_create(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode, struct fuse_file_info *file) {
    struct request request = request_begin(req, parent);
    struct nodes *nodes = request.mount->nodes;
    struct fuse_entry_param entry = {0};
    bool saves_sql = false;
    int error = name_check_free(&request, name);
    /* The kernel has checked the caller's right to make a file, not to open one that has appeared since. */
    int fd = error ? -1
                   : open_backing(request.mount, request_child_path(&request, name), file->flags | O_CREAT | O_EXCL,
                                  mode & ~(mode_t)(S_ISUID | S_ISGID), &saves_sql);
    if (fd >= 0)
        error = name_enter_new(&request, name, &entry);
    else if (!error)
        error = errno == EEXIST && !(file->flags & O_EXCL) ? ESTALE : errno;
    if (error) {
        if (fd >= 0)
            close(fd);
        request_end(&request, error);
        return;
    }
    struct node *node = node_get(nodes, entry.ino);
    hand_out(nodes, node, fd, saves_sql, file);
    if (fuse_reply_create(req, &entry, file) != 0) {
        take_back(nodes, node, file);
        node_forget(nodes, entry.ino, 1);
    }
    request_done(&request);
}

static int open_real(struct request *request, struct fuse_file_info *file) {
    bool saves_sql;
    struct stat status;
    int fd = open_backing(request->mount, request->path, file->flags & ~(O_CREAT | O_EXCL | O_TRUNC), 0, &saves_sql);
    if (fd < 0)
        return errno == ENOENT || errno == ELOOP ? ESTALE : errno;
    int error = fstat(fd, &status) == 0 ? 0 : errno;
    if (!error && !node_is_file(request->node, &status))
        error = ESTALE;
    if (!error && !saves_sql && (file->flags & O_TRUNC) && truncate(path_of_fd(request->arena, fd), 0) != 0)
        error = errno;
    if (error)
        close(fd);
    else
        hand_out(request->mount->nodes, request->node, fd, saves_sql, file);
    return error;
}

void op_open(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file) {
    struct request request = request_begin(req, id);
    struct node *node = request.node;
    int error = 0;
    if (node->kind == NODE_REAL)
        error = open_real(&request, file);
    else if (node->kind == NODE_OUTPUT && ((file->flags & O_ACCMODE) != O_RDONLY || (file->flags & O_TRUNC) ||
                                           node->run->reader.user != request.user))
        error = EACCES;
    file->direct_io = node->kind == NODE_CTL;
    if (error)
        fuse_reply_err(req, error);
    else if (node->kind == NODE_OUTPUT)
        run_await(request.mount, (struct waiter){.req = req, .node = node, .opens = true, .file = *file, .next = NULL});
    else if (fuse_reply_open(req, file) != 0 && node->kind == NODE_REAL)
        take_back(request.mount->nodes, node, file);
    request_done(&request);
}

static const char *verbs_of(fuse_req_t req, fuse_ino_t ctl) {
    struct request request = request_begin(req, ctl);
    const char *verbs = ctl_text(request.path);
    request_done(&request);
    return verbs;
}

void op_read(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset, struct fuse_file_info *file) {
    struct mount *mount = fuse_req_userdata(req);
    struct node *node = node_get(mount->nodes, id);
    const char *verbs = node->kind == NODE_CTL ? verbs_of(req, id) : "";
    const struct spool help = {.pending = {.bytes = (char *)verbs, .len = strlen(verbs)}};
    char *bytes = heap_resize(NULL, size);
    if (node->kind == NODE_REAL)
        save_catch_up(mount->nodes, node);
    ptrdiff_t got = node->kind == NODE_REAL
                        ? pread(handle_fd(file), bytes, size, offset)
                        : spool_read(node->kind == NODE_CTL ? &help : node->content, (size_t)offset, bytes, size);
    if (got < 0)
        fuse_reply_err(req, errno);
    else
        fuse_reply_buf(req, bytes, (size_t)got);
    free(bytes);
}

static ssize_t write_ctl(fuse_req_t req, fuse_ino_t id, const char *bytes, size_t size) {
    struct request request = request_begin(req, id);
    struct error err;
    bool ok = ctl_write(&request.mount->tree, request.path, request_principal(&request, false), bytes, size, &err);
    request_done(&request);
    if (!ok)
        errno = err.code == EACCES || err.code == ENOSPC || err.code == EDQUOT || err.code == EROFS || err.code == EIO
                    ? err.code
                    : EINVAL;
    return ok ? (ssize_t)size : -1;
}

void op_write(fuse_req_t req, fuse_ino_t id, const char *bytes, size_t size, off_t offset,
              struct fuse_file_info *file) {
    struct mount *mount = fuse_req_userdata(req);
    struct node *node = node_get(mount->nodes, id);
    ssize_t written;
    if (node->kind == NODE_CTL)
        written = write_ctl(req, id, bytes, size);
    else if (file->fh & SAVES_SQL)
        written = save_write(mount->nodes, node, handle_fd(file), bytes, size, offset);
    else
        written = pwrite(handle_fd(file), bytes, size, offset);
    if (written < 0)
        fuse_reply_err(req, errno);
    else
        fuse_reply_write(req, (size_t)written);
}

void op_flush(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file) {
    struct mount *mount = fuse_req_userdata(req);
    if (file->fh & SAVES_SQL)
        save_flushed(mount->nodes, node_get(mount->nodes, id));
    fuse_reply_err(req, 0);
}

void op_fsync(fuse_req_t req, fuse_ino_t id, int only_data, struct fuse_file_info *file) {
    struct mount *mount = fuse_req_userdata(req);
    struct node *node = node_get(mount->nodes, id);
    save_catch_up(mount->nodes, node);
    fuse_reply_err(req, node->kind != NODE_REAL || (only_data ? fdatasync : fsync)(handle_fd(file)) == 0 ? 0 : errno);
}

void op_release(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file) {
    struct mount *mount = fuse_req_userdata(req);
    struct node *node = node_get(mount->nodes, id);
    if (node->kind == NODE_REAL)
        take_back(mount->nodes, node, file);
    else if (node->kind == NODE_OUTPUT)
        polls_release(mount->polls, file->fh);
    fuse_reply_err(req, 0);
}
