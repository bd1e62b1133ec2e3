#include "base/file.h"

#include "base/clock.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

enum { MOST_LINKS = 40, READ_SIZE = 1 << 16 };

char *path_join(struct arena *arena, const char *folder, const char *name) {
    if (name[0] == '/' || !folder[0])
        return arena_text(arena, name);
    return CONCAT(arena, folder, text_ends(folder, "/") || !name[0] ? "" : "/", name);
}

char *path_folder(struct arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    return arena_slice(arena, path, slash ? MAX((size_t)(slash - path), (size_t)1) : 0);
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_below(const char *path, const char *folder) {
    if (!text_starts(path, folder))
        return NULL;
    const char *rest = path + strlen(folder);
    if (*rest == '/')
        return rest + 1;
    return !*rest || text_ends(folder, "/") ? rest : NULL;
}

char *path_resolve(struct arena *arena, const char *path, const char *avoid, strings *visited, struct error *err) {
    char *resolved = arena_text(arena, "/");
    int links = 0;
    for (const char *rest = path; *(rest += strspn(rest, "/"));) {
        const char *name = arena_slice(arena, rest, strcspn(rest, "/"));
        rest += strlen(name);
        if (text_equal(name, "."))
            continue;
        char *next = text_equal(name, "..") ? path_folder(arena, resolved) : path_join(arena, resolved, name);
        if (avoid && path_below(next, avoid)) {
            error_set(err, EDEADLK, "%s leads into the mount itself", path);
            error_hint(err, "name the file by its path outside %s", avoid);
            return NULL;
        }
        char target[PATH_MAX];
        ssize_t length = readlink(next, target, sizeof target - 1);
        if (length < 0 && errno == EINVAL) {
            resolved = next;
            continue;
        }
        if (length >= 0 && ++links > MOST_LINKS)
            errno = ELOOP;
        if (length < 0 || links > MOST_LINKS) {
            error_from_errno(err, "%s", path);
            return NULL;
        }
        if (visited)
            PUSH(arena, *visited, next);
        rest = arena_printf(arena, "%.*s/%s", (int)length, target, rest);
        if (target[0] == '/')
            resolved = arena_text(arena, "/");
    }
    return resolved;
}

bool fd_read(int fd, const char *name, size_t limit, struct buf *out, struct error *err) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return fail_errno(err, "cannot read %s", name);
    if (S_ISDIR(status.st_mode))
        return fail(err, EISDIR, "%s is a folder", name);
    size_t start = out->len, step = S_ISREG(status.st_mode) ? (size_t)status.st_size + 1 : READ_SIZE;
    for (;;) {
        if (out->len - start > limit || (size_t)status.st_size > limit)
            return fail(err, EFBIG, "%s is larger than the limit of %zu MB", name, limit >> 20);
        size_t before = out->len;
        ssize_t got = read(fd, buf_extend(out, step), step);
        buf_truncate(out, before + (size_t)MAX(got, 0));
        if (got < 0 && errno != EINTR)
            return fail_errno(err, "cannot read %s", name);
        if (got == 0)
            return true;
    }
}

bool file_read(const char *path, size_t limit, struct buf *out, struct error *err) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return fail_errno(err, "cannot read %s", path);
    bool ok = fd_read(fd, path, limit, out, err);
    close(fd);
    return ok;
}

bool fd_write(int fd, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(written, 0);
    }
    return true;
}

bool file_replace(const char *path, const void *bytes, size_t size, struct error *err) {
    char draft[PATH_MAX + 32];
    snprintf(draft, sizeof draft, "%s.%d.new", path, (int)gettid());
    unlink(draft);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0)
        return fail_errno(err, "cannot write %s", path);
    struct stat old;
    if (stat(path, &old) == 0 && (fchown(fd, old.st_uid, old.st_gid) == 0 || errno == EPERM))
        fchmod(fd, old.st_mode & 0777);
    bool ok = (fd_write(fd, bytes, size) && fsync(fd) == 0 && rename(draft, path) == 0) ||
              fail_errno(err, "cannot write %s", path);
    close(fd);
    if (!ok)
        unlink(draft);
    return ok;
}

