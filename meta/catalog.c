#include "meta/catalog.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"

#include <sqlite3.h>
#include <unistd.h>

enum { BUSY_TIMEOUT_MS = 30000 };

struct catalog {
    struct arena *arena;
    const char *folder, *path, *ignore_path;
    pthread_mutex_t lock; /* recursive; guards all below */
    sqlite3 *db;
    ino_t inode;
    struct map statements; /* SQL, always a constant -> its prepared statement */
    bool in_transaction;
};

static bool fail_sqlite(struct catalog *catalog, struct error *err) {
    int code = sqlite3_errcode(catalog->db);
    error_set(err, code == SQLITE_FULL ? ENOSPC : EIO, "%s: %s", catalog->path, sqlite3_errmsg(catalog->db));
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        error_hint(err, "delete %s and build again; only the history is lost", catalog->folder);
    else if (code == SQLITE_CANTOPEN || code == SQLITE_READONLY)
        error_hint(err, "the store belongs to the user who made it; -o state=DIR names another");
    return false;
}

static bool run_script(struct catalog *catalog, const char *sql, struct error *err) {
    return sqlite3_exec(catalog->db, sql, NULL, NULL, NULL) == SQLITE_OK || fail_sqlite(catalog, err);
}

static int keep_integer(void *into, int count, char **cells, char **names) {
    *(int *)into = (int)cell_integer(cells[0]);
    return 0;
}

static bool read_format(struct catalog *catalog, int *format, struct error *err) {
    if (sqlite3_exec(catalog->db, "PRAGMA user_version", keep_integer, format, NULL) != SQLITE_OK)
        return fail_sqlite(catalog, err);
    if (*format >= 0 && *format <= catalog_format)
        return true;
    error_set(err, ENOTSUP, "%s has format %d, newer than this release's %d", catalog->folder, *format, catalog_format);
    error_hint(err, "upgrade cuboidfs, or name another store with -o state=DIR");
    return false;
}

static bool migrate(struct catalog *catalog, struct error *err) {
    int format = 0;
    if (!read_format(catalog, &format, err))
        return false;
    if (format == catalog_format)
        return true;
    /* Changing the journal mode does not wait for other processes by itself. */
    for (int tries = 0; sqlite3_exec(catalog->db, "PRAGMA journal_mode = WAL", NULL, NULL, NULL) == SQLITE_BUSY;
         tries++) {
        if (tries > BUSY_TIMEOUT_MS / 10)
            return fail_sqlite(catalog, err);
        clock_sleep(0.01);
    }
    bool ok = run_script(catalog, "BEGIN IMMEDIATE", err) && read_format(catalog, &format, err);
    for (; ok && format < catalog_format; format++)
        ok = run_script(catalog, catalog_migrations[format], err);
    return ok && run_script(catalog, arena_printf(catalog->arena, "PRAGMA user_version = %d; COMMIT", format), err);
}

static void disconnect(struct catalog *catalog) {
    size_t cursor = 0;
    for (sqlite3_stmt *statement; (statement = map_next(&catalog->statements, &cursor));)
        sqlite3_finalize(statement);
    map_free(&catalog->statements);
    sqlite3_close(catalog->db);
    catalog->db = NULL;
}

/* Users may delete the store at any time, so each use checks that the open database is still the one on disk. */
static bool stay_connected(struct catalog *catalog, struct error *err) {
    struct stat status;
    if (catalog->db &&
        (catalog->in_transaction || (stat(catalog->path, &status) == 0 && status.st_ino == catalog->inode)))
        return true;
    disconnect(catalog);
    if (!folder_make(catalog->folder, 0700, err)) {
        error_hint(err, "-o state=DIR keeps the store somewhere else");
        return false;
    }
    mknod(catalog->path, S_IFREG | 0600, 0); /* SQLite would let others read it */
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    bool ok = sqlite3_open_v2(catalog->path, &catalog->db, flags, NULL) == SQLITE_OK || fail_sqlite(catalog, err);
    sqlite3_busy_timeout(catalog->db, BUSY_TIMEOUT_MS);
    ok = ok && migrate(catalog, err) &&
         run_script(catalog, "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL", err) &&
         (access(catalog->ignore_path, F_OK) == 0 || file_replace(catalog->ignore_path, "*\n", 2, err)) &&
         (stat(catalog->path, &status) == 0 || fail_errno(err, "%s", catalog->path));
    if (ok)
        catalog->inode = status.st_ino;
    else
        disconnect(catalog);
    return ok;
}

