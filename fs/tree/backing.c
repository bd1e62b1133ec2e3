#include "fs/tree/backing.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/product.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

bool backing_is_hidden(const struct backing *backing, const char *path) {
    return path && (path_below(path, STORE_FOLDER) || (backing->hidden && path_below(path, backing->hidden)));
}

int backing_open(const struct backing *backing, const char *path, int flags, mode_t mode) {
    if (!path || backing_is_hidden(backing, path)) {
        errno = ENOENT;
        return -1;
    }
    struct open_how how = {.flags = (unsigned)(flags | O_NOFOLLOW | O_CLOEXEC),
                           .mode = flags & O_CREAT ? mode & ALLPERMS : 0,
                           .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
    return (int)syscall(SYS_openat2, backing->root, path, &how, sizeof how);
}

int backing_stat(const struct backing *backing, const char *path, struct stat *status) {
    int fd = backing_open(backing, path, O_PATH, 0);
    if (fd < 0)
        return errno;
    int error = fstat(fd, status) == 0 ? 0 : errno;
    close(fd);
    return error;
}

bool backing_read(const struct backing *backing, const char *path, size_t limit, struct buf *out, struct error *err) {
    struct stat status;
    int fd = backing_open(backing, path, O_RDONLY | O_NONBLOCK, 0);
    if (fd < 0 && errno != ELOOP && errno != ENOTDIR && errno != ENOENT)
        return fail_errno(err, "cannot read %s", path);
    bool ok = fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode)
                  ? fd_read(fd, path, limit, out, err)
                  : fail(err, ENOENT, "there is no file %s", path);
    if (fd >= 0)
        close(fd);
    return ok;
}

/* The one that the path is in. With a mode, it is made if it is missing. */
static int open_folder_of(const struct backing *backing, struct arena *arena, const char *path, mode_t mode) {
    const char *folder = strchr(path, '/') ? path_folder(arena, path) : ".";
    int fd = backing_open(backing, folder, O_PATH | O_DIRECTORY, 0), parent;
    if (fd >= 0 || errno != ENOENT || !mode || backing_is_hidden(backing, folder) ||
        (parent = open_folder_of(backing, arena, folder, mode)) < 0)
        return fd;
    bool is_made = mkdirat(parent, path_name(folder), mode) == 0 || errno == EEXIST;
    close(parent);
    return is_made ? backing_open(backing, folder, O_PATH | O_DIRECTORY, 0) : -1;
}

static const char *passing_name(struct arena *arena) {
    return arena_printf(arena, ".saving-%d-%" PRId64, gettid(), clock_unix_ms());
}

static bool save_in(int folder, const char *name, const char *passing, const struct buf *bytes, mode_t mode) {
    struct stat before;
    bool exists = fstatat(folder, name, &before, AT_SYMLINK_NOFOLLOW) == 0;
    if (exists && !S_ISREG(before.st_mode)) {
        errno = EACCES;
        return false;
    }
    int fd = openat(folder, passing, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return false;
    bool ok = (!exists || ((fchown(fd, before.st_uid, before.st_gid) == 0 || errno == EPERM) &&
                           fchmod(fd, before.st_mode & ACCESSPERMS) == 0)) &&
              fd_write(fd, buf_text(bytes), bytes->len) && fsync(fd) == 0 &&
              renameat(folder, passing, folder, name) == 0;
    int cause = errno;
    close(fd);
    if (!ok)
        unlinkat(folder, passing, 0);
    errno = cause;
    return ok;
}

bool backing_save(const struct backing *backing, const char *path, const struct buf *bytes, bool is_private,
                  struct error *err) {
    struct arena *arena = arena_new();
    int folder = open_folder_of(backing, arena, path, is_private ? 0700 : 0755);
    const char *passing = passing_name(arena);
    bool ok = (folder >= 0 && save_in(folder, path_name(path), passing, bytes, is_private ? 0600 : 0644)) ||
              fail_errno(err, "cannot write %s", path);
    if (folder >= 0)
        close(folder);
    arena_free(arena);
    return ok;
}

static void end_new_file(void *context) {
    const struct new_file *file = context;
    unlinkat(file->folder, file->passing, 0);
    close(file->fd);
    close(file->folder);
}

struct new_file *backing_begin(const struct backing *backing, struct arena *arena, const char *path,
                               struct error *err) {
    struct new_file *file = NEW(arena, struct new_file);
    *file = (struct new_file){
        .path = path, .passing = passing_name(arena), .folder = open_folder_of(backing, arena, path, 0755)};
    if (file->folder >= 0 &&
        (file->fd = openat(file->folder, file->passing, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644)) >= 0) {
        arena_defer(arena, end_new_file, file);
        return file;
    }
    error_from_errno(err, "cannot write %s", path);
    if (file->folder >= 0)
        close(file->folder);
    return NULL;
}

bool backing_keep(const struct new_file *file, bool replaces, struct error *err) {
    const char *name = path_name(file->path);
    if (fsync(file->fd) == 0 && (replaces ? renameat(file->folder, file->passing, file->folder, name)
                                          : linkat(file->folder, file->passing, file->folder, name, 0)) == 0)
        return true;
    return errno == EEXIST ? fail(err, EEXIST, "%s exists already", file->path)
                           : fail_errno(err, "cannot write %s", file->path);
}

static bool unlink_in_folder(const struct backing *backing, struct arena *arena, const char *path, int flags) {
    int folder = open_folder_of(backing, arena, path, 0);
    bool ok = folder >= 0 && unlinkat(folder, path_name(path), flags) == 0;
    int cause = errno;
    if (folder >= 0)
        close(folder);
    errno = cause;
    return ok;
}

bool backing_remove(const struct backing *backing, const char *path, struct error *err) {
    struct arena *arena = arena_new();
    bool ok = unlink_in_folder(backing, arena, path, 0) || fail_errno(err, "cannot remove %s", path);
    const char *folder = path_folder(arena, path);
    while (ok && strchr(folder, '/') && unlink_in_folder(backing, arena, folder, AT_REMOVEDIR))
        folder = path_folder(arena, folder);
    arena_free(arena);
    return ok;
}
