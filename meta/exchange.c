#include "meta/exchange.h"

#include "base/document.h"
#include "base/file.h"
#include "base/text.h"
#include "meta/cuboids.h"
#include "meta/memo.h"

#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SHARED_MEMOS "topic = '" MEMO_SCHEMA "' OR topic LIKE '" MEMO_DROPPED "%' OR topic LIKE '" MEMO_MERGED "%'"
enum { BUSY_TIMEOUT_MS = 30000 };
enum { EXPORT_FORMAT = 1 }; /* rises when a migration changes one of the exported tables */

static const char *const tables[] = {"revision",   "slice",  "batch",      "batch_slice",
                                     "batch_join", "cuboid", "cuboid_file"};

static const char *frozen(struct arena *arena, const char *path) {
    return arena_printf(arena, "file:%s?immutable=1", percent_encode(arena, path, "?#"));
}

/* Runs a script on one database, with another attached as "other". */
static bool run_between(const char *own, const char *other, const char *script, struct error *err) {
    sqlite3 *db;
    char *attach = sqlite3_mprintf("ATTACH %Q AS other", other);
    bool ok = (sqlite3_open_v2(own, &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI, NULL) == SQLITE_OK &&
               sqlite3_busy_timeout(db, BUSY_TIMEOUT_MS) == SQLITE_OK &&
               sqlite3_exec(db, attach, NULL, NULL, NULL) == SQLITE_OK &&
               sqlite3_exec(db, script, NULL, NULL, NULL) == SQLITE_OK) ||
              fail(err, EIO, "%s: %s", own, sqlite3_errmsg(db));
    sqlite3_free(attach);
    sqlite3_close(db);
    return ok;
}

static bool write_frozen(struct arena *arena, struct catalog *catalog, const char *path, const char *script,
                         struct error *err) {
    const char *draft = arena_printf(arena, "%s.new", path);
    unlink(draft);
    bool ok = (mknod(draft, S_IFREG | 0600, 0) == 0 || fail_errno(err, "cannot write %s", draft)) &&
              run_between(draft, catalog_path(catalog),
                          arena_printf(arena, "PRAGMA main.journal_mode = OFF; BEGIN; %s COMMIT", script), err) &&
              file_sync(draft, err) && (rename(draft, path) == 0 || fail_errno(err, "cannot write %s", path));
    unlink(draft);
    return ok;
}

/* The format is in the name, so that no release reads one that it does not know. */
const char *exchange_export_path(struct arena *arena, const char *builders_store) {
    return arena_printf(arena, "%s/export-%d.sqlite", builders_store, EXPORT_FORMAT);
}

bool exchange_export_is_behind(struct catalog *catalog) {
    struct arena *arena = arena_new();
    struct stat published, exported;
    bool behind = stat(path_join(arena, catalog_folder(catalog), PUBLISHED_FILE), &published) == 0 &&
                  (stat(exchange_export_path(arena, catalog_folder(catalog)), &exported) != 0 ||
                   file_mtime_ns(&exported) < file_mtime_ns(&published));
    arena_free(arena);
    return behind;
}

static bool export_to(struct catalog *catalog, const char *path, const char *more, struct error *err) {
    struct arena *arena = arena_new();
    struct buf script = {.arena = arena};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        buf_printf(&script, "CREATE TABLE main.%s AS SELECT * FROM other.%s;", tables[i], tables[i]);
    buf_add(&script, "CREATE TABLE main.memo AS SELECT * FROM other.memo WHERE " SHARED_MEMOS ";");
    buf_add(&script, more);
    bool ok = write_frozen(arena, catalog, path, script.bytes, err);
    arena_free(arena);
    return ok;
}

bool exchange_export(struct catalog *catalog, struct error *err) {
    struct arena *arena = arena_new();
    bool ok = export_to(catalog, exchange_export_path(arena, catalog_folder(catalog)), "", err);
    arena_free(arena);
    return ok;
}

bool exchange_export_for_nodes(struct catalog *catalog, const char *path, struct error *err) {
    return export_to(catalog, path, "CREATE TABLE main.job AS SELECT * FROM other.job;", err);
}

static bool import_from(struct catalog *catalog, const char *path, const char *more, struct error *err) {
    struct arena *arena = arena_new();
    struct buf script = {.arena = arena};
    buf_add(&script,
            "BEGIN; DELETE FROM main.memo WHERE " SHARED_MEMOS "; INSERT INTO main.memo SELECT * FROM other.memo;");
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        buf_printf(&script, "DELETE FROM main.%s; INSERT INTO main.%s SELECT * FROM other.%s;", tables[i], tables[i],
                   tables[i]);
    buf_printf(&script, "%s; COMMIT", more);
    bool ok = run_between(catalog_path(catalog), frozen(arena, path), script.bytes, err);
    arena_free(arena);
    if (ok)
        cuboids_wake_watchers(catalog);
    return ok;
}

