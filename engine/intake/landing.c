#include "engine/intake/landing.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/duck/quote.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define LOCK_FILE ".intake.lock"
#define DRAFT ".draft-"
#define COVERED_KEPT_SECONDS 5.0 /* for other processes' queries */
#define MOST_KEPT_SECONDS 600.0  /* for this one's */
enum { FEWEST_TO_MERGE = 8, MOST_TO_MERGE = 256, LARGEST_MERGED = 128 << 20, SMALL_FILE = 64 << 10 };

static void close_descriptor(void *fd) {
    close(*(int *)fd);
}

int landing_claim(struct arena *arena, const char *folder, struct error *err) {
    const char *path = path_join(arena, folder, LOCK_FILE);
    strings names = {0};
    if (!folder_make(folder, 0700, err))
        return -1;
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd >= 0)
        arena_defer(arena, close_descriptor, arena_copy(arena, &fd, sizeof fd));
    if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) != 0) {
        if (errno == EWOULDBLOCK)
            error_set(err, EBUSY, "another process lands messages in %s", folder);
        else
            error_from_errno(err, "cannot write in %s", folder);
        return -1;
    }
    folder_list(arena, folder, &names, err);
    EACH (name, names)
        if (text_starts(*name, DRAFT))
            unlink(path_join(arena, folder, *name));
    return fd;
}

bool landing_write(struct db_call call, const char *folder, const char *rows, struct landed_file *file) {
    file->written = clock_unix_ms() / 2000 * 2; /* some filesystems keep only even seconds */
    const char *name = landed_name(call.arena, file), *path = path_join(call.arena, folder, name),
               *draft = arena_printf(call.arena, "%s/" DRAFT "%d-%.16s", folder, getpid(), digest_of(call.arena, name));
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = file->written}};
    bool ok =
        db_run(call, arena_printf(
                         call.arena,
                         "COPY (%s) TO %s (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, PARQUET_VERSION v2,"
                         " DICTIONARY_SIZE_LIMIT 2048, WRITE_BLOOM_FILTER false, USE_TMP_FILE false)",
                         rows, sql_text(call.arena, draft))) &&
        (utimensat(AT_FDCWD, draft, times, 0) == 0 || fail_errno(call.err, "cannot write %s", path)) &&
        file_sync(draft, call.err) && (rename(draft, path) == 0 || fail_errno(call.err, "cannot write %s", path));
    if (!ok)
        unlink(draft);
    return ok;
}

/* Files that follow on, none of which is much larger than the later ones together. So a message is written again only a
 * few times, however long the topic runs. */
static landed_files choose_to_merge(landed_files counted, size_t end) {
    size_t start = end - 1;
    int64_t bytes = counted.at[start].part->size;
    while (start && end - start < MOST_TO_MERGE && landed_follows(&counted.at[start - 1], &counted.at[start])) {
        int64_t size = counted.at[start - 1].part->size;
        if (size > MAX(2 * bytes, SMALL_FILE) || size + bytes > LARGEST_MERGED)
            break;
        bytes += size;
        start--;
    }
    return (landed_files){.at = counted.at + start, .len = end - start};
}

static bool merge(struct db_call call, const char *folder, landed_files files) {
    struct landed_file merged = files.at[0];
    struct buf rows = {.arena = call.arena};
    merged.offsets = (struct extent){files.at[0].counted.start, files.at[files.len - 1].counted.end};
    for (size_t start = 0, end; start < files.len; start = end) {
        const struct landed_file *first = &files.at[start];
        bool is_cut = first->counted.start != first->offsets.start;
        strings paths = {0};
        for (end = start;
             end == start || (!is_cut && end < files.len && files.at[end].counted.start == files.at[end].offsets.start);
             end++)
            PUSH(call.arena, paths, files.at[end].part->path);
        buf_separate(&rows, " UNION ALL ");
        buf_printf(&rows, "FROM read_parquet(%s, hive_partitioning = false) WHERE " OFFSET_COLUMN " >= %" PRId64,
                   sql_path_list(call.arena, paths), first->counted.start);
    }
    return landing_write(call, folder, rows.bytes, &merged) && file_sync(folder, call.err);
}

/* When the file that covers it was put there, on clock_seconds(). */
static double covered_at(struct landed_folder sorted, const struct landed_file *file) {
    int64_t latest_ms = 0;
    struct stat status;
    EACH (other, sorted.counted)
        if (other->partition == file->partition && other->offsets.start < file->offsets.end &&
            other->offsets.end > file->offsets.start && stat(other->part->path, &status) == 0)
            latest_ms = MAX(latest_ms, file_ctime_ms(&status));
    return clock_seconds() - (double)(clock_unix_ms() - latest_ms) / 1000;
}

static void remove_covered(const char *folder, struct landed_folder sorted, struct map *covered_since) {
    struct map since = {.arena = arena_new()};
    double now = clock_seconds(), oldest_hold = landed_oldest_hold(folder);
    EACH (file, sorted.covered) {
        const double *known = map_get(covered_since, file->part->name), at = known ? *known : covered_at(sorted, file);
        if (at + COVERED_KEPT_SECONDS < now && (at < oldest_hold || at + MOST_KEPT_SECONDS < now))
            unlink(file->part->path);
        else
            map_put(&since, arena_text(since.arena, file->part->name), arena_copy(since.arena, &at, sizeof at));
    }
    arena_free(covered_since->arena);
    *covered_since = since;
}

bool landing_compact(struct db_call call, const char *folder, struct map *covered_since) {
    struct landed_folder sorted = landed_sort(call.arena, landed_list(call.arena, folder));
    remove_covered(folder, sorted, covered_since);
    for (size_t end = sorted.counted.len; end;) {
        landed_files files = choose_to_merge(sorted.counted, end);
        if (files.len >= FEWEST_TO_MERGE && !merge(call, folder, files))
            return false;
        end -= files.len >= FEWEST_TO_MERGE ? files.len : 1;
    }
    return true;
}
