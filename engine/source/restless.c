#include "engine/source/restless.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/source/file_listing.h"
#include "engine/source/file_names.h"
#include "engine/source/log_range.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define TORN_WAIT_SECONDS 0.25
#define QUICK_NS INT64_C(15000000000)
enum { BLOCK = 1 << 20, ATTEMPTS = 3, GROWTHS_TO_FREEZE = 2, GROWTHS_TO_NOTE = 3 };

struct copied {
    int64_t size, whole_lines; /* the second is the size up to the last line end */
    uint32_t crc;
};

/* With `to` -1 it only reads. */
static bool copy_bytes(int from, int to, int64_t size, const struct cancel *cancel, struct copied *copied) {
    struct buf bytes = {0};
    bool ok = true;
    for (*copied = (struct copied){0}; ok && copied->size < size; copied->size += (int64_t)bytes.len) {
        buf_truncate(&bytes, 0);
        ok = !cancel_fired(cancel) && log_read(from, copied->size, (size_t)MIN(BLOCK, size - copied->size), &bytes) &&
             bytes.len && (to < 0 || fd_write(to, bytes.bytes, bytes.len));
        const char *feed = ok ? memrchr(bytes.bytes, '\n', bytes.len) : NULL;
        copied->whole_lines = feed ? copied->size + (feed + 1 - bytes.bytes) : copied->whole_lines;
        copied->crc = (uint32_t)crc32_z(copied->crc, (const Bytef *)bytes.bytes, bytes.len);
    }
    buf_free(&bytes);
    return ok;
}

static bool stays_still(int fd, const struct stat *before, double seconds) {
    struct stat now;
    for (double until = clock_seconds() + seconds;; clock_sleep(0.005)) {
        if (fstat(fd, &now) != 0 || now.st_size != before->st_size || file_mtime_ns(&now) != file_mtime_ns(before))
            return false;
        if (clock_seconds() >= until)
            return true;
    }
}

/* The copy is one version if the file stood still meanwhile; or, up to its last line end, if the file is text and still
 * starts with the same bytes. A last line without an end is torn if more soon follows. */
static bool copy_version(struct db_call call, int from, int to, bool is_text, struct part *part) {
    struct stat before;
    struct copied copied, again;
    if (fstat(from, &before) != 0 || !copy_bytes(from, to, before.st_size, call.cancel, &copied))
        return false;
    if (stays_still(from, &before, is_text && copied.whole_lines < copied.size ? TORN_WAIT_SECONDS : 0)) {
        part->version = file_fingerprint(call.arena, &before);
        part->size = copied.size;
        return true;
    }
    if (!is_text || !copy_bytes(from, -1, copied.size, call.cancel, &again) || again.crc != copied.crc ||
        ftruncate(to, copied.whole_lines) != 0)
        return false;
    part->version = arena_printf(call.arena, "%s %" PRIu32, file_fingerprint(call.arena, &before), copied.crc);
    part->size = copied.whole_lines;
    return true;
}

static void remove_folder(void *path) {
    folder_remove(path);
}

/* It keeps the key=value folders, since they are columns. */
static const char *make_place(struct arena *arena, const char *scratch, const struct part *part) {
    static atomic_uint copies;
    const char *folder = arena_printf(arena, "%s/" COPIES_FOLDER "/frozen-%u", scratch, copies++);
    strings components = text_split(arena, path_folder(arena, part->name), "/");
    arena_defer(arena, remove_folder, (void *)folder);
    EACH (component, components)
        folder = strchr(*component, '=') ? path_join(arena, folder, *component) : folder;
    return folder_make(folder, 0700, &(struct error){0}) ? path_join(arena, folder, path_name(part->name)) : NULL;
}

static void freeze(struct db_call call, struct table_opening opening, struct part *part) {
    const char *path = make_place(call.arena, opening.scratch, part);
    for (int attempt = 0; path && !part->is_frozen && attempt < ATTEMPTS; attempt++) {
        int from = open(part->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK),
            to = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        part->is_frozen = from >= 0 && to >= 0 &&
                          copy_version(call, from, to, name_is_plain_text(part->name, opening.def->format), part);
        if (from >= 0)
            close(from);
        if (to >= 0)
            close(to);
    }
    part->path = part->is_frozen ? path : part->path;
}

static unsigned count_growths(struct table_opening opening, const struct part *part) {
    if (!opening.previous || clock_unix_ms() * 1000000 - part->mtime_ns > QUICK_NS ||
        !name_is_plain_text(part->name, opening.def->format))
        return 0;
    part_list earlier = opening.previous->listing->parts;
    const struct part *before =
        earlier.len ? bsearch(part, earlier.at, earlier.len, sizeof *earlier.at, part_compare_names) : NULL;
    bool has_grown = before && before->inode == part->inode && part->mtime_ns - before->mtime_ns < QUICK_NS &&
                     (before->size < part->size || (before->size == part->size && before->is_frozen));
    return has_grown ? before->growths + (before->size < part->size) : 0;
}

const struct listing *restless_freeze(struct db_call call, struct table_opening opening, bool has_failed) {
    const struct listing *listed = opening.listing;
    struct listing *own = NULL;
    for (size_t i = 0; !listed->connector->is_remote && !listed->lake && i < listed->parts.len; i++) {
        struct part part = listed->parts.at[i];
        if (part.grows || part.log)
            continue;
        part.growths = count_growths(opening, &part);
        if (has_failed && !file_is_unchanged(&part, &(struct error){0}))
            part.growths = MAX(part.growths, GROWTHS_TO_NOTE);
        if (!part.growths)
            continue;
        if (!own) {
            own = arena_copy(call.arena, listed, sizeof *own);
            own->parts.at = arena_copy(call.arena, listed->parts.at, listed->parts.len * sizeof part);
            own->notes.cap = own->notes.len; /* so that adding to it makes a copy */
        }
        if (part.growths >= GROWTHS_TO_FREEZE)
            freeze(call, opening, &part);
        if (part.growths >= GROWTHS_TO_NOTE && name_is_plain_text(part.name, opening.def->format))
            PUSH(call.arena, own->notes,
                 arena_printf(call.arena,
                              "%s keeps changing, so each version is read whole, up to its last line end; if it only "
                              "grows, give the table \"append\": true",
                              part.name));
        own->parts.at[i] = part;
    }
    return own ? own : listed;
}