bool exchange_import(struct catalog *catalog, const char *builders_store, struct error *err) {
    struct buf more = {.arena = arena_new()};
    buf_add(&more, "UPDATE main.cuboid_file SET path = ");
    buf_quoted(&more, '\'', builders_store);
    buf_add(&more, " || '/' || path");
    bool ok = import_from(catalog, exchange_export_path(more.arena, builders_store), more.bytes, err);
    arena_free(more.arena);
    return ok;
}

/* The node may have heard of later jobs, and of the end of the one that made this export. */
bool exchange_import_as_node(struct catalog *catalog, const char *path, struct error *err) {
    return import_from(
        catalog, path,
        "DELETE FROM main.job WHERE id < (SELECT max(id) FROM other.job) AND id NOT IN (SELECT id FROM other.job);"
        " REPLACE INTO main.job SELECT * FROM other.job WHERE ended_at NOT NULL;"
        " INSERT OR IGNORE INTO main.job SELECT * FROM other.job",
        err);
}

bool exchange_write_history(struct catalog *catalog, const char *path, struct error *err) {
    struct arena *arena = arena_new();
    bool ok = write_frozen(arena, catalog, path,
                           "CREATE TABLE main.history AS SELECT * FROM other.history;"
                           " CREATE TABLE main.index_use AS SELECT * FROM other.index_use;",
                           err);
    arena_free(arena);
    return ok;
}

bool exchange_share_history(struct catalog *catalog, const char *builders_store, struct error *err) {
    struct arena *arena = arena_new();
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    const char *folder = path_join(arena, builders_store, HISTORIES_FOLDER);
    const char *path = arena_printf(arena, "%s/%.16s.sqlite", folder,
                                    digest_of(arena, arena_printf(arena, "%s:%s", host, catalog_folder(catalog))));
    bool ok = folder_make(folder, 0700, err) && exchange_write_history(catalog, path, err);
    arena_free(arena);
    return ok;
}

static void add_rows(const char *path, const char *sql, const char *project, struct arena *arena, grid *into) {
    sqlite3 *db;
    sqlite3_stmt *rows = NULL;
    if (sqlite3_open_v2(frozen(arena, path), &db, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL) == SQLITE_OK &&
        sqlite3_prepare_v2(db, sql, -1, &rows, NULL) == SQLITE_OK)
        sqlite3_bind_text(rows, 1, project, -1, SQLITE_STATIC);
    while (rows && sqlite3_step(rows) == SQLITE_ROW) {
        const char **cells = NEW_ARRAY(arena, const char *, (size_t)sqlite3_column_count(rows));
        for (int i = 0; i < sqlite3_column_count(rows); i++)
            cells[i] = arena_text(arena, (const char *)sqlite3_column_text(rows, i));
        PUSH(arena, *into, cells);
    }
    sqlite3_finalize(rows);
    sqlite3_close(db);
}

static grid ask_histories(const char *builders_store, const char *sql, const char *project, struct arena *arena) {
    const char *folder = path_join(arena, builders_store, HISTORIES_FOLDER);
    strings names = {0};
    grid rows = {0};
    struct error none;
    folder_list(arena, folder, &names, &none);
    EACH (name, names)
        if (text_ends(*name, ".sqlite"))
            add_rows(path_join(arena, folder, *name), sql, project, arena, &rows);
    return rows;
}

void exchange_read_histories(const char *builders_store, const char *project, struct arena *arena,
                             query_records *into) {
    grid rows = ask_histories(builders_store, usage_history_sql, project, arena);
    EACH (row, rows)
        PUSH(arena, *into, usage_record_of(project, *row));
}

void exchange_add_index_uses(const char *builders_store, const char *project, struct map *uses) {
    usage_add_up(ask_histories(builders_store, usage_of_indexes_sql, project, uses->arena), uses);
}

static const char *rules_path(struct arena *arena, struct rules_key key, bool by_name) {
    return arena_printf(arena, "%s/%s/%s", key.builders_store, by_name ? RULES_FOLDER : RULES_BY_FOLDER,
                        by_name ? key.project : key.folder);
}

static bool read_rules(struct arena *arena, const char *path, const char **text, struct error *err) {
    struct buf stored = {.arena = arena};
    bool found = file_read(path, DEFINITION_SIZE_LIMIT, &stored, err);
    *text = found ? buf_text(&stored) : NULL;
    return found || err->code == ENOENT;
}

/* The folder's own come first: its name may have been another project's. A fresh checkout has only the name. */
bool exchange_recall_rules(struct arena *arena, struct rules_key key, const char **text, struct error *err) {
    return read_rules(arena, rules_path(arena, key, false), text, err) &&
           (*text || read_rules(arena, rules_path(arena, key, true), text, err));
}

bool exchange_remember_rules(struct rules_key key, const char *text, struct error *err) {
    struct arena *arena = arena_new();
    bool ok = true;
    for (int by_name = 0; ok && by_name <= 1; by_name++) {
        const char *path = rules_path(arena, key, by_name), *known;
        ok = (read_rules(arena, path, &known, err) && text_equal(known, text)) ||
             (folder_make(path_folder(arena, path), 0700, err) && file_replace(path, text, strlen(text), err));
    }
    arena_free(arena);
    return ok;
}
