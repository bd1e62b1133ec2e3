#include "meta/catalog.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "meta/catalog_file.h"

#include <stdio.h>
#include <unistd.h>

#define RECONNECT_SECONDS 1.0

struct catalog {
    struct arena *arena;
    const char *folder, *path, *ignore_path;
    bool is_shared;
    pthread_mutex_t lock; /* recursive; guards all below */
    sqlite3 *db;
    struct stat file;      /* as it was last seen */
    struct map statements; /* SQL, always a constant -> its prepared statement */
    bool in_transaction, is_damaged;

    struct error unwritable; /* if it has a code, the database is a copy in memory */
    char copied_state[256];  /* of the files, when that was made */
    double tried_at;
};

static bool fail_sqlite(struct catalog *catalog, struct error *err) {
    catalog->is_damaged |= catalog_file_is_damaged(catalog->db);
    return catalog_file_fail(catalog->db, catalog->path, err);
}

static void disconnect(struct catalog *catalog) {
    size_t cursor = 0;
    for (sqlite3_stmt *statement; (statement = map_next(&catalog->statements, &cursor));)
        sqlite3_finalize(statement);
    map_free(&catalog->statements);
    sqlite3_close(catalog->db);
    catalog->db = NULL;
}

static sqlite3 *open_file(struct catalog *catalog, struct error *err) {
    if (!folder_make(catalog->folder, 0700, err)) {
        error_hint(err, "-o state=DIR keeps the store somewhere else");
        return NULL;
    }
    bool is_damaged, existed = stat(catalog->path, &catalog->file) == 0;
    sqlite3 *db = catalog_file_open(catalog->path, &is_damaged, err);
    if (is_damaged && existed && catalog_file_set_aside(catalog->path, catalog->file.st_ino, err))
        db = catalog_file_open(catalog->path, &is_damaged, err);
    if (db && (access(catalog->ignore_path, F_OK) == 0 || file_replace(catalog->ignore_path, "*\n", 2, err)) &&
        (stat(catalog->path, &catalog->file) == 0 || fail_errno(err, "%s", catalog->path)))
        return db;
    sqlite3_close(db);
    return NULL;
}

/* Whether the files differ from when this was last asked. */
static bool files_have_changed(struct catalog *catalog) {
    struct arena *arena = arena_new();
    struct stat file = {0}, log = {0};
    stat(catalog->path, &file);
    stat(arena_printf(arena, "%s-wal", catalog->path), &log);
    const char *state =
        arena_printf(arena, "%s %s", file_fingerprint(arena, &file), log.st_size ? file_fingerprint(arena, &log) : "");
    bool changed = !text_equal(state, catalog->copied_state);
    snprintf(catalog->copied_state, sizeof catalog->copied_state, "%s", state);
    arena_free(arena);
    return changed;
}

static bool connect_again(struct catalog *catalog, struct error *err) {
    if (!catalog->unwritable.code)
        disconnect(catalog);
    catalog->tried_at = clock_seconds();
    sqlite3 *db = open_file(catalog, err);
    bool can_copy = !db && (err->code == EROFS || err->code == ENOSPC || err->code == EDQUOT || err->code == EACCES);
    catalog->unwritable = can_copy ? *err : (struct error){0};
    if (can_copy && !files_have_changed(catalog) && catalog->db)
        return true;
    disconnect(catalog);
    catalog->db = can_copy ? catalog_file_copy_to_memory(catalog->path, err) : db;
    return catalog->db;
}

/* Users may delete or damage the store at any time, so each use checks that the open database is still the one on
 * disk. A catalog never shrinks. */
static bool stay_connected(struct catalog *catalog, struct error *err) {
    struct stat status;
    if (catalog->db && (catalog->in_transaction ||
                        (catalog->unwritable.code && clock_seconds() < catalog->tried_at + RECONNECT_SECONDS)))
        return true;
    if (catalog->db && !catalog->unwritable.code && stat(catalog->path, &status) == 0 &&
        status.st_ino == catalog->file.st_ino) {
        if ((!catalog->is_damaged && status.st_size >= catalog->file.st_size) || catalog_file_is_sound(catalog->path)) {
            catalog->is_damaged = false;
            catalog->file = status;
            return true;
        }
        if (!catalog_file_set_aside(catalog->path, status.st_ino, err))
            return false;
    }
    catalog->is_damaged = false;
    return connect_again(catalog, err);
}

bool catalog_is_writable(struct catalog *catalog, struct error *err) {
    pthread_mutex_lock(&catalog->lock);
    catalog->tried_at = 0;
    bool ok = stay_connected(catalog, err);
    if (ok && !(ok = !catalog->unwritable.code))
        *err = catalog->unwritable;
    pthread_mutex_unlock(&catalog->lock);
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

void catalog_set_shared(struct catalog *catalog) {
    catalog->is_shared = true;
}

bool catalog_is_shared(const struct catalog *catalog) {
    return catalog->is_shared;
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
