/* The catalog's tables, as the steps that make them. */
#include "meta/catalog.h"

const char *const catalog_migrations[] = {
    /* memo.h */
    "CREATE TABLE memo(project TEXT NOT NULL, topic TEXT NOT NULL, key TEXT NOT NULL, text TEXT NOT NULL,"
    " PRIMARY KEY (project, topic, key)) WITHOUT ROWID;"
    /* cuboids.h */
    "CREATE TABLE revision(project TEXT PRIMARY KEY, stamp INTEGER NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE slice(id INTEGER PRIMARY KEY AUTOINCREMENT, project TEXT NOT NULL, model TEXT NOT NULL,"
    " file_key TEXT NOT NULL, segment TEXT NOT NULL, rows INTEGER NOT NULL, earliest TEXT, latest TEXT,"
    " has_null INTEGER NOT NULL, by_value TEXT, UNIQUE (project, model, file_key, segment));"
    "CREATE TABLE batch(id INTEGER PRIMARY KEY AUTOINCREMENT, project TEXT NOT NULL, model TEXT NOT NULL,"
    " segment TEXT NOT NULL, segmentation TEXT NOT NULL, built_at INTEGER NOT NULL);"
    "CREATE INDEX batch_by_model ON batch(project, model);"
    "CREATE TABLE batch_slice(batch INTEGER NOT NULL REFERENCES batch ON DELETE CASCADE,"
    " slice INTEGER NOT NULL REFERENCES slice, PRIMARY KEY (batch, slice)) WITHOUT ROWID;"
    "CREATE INDEX batch_by_slice ON batch_slice(slice);"
    "CREATE TABLE batch_join(batch INTEGER NOT NULL REFERENCES batch ON DELETE CASCADE, signature TEXT NOT NULL,"
    " version TEXT NOT NULL, unmatched INTEGER NOT NULL, multiplied INTEGER NOT NULL,"
    " PRIMARY KEY (batch, signature)) WITHOUT ROWID;"
    "CREATE TABLE cuboid(id INTEGER PRIMARY KEY AUTOINCREMENT, batch INTEGER NOT NULL REFERENCES batch,"
    " shape TEXT NOT NULL, states TEXT NOT NULL, rows INTEGER NOT NULL,"
    " expires_at INTEGER, withdrawn INTEGER NOT NULL DEFAULT 0);"
    "CREATE INDEX cuboid_by_batch ON cuboid(batch);"
    "CREATE TABLE cuboid_file(cuboid INTEGER NOT NULL REFERENCES cuboid ON DELETE CASCADE, shard INTEGER NOT NULL,"
    " path TEXT NOT NULL, bytes INTEGER NOT NULL, mtime INTEGER NOT NULL, digest TEXT NOT NULL,"
    " PRIMARY KEY (cuboid, shard)) WITHOUT ROWID;"
    /* jobs.h */
    "CREATE TABLE job(id INTEGER PRIMARY KEY AUTOINCREMENT, project TEXT NOT NULL, model TEXT NOT NULL,"
    " command TEXT NOT NULL, state TEXT NOT NULL, engine TEXT NOT NULL, percent INTEGER NOT NULL DEFAULT 0,"
    " queued_at INTEGER NOT NULL, started_at INTEGER, ended_at INTEGER, steps TEXT NOT NULL DEFAULT '',"
    " error TEXT, cancel_requested INTEGER NOT NULL DEFAULT 0);"
    /* usage.h */
    "CREATE TABLE index_use(project TEXT NOT NULL, name TEXT NOT NULL, hits INTEGER NOT NULL,"
    " last_hit INTEGER NOT NULL, PRIMARY KEY (project, name)) WITHOUT ROWID;"
    "CREATE TABLE history(id INTEGER PRIMARY KEY, project TEXT NOT NULL, model TEXT, at INTEGER NOT NULL,"
    " user INTEGER NOT NULL, sql TEXT NOT NULL, route TEXT, indexes TEXT NOT NULL, rows INTEGER NOT NULL,"
    " microseconds INTEGER NOT NULL, steps TEXT NOT NULL, error TEXT);"
    "CREATE INDEX history_by_project ON history(project, id);",

    "ALTER TABLE history ADD COLUMN scanned TEXT;",

    "ALTER TABLE history ADD COLUMN account TEXT; ALTER TABLE history ADD COLUMN door TEXT;",
};

const int catalog_format = COUNT_OF(catalog_migrations);