bool file_create(const char *path, const char *text, struct error *err) {
    return access(path, F_OK) == 0 || file_replace(path, text, strlen(text), err);
}

static void close_descriptor(void *fd) {
    close(*(int *)fd);
}

const char *file_in_memory(struct arena *arena, const void *bytes, size_t size, struct error *err) {
    int fd = memfd_create("cuboidfs", MFD_CLOEXEC);
    if (fd >= 0)
        arena_defer(arena, close_descriptor, arena_copy(arena, &fd, sizeof fd));
    if (fd >= 0 && fd_write(fd, bytes, size))
        return arena_printf(arena, "/proc/self/fd/%d", fd);
    error_from_errno(err, "cannot keep a file in memory");
    return NULL;
}

bool file_sync(const char *path, struct error *err) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = (fd >= 0 && fsync(fd) == 0) || fail_errno(err, "cannot sync %s", path);
    if (fd >= 0)
        close(fd);
    return ok;
}

char *file_digest(struct arena *arena, const char *path, struct error *err) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_from_errno(err, "cannot read %s", path);
        return NULL;
    }
    XXH3_state_t *state = XXH3_createState();
    XXH3_128bits_reset(state);
    char block[READ_SIZE];
    ssize_t got;
    while ((got = read(fd, block, sizeof block)) > 0)
        XXH3_128bits_update(state, block, (size_t)got);
    if (got < 0)
        error_from_errno(err, "cannot read %s", path);
    XXH128_hash_t hash = XXH3_128bits_digest(state);
    XXH3_freeState(state);
    close(fd);
    return got < 0 ? NULL : arena_printf(arena, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

bool uid_is_ours(uid_t user) {
    return user == 0 || user == geteuid();
}

int64_t file_mtime_ns(const struct stat *status) {
    return status->st_mtim.tv_sec * 1000000000 + status->st_mtim.tv_nsec;
}

int64_t file_ctime_ms(const struct stat *status) {
    return status->st_ctim.tv_sec * 1000 + status->st_ctim.tv_nsec / 1000000;
}

void file_wait_out_tick(int64_t changed_ms) {
    enum { TICK_MS = 12 };
    int64_t age = clock_unix_ms() - changed_ms;
    if (llabs(age) <= TICK_MS)
        clock_sleep((double)(TICK_MS - MAX(age, 0)) / 1000);
}

char *file_identity(struct arena *arena, const char *path) {
    struct statx status = {0};
    statx(AT_FDCWD, path, 0, STATX_INO | STATX_BTIME, &status);
    struct statx_timestamp born = status.stx_mask & STATX_BTIME ? status.stx_btime : (struct statx_timestamp){0};
    return arena_printf(arena, "%llx-%llx.%x", status.stx_ino, (unsigned long long)born.tv_sec, born.tv_nsec);
}

char *file_fingerprint(struct arena *arena, const struct stat *status) {
    /* ctime and inode catch an overwrite that keeps the size and the mtime. */
    return arena_printf(arena, "%jx-%" PRIx64 "-%jx.%lx-%jx", (uintmax_t)status->st_size, file_mtime_ns(status),
                        (uintmax_t)status->st_ctim.tv_sec, status->st_ctim.tv_nsec, (uintmax_t)status->st_ino);
}

bool folder_make(const char *path, mode_t mode, struct error *err) {
    char partial[PATH_MAX];
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return true;
    const char *slash = strrchr(path, '/');
    if (errno != ENOENT || !slash || slash == path)
        return fail_errno(err, "cannot create %s", path);
    snprintf(partial, sizeof partial, "%.*s", (int)(slash - path), path);
    return folder_make(partial, mode, err) &&
           (mkdir(path, mode) == 0 || errno == EEXIST || fail_errno(err, "cannot create %s", path));
}

bool folder_list(struct arena *arena, const char *path, strings *names, struct error *err) {
    DIR *folder = opendir(path);
    if (!folder)
        return fail_errno(err, "cannot list %s", path);
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            PUSH(arena, *names, arena_text(arena, entry->d_name));
    closedir(folder);
    texts_sort(*names);
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    remove(path);
    return 0;
}

void folder_remove(const char *path) {
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
