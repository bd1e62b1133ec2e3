#include "engine/source/log.h"

#include "base/cache.h"
#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum {
    BLOCK = 1 << 20,         /* is read at once, and has a milestone after it */
    LONGEST_LINE = 16 << 20, /* as for DuckDB's JSON reader */
    SMALL_LOG = 16 << 20,    /* is compared whole when in doubt */
    HEAD_BYTES = 4096,       /* that each look compares */
    RECENT_BYTES = 64 << 10, /* likewise, at least */
    PLACES_KEPT = 2048,
    PLACE_COST = 1024,
};

/* The cache of places holds each in an arena of its own. */
struct kept_place {
    struct arena *arena;
    struct log_place place;
};

static void retain_place(void *kept) {
    arena_retain(((struct kept_place *)kept)->arena);
}

static void release_place(void *kept) {
    arena_free(((struct kept_place *)kept)->arena);
}

static void keep_place(struct log *log, struct log_place place) {
    struct arena *arena = arena_new();
    struct kept_place *kept = arena_copy(arena, &(struct kept_place){arena, place}, sizeof *kept);
    cache_put(log->places, arena_printf(arena, "%" PRId64, place.offset), kept, PLACE_COST);
    arena_free(arena);
}

static void free_log(void *context) {
    struct log *log = context;
    cache_free(log->places);
    arena_free(log->format_arena);
    arena_free(log->sample_arena);
    free(log->milestones.at);
}

static struct log *log_new(struct log_look look, const char *identity, const struct reader *reader) {
    static _Atomic uint64_t serials;
    struct arena *arena = arena_new();
    struct log *log = NEW(arena, struct log);
    *log = (struct log){.arena = arena,
                        .identity = arena_text(arena, identity),
                        .reader = reader,
                        .serial = ++serials,
                        .mismatches = log_range_mismatches(),
                        .sampled.bytes.arena = arena,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .places = cache_new((size_t)PLACES_KEPT * PLACE_COST,
                                            (struct cache_values){.retain = retain_place, .release = release_place})};
    arena_defer(arena, free_log, log);
    arena_adopt(look.call.arena, arena);
    return log;
}

