/* A store in a folder. It takes no lock, which a paused process could keep for ever.
 *
 * Each text of the manifest is a file manifest/VERSION, and the one empty file in manifest/head/ is named after the
 * current one. To swap is to rename that file, which only one can do. */
#include "engine/cluster/store.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define TEXTS "manifest"
#define HEAD TEXTS "/head"

static const char *path_of(struct remote_call call, struct store store, const char *name) {
    return CONCAT(call.arena, store.where, "/", name);
}

/* A volume that is not mounted looks like an empty folder. */
static bool is_there(struct remote_call call, struct store store) {
    return access(path_of(call, store, TEXTS), F_OK) == 0 ||
           fail(call.err, EIO, "%s: %s; " IF_IT_IS_LOST, path_of(call, store, TEXTS), strerror(errno));
}

static bool check(struct remote_call call, struct store store) {
    if (access(path_of(call, store, "catalog.sqlite"), F_OK) == 0) {
        error_set(call.err, ENOTSUP, "%s is one node's state, and cannot be a store that nodes share", store.where);
        error_hint(call.err, "name another folder; cuboidfs build -o store=DIR copies the cuboids there");
        return false;
    }
    return folder_make(path_of(call, store, TEXTS), 0700, call.err);
}

static bool write_new(const char *path, struct cell bytes, struct error *err) {
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool ok = (fd >= 0 && fd_write(fd, bytes.text, bytes.length) && fsync(fd) == 0) ||
              fail(err, EIO, "cannot write %s: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    return ok;
}

static bool put(struct remote_call call, struct store store, const char *name, struct cell bytes) {
    const char *path = path_of(call, store, name), *folder = path_folder(call.arena, path),
               *passing = path_of(call, store, CONCAT(call.arena, PASSING_FOLDER "/", unique_name(call.arena)));
    bool ok = is_there(call, store) && folder_make(path_folder(call.arena, passing), 0700, call.err) &&
              write_new(passing, bytes, call.err),
         is_new = access(folder, F_OK) != 0;
    ok = ok && folder_make(folder, 0700, call.err) &&
         (rename(passing, path) == 0 || fail(call.err, EIO, "cannot write %s: %s", path, strerror(errno))) &&
         file_sync(folder, call.err);
    while (ok && is_new && path_below(folder = path_folder(call.arena, folder), store.where))
        ok = file_sync(folder, call.err);
    unlink(passing);
    return ok;
}

static bool get(struct remote_call call, struct store store, const char *name, int fd) {
    enum { PORTION = 8 << 20 };
    const char *path = path_of(call, store, name);
    int from = open(path, O_RDONLY | O_CLOEXEC);
    if (from < 0) {
        error_from_errno(call.err, "cannot read %s", path);
        is_there(call, store);
        return false;
    }
    ssize_t sent = 1;
    while (sent > 0 && cancel_allows(call.cancel, call.err))
        sent = sendfile(fd, from, NULL, PORTION);
    if (sent < 0)
        error_from_errno(call.err, "cannot copy %s", path);
    close(from);
    return sent == 0;
}

static bool remove_file(struct remote_call call, struct store store, const char *name) {
    const char *path = path_of(call, store, name);
    if (unlink(path) != 0)
        return errno == ENOENT ? is_there(call, store) : fail_errno(call.err, "cannot remove %s", path);
    while (strchr(name = path_folder(call.arena, name), '/') && rmdir(path_of(call, store, name)) == 0)
        ;
    return true;
}

static bool list(struct remote_call call, struct store store, const char *folder, store_entries *all) {
    strings names = {0};
    if (!folder_list(call.arena, path_of(call, store, folder), &names, call.err))
        return call.err->code == ENOENT && is_there(call, store);
    EACH (each, names) {
        const char *name = path_join(call.arena, folder, *each);
        struct stat status;
        if (lstat(path_of(call, store, name), &status) != 0)
            continue;
        if (!S_ISDIR(status.st_mode))
            PUSH(call.arena, *all, (struct store_entry){name, file_fingerprint(call.arena, &status)});
        else if (!list(call, store, name, all))
            return false;
    }
    return true;
}

/* Beside a swap, a listing may show both names or neither, and the text may be gone. */
static bool read_manifest(struct remote_call call, struct store store, const char **text, const char **version) {
    enum { TRIES = 20 };
    for (int tries = 0; tries < TRIES; tries++, clock_sleep(0.001)) {
        strings names = {0};
        *version = NULL;
        if (!folder_list(call.arena, path_of(call, store, HEAD), &names, call.err))
            return call.err->code == ENOENT && is_there(call, store);
        if (names.len &&
            (*text = store_read(call, store, path_join(call.arena, TEXTS, *version = names.at[names.len - 1]))))
            return true;
        if (names.len && call.err->code != ENOENT)
            return false;
    }
    return fail(call.err, EIO, "%s is damaged; stop the nodes, remove it, and run cuboidfs build",
                path_of(call, store, TEXTS));
}

/* A folder can be renamed only onto an empty one. */
static bool begin_head(struct remote_call call, struct store store, const char *version) {
    const char *draft = path_of(call, store, CONCAT(call.arena, TEXTS "/", version, ".head"));
    return mkdir(draft, 0700) == 0 && write_new(path_join(call.arena, draft, version), cell_of(""), call.err) &&
           file_sync(draft, call.err) && rename(draft, path_of(call, store, HEAD)) == 0;
}

static void remove_earlier(struct remote_call call, const char *texts, int64_t number) {
    strings names = {0};
    folder_list(call.arena, texts, &names, &(struct error){0});
    EACH (name, names)
        if (cell_integer(*name) > 0 && cell_integer(*name) < number && unlink(path_join(call.arena, texts, *name)) != 0)
            folder_remove(path_join(call.arena, texts, *name));
}

static bool swap_manifest(struct remote_call call, struct store store, const char *text, const char **version) {
    struct arena *arena = call.arena;
    int64_t number = cell_integer(*version) + 1;
    const char *texts = path_of(call, store, TEXTS), *head = path_of(call, store, HEAD),
               *next = arena_printf(arena, "%015" PRId64 "-%s", number, unique_name(arena));
    if (!write_new(path_join(arena, texts, next), cell_of(text), call.err) || !file_sync(texts, call.err))
        return false;
    if (*version ? rename(path_join(arena, head, *version), path_join(arena, head, next)) != 0
                 : !begin_head(call, store, next))
        return errno == ENOENT || errno == ENOTEMPTY || errno == EEXIST
                   ? fail(call.err, ESTALE, "the manifest has changed")
                   : fail_errno(call.err, "cannot write in %s", head);
    if (!file_sync(*version ? head : texts, call.err))
        return false;
    *version = next;
    remove_earlier(call, texts, number);
    return true;
}

const struct store_kind folder_store = {.manifest = TEXTS,
                                        .check = check,
                                        .put = put,
                                        .get = get,
                                        .remove = remove_file,
                                        .list = list,
                                        .read_manifest = read_manifest,
                                        .swap_manifest = swap_manifest};