struct catalog *catalog_open(const char *state_folder, struct error *err) {
    struct arena *arena = arena_new();
    struct catalog *catalog = NEW(arena, struct catalog);
    *catalog = (struct catalog){.arena = arena,
                                .folder = arena_text(arena, state_folder),
                                .path = path_join(arena, state_folder, "catalog.sqlite"),
                                .ignore_path = path_join(arena, state_folder, ".gitignore"),
                                .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};
    if (stay_connected(catalog, err))
        return catalog;
    catalog_close(catalog);
    return NULL;
}

void catalog_close(struct catalog *catalog) {
    if (!catalog)
        return;
    disconnect(catalog);
    arena_free(catalog->arena);
}

const char *catalog_folder(const struct catalog *catalog) {
    return catalog->folder;
}

const char *catalog_path(const struct catalog *catalog) {
    return catalog->path;
}

static bool step_through(struct catalog *catalog, struct arena *arena, grid *rows, struct error *err, const char *sql,
                         const char *kinds, va_list args) {
    sqlite3_stmt *statement = map_get(&catalog->statements, sql);
    if (!statement && sqlite3_prepare_v2(catalog->db, sql, -1, &statement, NULL) != SQLITE_OK)
        return fail_sqlite(catalog, err);
    map_put(&catalog->statements, sql, statement);
    for (int i = 0; kinds[i]; i++) {
        if (kinds[i] == 'i')
            sqlite3_bind_int64(statement, i + 1, va_arg(args, int64_t));
        else
            sqlite3_bind_text(statement, i + 1, va_arg(args, const char *), -1, SQLITE_STATIC);
    }
    int outcome, width = sqlite3_column_count(statement);
    while ((outcome = sqlite3_step(statement)) == SQLITE_ROW && rows) {
        const char **cells = NEW_ARRAY(arena, const char *, (size_t)width);
        for (int i = 0; i < width; i++)
            cells[i] = arena_text(arena, (const char *)sqlite3_column_text(statement, i));
        PUSH(arena, *rows, cells);
    }
    bool ok = outcome == SQLITE_DONE || outcome == SQLITE_ROW || fail_sqlite(catalog, err);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return ok;
}

static bool execute(struct catalog *catalog, struct arena *arena, grid *rows, struct error *err, const char *sql,
                    const char *kinds, va_list args) {
    pthread_mutex_lock(&catalog->lock);
    bool ok = stay_connected(catalog, err) && step_through(catalog, arena, rows, err, sql, kinds, args);
    pthread_mutex_unlock(&catalog->lock);
    return ok;
}

bool catalog_run(struct catalog *catalog, struct error *err, const char *sql, const char *kinds, ...) {
    va_list args;
    va_start(args, kinds);
    bool ok = execute(catalog, NULL, NULL, err, sql, kinds, args);
    va_end(args);
    return ok;
}

bool catalog_query(struct catalog *catalog, struct arena *arena, grid *rows, struct error *err, const char *sql,
                   const char *kinds, ...) {
    *rows = (grid){0};
    va_list args;
    va_start(args, kinds);
    bool ok = execute(catalog, arena, rows, err, sql, kinds, args);
    va_end(args);
    return ok;
}

bool catalog_begin(struct catalog *catalog, bool writing, struct error *err) {
    pthread_mutex_lock(&catalog->lock);
    catalog->in_transaction = catalog_run(catalog, err, writing ? "BEGIN IMMEDIATE" : "BEGIN", "");
    return catalog->in_transaction;
}

bool catalog_end(struct catalog *catalog, bool ok, struct error *err) {
    ok = ok && catalog_run(catalog, err, "COMMIT", "");
    if (!ok && catalog->in_transaction)
        sqlite3_exec(catalog->db, "ROLLBACK", NULL, NULL, NULL);
    catalog->in_transaction = false;
    pthread_mutex_unlock(&catalog->lock);
    return ok;
}
