#include "meta/catalog_file.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "meta/catalog.h"
#include "meta/sqlite_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { BUSY_TIMEOUT_MS = 30000, COPY_ATTEMPTS = 3, FULL_BELOW_BYTES = 1 << 16 };

bool catalog_file_is_damaged(sqlite3 *db) {
    int code = sqlite3_errcode(db);
    return code == SQLITE_CORRUPT || code == SQLITE_NOTADB || sqlite3_extended_errcode(db) == SQLITE_IOERR_SHORT_READ;
}

/* SQLite says "unable to open" or "I/O error" of all these. 0 if it is none of them. */
static int why_unwritable(const char *path) {
    struct arena *arena = arena_new();
    const char *folder = path_folder(arena, path);
    struct statvfs disk;
    int code = access(folder, W_OK) != 0 || (access(path, W_OK) != 0 && errno != ENOENT) ? errno : 0;
    if (!code && statvfs(folder, &disk) == 0 && disk.f_blocks &&
        (disk.f_bavail * disk.f_frsize < FULL_BELOW_BYTES || (disk.f_files && !disk.f_favail)))
        code = ENOSPC;
    arena_free(arena);
    return code;
}

bool catalog_file_fail(sqlite3 *db, const char *path, struct error *err) {
    int code = sqlite3_errcode(db), system = sqlite3_system_errno(db);
    bool is_about_the_disk = code == SQLITE_CANTOPEN || code == SQLITE_READONLY || code == SQLITE_IOERR;
    if (code == SQLITE_FULL)
        errno = ENOSPC;
    else if (!is_about_the_disk)
        errno = 0;
    else
        errno = system == ENOSPC || system == EDQUOT ? system : why_unwritable(path);
    if (!errno)
        return fail(err, EIO, "%s: %s", path, sqlite3_errmsg(db));
    error_from_errno(err, "cannot write %s", path);
    error_hint(err, "%s-o state=DIR names another store",
               err->code == EACCES ? "a store belongs to the user who made it; " : "");
    return false;
}

static bool run_script(sqlite3 *db, const char *path, const char *sql, struct error *err) {
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK || catalog_file_fail(db, path, err);
}

static int keep_integer(void *into, int count, char **cells, char **names) {
    *(int *)into = (int)cell_integer(cells[0]);
    return 0;
}

static bool read_format(sqlite3 *db, const char *path, int *format, struct error *err) {
    if (sqlite3_exec(db, "PRAGMA user_version", keep_integer, format, NULL) != SQLITE_OK)
        return catalog_file_fail(db, path, err);
    if (*format >= 0 && *format <= catalog_format)
        return true;
    error_set(err, ENOTSUP, "%.*s has format %d, newer than this release's %d", (int)(path_name(path) - 1 - path), path,
              *format, catalog_format);
    error_hint(err, "upgrade cuboidfs, or name another store with -o state=DIR");
    return false;
}

static bool migrate(sqlite3 *db, const char *path, struct error *err) {
    char last_step[64];
    int format = 0;
    if (!read_format(db, path, &format, err))
        return false;
    if (format == catalog_format)
        return true;
    /* Changing the journal mode does not wait for other processes by itself. */
    for (double began = clock_seconds(); sqlite3_exec(db, "PRAGMA journal_mode = WAL", NULL, NULL, NULL) == SQLITE_BUSY;
         clock_sleep(0.01))
        if (clock_seconds() > began + BUSY_TIMEOUT_MS / 1000.0)
            return catalog_file_fail(db, path, err);
    bool ok = run_script(db, path, "BEGIN IMMEDIATE", err) && read_format(db, path, &format, err);
    for (; ok && format < catalog_format; format++)
        ok = run_script(db, path, catalog_migrations[format], err);
    snprintf(last_step, sizeof last_step, "PRAGMA user_version = %d; COMMIT", format);
    return ok && run_script(db, path, last_step, err);
}

/* A new database has its first page before it has a log's index. SQLite would wait for the index's other users. */
static bool was_emptied(const char *path) {
    struct arena *arena = arena_new();
    struct stat status;
    bool was = access(arena_printf(arena, "%s-shm", path), F_OK) == 0 && stat(path, &status) == 0 && !status.st_size;
    arena_free(arena);
    return was;
}