/* A lone CR ends a line of CSV, and messages count it. */
static struct log_place place_after(const struct log *log, struct log_place place, const char *bytes, size_t size) {
    const char *end = bytes + size;
    for (const char *at = bytes; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        place.lines++;
    for (const char *at = bytes; log->reader == &csv_reader && (at = memchr(at, '\r', (size_t)(end - at))); at++)
        place.lines += at + 1 < end && at[1] != '\n';
    place.offset += (int64_t)size;
    place.crc = (uint32_t)crc32_z(place.crc, (const Bytef *)bytes, size);
    return place;
}

static size_t count_milestones_before(const struct log *log, struct log_place least) {
    size_t low = 0;
    for (size_t high = log->milestones.len; low < high;) {
        size_t middle = (low + high) / 2;
        if (log->milestones.at[middle].offset < least.offset || log->milestones.at[middle].lines < least.lines)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool log_next_milestone(struct log *log, struct log_place least, struct log_place *found) {
    pthread_mutex_lock(&log->lock);
    size_t next = count_milestones_before(log, least);
    bool exists = next < log->milestones.len;
    if (exists)
        *found = log->milestones.at[next];
    pthread_mutex_unlock(&log->lock);
    return exists;
}

static bool read_to_place(const struct log *log, const char *path, int64_t offset, struct log_place *place) {
    struct arena *arena = arena_new();
    struct buf bytes = {0};
    size_t size = (size_t)(offset - place->offset);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool ok = fd >= 0 && text_equal(file_identity(arena, path), log->identity) &&
              log_read(fd, place->offset, size, &bytes) && bytes.len == size;
    if (ok)
        *place = place_after(log, *place, bytes.bytes, size);
    if (fd >= 0)
        close(fd);
    buf_free(&bytes);
    arena_free(arena);
    return ok;
}

bool log_find_place(struct log *log, const char *path, int64_t offset, struct log_place *place) {
    char key[sizeof "-9223372036854775808"];
    snprintf(key, sizeof key, "%" PRId64, offset);
    struct kept_place *kept = cache_get(log->places, key);
    if (kept) {
        *place = kept->place;
        release_place(kept);
        return true;
    }
    pthread_mutex_lock(&log->lock);
    size_t before = count_milestones_before(log, (struct log_place){.offset = offset + 1});
    *place = before ? log->milestones.at[before - 1] : (struct log_place){0};
    pthread_mutex_unlock(&log->lock);
    if (place->offset == offset)
        return true;
    if (!read_to_place(log, path, offset, place))
        return false;
    keep_place(log, *place);
    return true;
}

/* A writer sets the time before the size, so a file that grows meanwhile was only caught in a write. */
static bool has_same_bytes(int fd, struct log_place from, struct log_place to, int64_t unless_larger_than) {
    struct buf bytes = {0};
    struct stat status;
    bool has_grown = false;
    while (!has_grown && from.offset < to.offset &&
           log_read(fd, from.offset, (size_t)MIN(to.offset - from.offset, BLOCK), &bytes) && bytes.len) {
        from.crc = (uint32_t)crc32_z(from.crc, (const Bytef *)bytes.bytes, bytes.len);
        from.offset += (int64_t)bytes.len;
        buf_truncate(&bytes, 0);
        has_grown = unless_larger_than && fstat(fd, &status) == 0 && status.st_size > unless_larger_than;
    }
    buf_free(&bytes);
    return has_grown || (from.offset == to.offset && from.crc == to.crc);
}

/* The file still starts with what was read when its first and last bytes are the same, and all of them if:
 *  (1) it is tiny, or small and not known to have merely grown;
 *  (2) it was written to without growing;
 *  (3) a reader has found other bytes in some log. */
static bool still_holds(const struct log *log, int fd, const struct stat *status, bool was_recalled) {
    static const struct log_place origin;
    bool has_grown = status->st_size > log->size, was_written = file_mtime_ns(status) != log->mtime_ns;
    if (log->end.offset <= BLOCK || (log->end.offset <= SMALL_LOG && (was_recalled || !has_grown)) || /* (1) */
        log->mismatches != log_range_mismatches())                                                    /* (3) */
        return has_same_bytes(fd, origin, log->end, 0);
    return has_same_bytes(fd, origin, log->head, 0) && has_same_bytes(fd, log->recent[0], log->end, 0) &&
           (has_grown || !was_written || has_same_bytes(fd, origin, log->end, status->st_size)); /* (2) */
}

static void note_beginning(struct log *log, const char *bytes, struct taken_lines taken) {
    log->start = place_after(log, log->end, bytes, taken.preamble);
    log->head = place_after(log, log->end, bytes, MIN(taken.size, HEAD_BYTES));
    log->first_row_crc = place_after(log, log->end, bytes, taken.first_end).crc;
}

static void advance(struct log *log, const char *bytes, struct taken_lines taken) {
    if (!log->end.offset)
        note_beginning(log, bytes, taken);
    log->end = place_after(log, log->end, bytes, taken.size);
    if (log->end.offset - log->recent[1].offset >= RECENT_BYTES) {
        log->recent[0] = log->recent[1];
        log->recent[1] = log->end;
    }
    pthread_mutex_lock(&log->lock);
    size_t count = log->milestones.len;
    if (log->end.offset - (count ? log->milestones.at[count - 1].offset : 0) >= BLOCK / 2) {
        log->milestones.at = heap_resize(log->milestones.at, ++log->milestones.len * sizeof log->end);
        log->milestones.at[count] = log->end;
    }
    pthread_mutex_unlock(&log->lock);
}

static struct log_sample *sample_of(struct log_look look, struct log *log) {
    if (!log->sample)
        log->sample =
            log_sample_new(log->sample_arena = arena_new(), look.table, look.part->name, log->reader, &log->sampled);
    return log->sample;
}

/* Lines that were refused may yet be cut off, and must then have left no trace in the types. */
static void unlearn(struct log *log, const struct sampled *before) {
    buf_truncate(&log->sampled.bytes, before->bytes.len);
    log->sampled.lines.len = before->lines.len;
    log->sampled.is_irregular = before->is_irregular;
    arena_free(log->sample_arena);
    log->sample_arena = NULL;
    log->sample = NULL;
}

/* Gives how many bytes it took, or -1. */
static ptrdiff_t take_lines(struct log_look look, struct log *log, const struct buf *bytes) {
    static const char hole[4];
    if (!log->end.offset && bytes->len >= sizeof hole && memcmp(bytes->bytes, hole, sizeof hole) == 0) {
        error_set(look.call.err, EINVAL, "%s starts with NUL bytes", look.part->name);
        error_hint(look.call.err,
                   "copytruncate leaves those unless the writer opens the log for appending; rotate by renaming");
        return -1;
    }
    const char *last = memrchr(bytes->bytes, '\n', bytes->len);
    if (!last)
        return 0;
    struct block_of_lines block = {bytes->bytes, (size_t)(last + 1 - bytes->bytes), log->end.lines};
    struct taken_lines taken;
    struct sampled before = log->sampled;
    if (!log_sample_take(sample_of(look, log), look.call, block, &taken)) {
        unlearn(log, &before);
        return -1;
    }
    if (taken.has_news) {
        arena_free(log->format_arena);
        log->format_arena = NULL;
    }
    if (taken.size)
        advance(log, bytes->bytes, taken);
    return (ptrdiff_t)taken.size;
}

static bool read_new_bytes(struct log_look look, struct log *log, int fd) {
    struct error *err = look.call.err;
    struct buf bytes = {0};
    bool ok = true;
    log->waiting_lines = 0;
    for (int64_t most = BLOCK, left; ok && (left = look.part->size - log->end.offset) > 0;) {
        buf_truncate(&bytes, 0);
        ok = cancel_allows(look.call.cancel, err) && (log_read(fd, log->end.offset, (size_t)MIN(left, most), &bytes) ||
                                                      fail_errno(err, "cannot read %s", look.part->name));
        ptrdiff_t taken = ok ? take_lines(look, log, &bytes) : -1;
        ok = taken >= 0;
        if (!taken && (int64_t)bytes.len < most) { /* the rest is torn */
            log->waiting_lines = place_after(log, (struct log_place){0}, bytes.bytes, bytes.len).lines;
            break;
        }
        most = taken ? BLOCK : 2 * most;
        ok = ok && (most <= LONGEST_LINE || fail(err, EINVAL, "%s, line %" PRId64 " is longer than the limit of %d MB",
                                                 look.part->name, log->end.lines + 1, LONGEST_LINE >> 20));
    }
    buf_free(&bytes);
    keep_place(log, log->start);
    keep_place(log, log->end);
    return ok;
}

static bool find_format(struct log_look look, struct log *log) {
    if (log->format_arena)
        return true;
    look.call.arena = arena_new();
    bool ok = log_sample_probe(sample_of(look, log), look.call, look.scratch, &log->format);
    if (ok)
        log->format_arena = look.call.arena;
    else
        arena_free(look.call.arena);
    return ok;
}

/* So few lines may not have shown the layout yet, and cost nothing to read again. */
static bool is_young(const struct log *log, const struct table_def *def) {
    return log->end.offset < BLOCK / 2 && log->end.lines < HEAD_RECORDS + MAX(def->csv.skip, 0);
}

static struct log *choose_log(struct log_look look, const char *identity, const struct reader *reader, int fd,
                              const struct stat *status, struct log *known) {
    if (known && known->reader == reader && !is_young(known, look.table->def) &&
        still_holds(known, fd, status, false)) {
        arena_keep(look.call.arena, known->arena);
        return known;
    }
    struct log *log = log_new(look, identity, reader);
    if (known || !log_recall(look, log) || still_holds(log, fd, status, true))
        return log;
    return log_new(look, identity, reader);
}

bool log_read_on(struct log_look look, const char *identity, struct log **log) {
    enum { SHARE_UNSAVED = 16 };
    const struct reader *reader = reader_for_file(look.part->name, look.table->def->format, look.call.err);
    unsigned mismatches = log_range_mismatches();
    struct stat status;
    int fd = reader ? open(look.part->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0 || fstat(fd, &status) != 0) {
        if (reader && errno == ENOENT)
            error_set(look.call.err, ESTALE, "%s changed while it was being read", look.part->name);
        else if (reader)
            error_from_errno(look.call.err, "cannot read %s", look.part->name);
        if (fd >= 0)
            close(fd);
        *log = NULL;
        return false;
    }
    struct log *own = *log = choose_log(look, identity, reader, fd, &status, *log);
    own->size = status.st_size;
    own->mtime_ns = file_mtime_ns(&status);
    own->mismatches = mismatches;
    bool ok = read_new_bytes(look, own, fd) && find_format(look, own);
    close(fd);
    int64_t unsaved = own->end.offset - own->saved_offset;
    if (ok && !is_young(own, look.table->def) &&
        (!own->saved_offset || unsaved > MAX(SMALL_LOG, own->end.offset / SHARE_UNSAVED)))
        log_save(look, own);
    return ok;
}
