#include "engine/project/scratch.h"

#include "base/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

static int lock_folder(const char *path, int how) {
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || flock(fd, how) == 0)
        return fd;
    close(fd);
    return -1;
}

static void clear_abandoned(struct arena *arena, const char *parent) {
    strings names = {0};
    struct error ignored;
    folder_list(arena, parent, &names, &ignored);
    EACH (name, names) {
        const char *folder = path_join(arena, parent, *name);
        int lock = lock_folder(folder, LOCK_EX | LOCK_NB);
        if (lock >= 0) {
            folder_remove(folder);
            close(lock);
        }
    }
}

static bool claim_in(struct arena *arena, const char *store, bool is_last_resort, struct scratch *scratch,
                     struct error *err) {
    enum { LEAST_FREE_BYTES = 1 << 20 };
    const char *parent = path_join(arena, store, "tmp");
    struct statvfs disk;
    if (!folder_make(parent, 0700, err))
        return false;
    int turn = lock_folder(parent, LOCK_EX); /* so that no new folder is seen before it is locked */
    clear_abandoned(arena, parent);
    bool is_full = statvfs(parent, &disk) == 0 && disk.f_blocks && disk.f_bavail * disk.f_frsize < LEAST_FREE_BYTES;
    errno = ENOSPC;
    scratch->folder = is_full && !is_last_resort ? NULL : mkdtemp(path_join(arena, parent, "XXXXXX"));
    bool ok = scratch->folder || fail_errno(err, "cannot write in %s", parent);
    scratch->lock = ok ? lock_folder(scratch->folder, LOCK_EX) : -1;
    if (turn >= 0)
        close(turn);
    return ok;
}

bool scratch_claim(struct arena *arena, const char *store, struct scratch *scratch, struct error *err) {
    return claim_in(arena, store, false, scratch, err);
}

bool scratch_claim_elsewhere(struct arena *arena, struct scratch *scratch, struct error *err) {
    const char *temporary = getenv("TMPDIR"),
               *own = arena_printf(arena, "%s/cuboidfs-%u", temporary && *temporary == '/' ? temporary : "/tmp",
                                   geteuid());
    struct stat status;
    return folder_make(own, 0700, err) &&
           ((lstat(own, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid()) ||
            fail(err, EACCES, "the store cannot be written, and %s is another user's; set TMPDIR", own)) &&
           claim_in(arena, own, true, scratch, err);
}

void scratch_release(struct scratch *scratch) {
    folder_remove(scratch->folder);
    if (scratch->lock >= 0)
        close(scratch->lock);
}
