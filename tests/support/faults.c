#undef _FILE_OFFSET_BITS /* so that pwrite and pwrite64 stay two names */
#include "tests/support/faults.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_bool armed, struck;
static atomic_int left;
static enum fault kind;

void faults_arm(enum fault fault, int countdown) {
    kind = fault;
    left = countdown;
    struck = false;
    armed = true;
}

bool faults_disarm(void) {
    armed = false;
    return struck;
}

static bool strikes_path(const char *path) {
    if (!armed || !strstr(path, "/.cuboidfs"))
        return false;
    int before = left--;
    if (before > 0 || (before < 0 && kind == FAULT_ONCE))
        return false;
    if (kind == FAULT_KILL)
        raise(SIGKILL);
    struck = true;
    errno = kind == FAULT_ONCE ? EIO : ENOSPC;
    return true;
}

static bool strikes(int fd) {
    char link[64], path[512] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return armed && readlink(link, path, sizeof path - 1) > 0 && strikes_path(path);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
ssize_t write(int fd, const void *bytes, size_t size) {
    return strikes(fd) ? -1 : syscall(SYS_write, fd, bytes, size);
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset) {
    return strikes(fd) ? -1 : syscall(SYS_pwrite64, fd, bytes, size, offset);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset) {
    return pwrite(fd, bytes, size, offset);
}

int fsync(int fd) {
    return strikes(fd) ? -1 : (int)syscall(SYS_fsync, fd);
}

int fdatasync(int fd) {
    return fsync(fd);
}

int rename(const char *from, const char *to) {
    return strikes_path(to) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
