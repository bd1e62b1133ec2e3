#include "fs/tree/backing.h"

#include "base/file.h"
#include "base/product.h"

#include <fcntl.h>
#include <linux/openat2.h>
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