sqlite3 *catalog_file_open(const char *path, bool *is_damaged, struct error *err) {
    sqlite3 *db = NULL;
    if ((*is_damaged = was_emptied(path))) {
        error_set(err, EIO, "%s has been emptied", path);
        return NULL;
    }
    mknod(path, S_IFREG | 0600, 0); /* SQLite would let others read it */
    bool ok = sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL) ==
                  SQLITE_OK ||
              catalog_file_fail(db, path, err);
    sqlite3_busy_timeout(db, BUSY_TIMEOUT_MS);
    ok = ok &&
         (!sqlite3_db_readonly(db, "main") || access(path, W_OK) == 0 || fail_errno(err, "cannot write %s", path)) &&
         migrate(db, path, err) &&
         run_script(db, path, "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; SELECT 1 FROM revision", err);
    *is_damaged = !ok && catalog_file_is_damaged(db);
    if (!ok)
        sqlite3_close(db);
    return ok ? db : NULL;
}

static int stop_at_a_fault(void *unused, int count, char **cells, char **names) {
    return strcmp(cells[0], "ok") != 0;
}

bool catalog_file_is_sound(const char *path) {
    sqlite3 *db = NULL;
    bool is =
        !was_emptied(path) && (sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY, NULL) != SQLITE_OK ||
                               (sqlite3_exec(db, "PRAGMA quick_check", stop_at_a_fault, NULL, NULL) != SQLITE_ABORT &&
                                !catalog_file_is_damaged(db)));
    sqlite3_close(db);
    return is;
}

static bool copy_pages(const char *path, sqlite3 *into, bool *disturbed, struct error *err) {
    struct arena *arena = arena_new();
    struct sqlite_file file;
    bool ok = sqlite_file_open(arena, path, &file) || fail(err, EIO, "%s: %s", path, sqlite3_errmsg(file.db));
    sqlite3_backup *backup = ok ? sqlite3_backup_init(into, "main", file.db, "main") : NULL;
    bool copied = backup && sqlite3_backup_step(backup, -1) == SQLITE_DONE;
    sqlite3_backup_finish(backup);
    *disturbed = sqlite_file_was_disturbed(&file);
    ok = ok && ((copied && !*disturbed) || fail(err, EIO, "%s cannot be read: %s", path, sqlite3_errmsg(into)));
    sqlite3_close(file.db);
    arena_free(arena);
    return ok;
}

sqlite3 *catalog_file_copy_to_memory(const char *path, struct error *err) {
    sqlite3 *db;
    bool is_absent = access(path, R_OK) != 0, disturbed = !is_absent;
    bool ok = !is_absent || errno == ENOENT || fail_errno(err, "cannot read %s", path);
    if (!ok)
        error_hint(err, "a store belongs to the user who made it; -o state=DIR names another");
    sqlite3_open_v2(":memory:", &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    for (int attempt = 0; disturbed && attempt < COPY_ATTEMPTS; attempt++)
        ok = copy_pages(path, db, &disturbed, err);
    if (ok && migrate(db, path, err))
        return db;
    sqlite3_close(db);
    return NULL;
}

bool catalog_file_set_aside(const char *path, ino_t inode, struct error *err) {
    struct arena *arena = arena_new();
    const char *aside = arena_printf(arena, "%s.damaged", path);
    int turn = open(path_folder(arena, path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    bool ok = true;
    if (turn >= 0 && flock(turn, LOCK_EX) == 0 && stat(path, &status) == 0 && status.st_ino == inode) {
        rename(arena_printf(arena, "%s-wal", path), arena_printf(arena, "%s-wal", aside));
        unlink(arena_printf(arena, "%s-shm", path));
        ok = rename(path, aside) == 0 || fail_errno(err, "%s is damaged, and cannot be moved away", path);
        if (ok)
            log_line(LOG_WARNING, "the catalog is damaged, and is now %s; a new one starts empty, so build again",
                     aside);
    }
    if (turn >= 0)
        close(turn);
    arena_free(arena);
    return ok;
}
