#include "engine/cluster/store.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/scram.h"
#include "base/text.h"
#include "meta/connection_def.h"
#include "meta/cuboids.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

struct store store_at(struct arena *arena, const char *where) {
    size_t length = strlen(where);
    while (length > 1 && where[length - 1] == '/')
        length--;
    return (struct store){text_starts(where, S3_SCHEME) ? &bucket_store : &folder_store,
                          arena_slice(arena, where, length)};
}

const char *unique_name(struct arena *arena) {
    struct scram_key random = scram_random();
    return arena_printf(arena, "%013" PRId64 "-%.16s", clock_unix_ms(),
                        text_digest(arena, random.bytes, sizeof random.bytes));
}

static bool starts_as_ours(const char *name, size_t first, size_t second) {
    static const char hex[] = "0123456789abcdef";
    return strspn(name, hex) == first && name[first] == '-' && strspn(name + first + 1, hex) == second;
}

/* Its depth tells it from the files of another store that lies within this one. */
static bool is_ours(struct arena *arena, const char *name) {
    enum { PARTS_OF_A_CUBOID = 6 }; /* cuboids/PROJECT/MODEL/SEGMENT/INDEX/NAME */
    size_t parts = text_split(arena, name, "/").len;
    return text_starts(name, CUBOIDS_FOLDER "/") ? parts == PARTS_OF_A_CUBOID && starts_as_ours(path_name(name), 16, 12)
                                                 : parts == 2 && starts_as_ours(path_name(name), 13, 16);
}

bool store_list_own(struct remote_call call, struct store store, const char *folder, store_entries *own) {
    store_entries all = {0};
    bool ok = store.kind->list(call, store, folder, &all);
    EACH (entry, all)
        if (is_ours(call.arena, entry->name))
            PUSH(call.arena, *own, *entry);
    return ok;
}

bool store_upload(struct remote_call call, struct store store, const char *name, const char *path) {
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    void *bytes = fd >= 0 && fstat(fd, &status) == 0 ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
                                                     : MAP_FAILED;
    bool ok = bytes == MAP_FAILED ? fail_errno(call.err, "cannot read %s", path)
                                  : store.kind->put(call, store, name, (struct cell){bytes, (size_t)status.st_size});
    if (bytes != MAP_FAILED)
        munmap(bytes, (size_t)status.st_size);
    if (fd >= 0)
        close(fd);
    return ok;
}

bool store_download(struct remote_call call, struct store store, const char *name, const char *path) {
    const char *passing = CONCAT(call.arena, path, ".", unique_name(call.arena));
    if (!folder_make(path_folder(call.arena, path), 0700, call.err))
        return false;
    int fd = open(passing, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail(call.err, EIO, "cannot write %s: %s", path, strerror(errno));
    bool ok =
        store.kind->get(call, store, name, fd) && ((fsync(fd) == 0 && rename(passing, path) == 0) ||
                                                   fail(call.err, EIO, "cannot write %s: %s", path, strerror(errno)));
    close(fd);
    unlink(passing);
    return ok;
}

const char *store_read(struct remote_call call, struct store store, const char *name) {
    enum { LONGEST = 16 << 20 };
    struct buf text = {.arena = call.arena};
    int fd = memfd_create("text", MFD_CLOEXEC);
    bool ok = (fd >= 0 || fail_errno(call.err, "cannot read %s", name)) && store.kind->get(call, store, name, fd) &&
              lseek(fd, 0, SEEK_SET) == 0 && fd_read(fd, name, LONGEST, &text, call.err);
    if (fd >= 0)
        close(fd);
    return ok ? buf_text(&text) : NULL;
}
