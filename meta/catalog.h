/* The store's SQLite database. One handle serves all of a process's threads; processes share the file.
 * The tables are in catalog_schema.c. What they mean is behind memo.h, cuboids.h, jobs.h and usage.h. */
#pragma once

#include "base/error.h"
#include "base/grid.h"

struct catalog;

/* Creates the folder and the database if need be, and migrates an older format. Refuses a newer one, untouched.
 * A damaged database is set aside. While the store cannot be written, the handle works on a copy in memory. */
struct catalog *catalog_open(const char *state_folder, struct error *err);
void catalog_close(struct catalog *catalog); /* accepts NULL */
/* False while it is such a copy. Whoever must not write in vain asks first. */
bool catalog_is_writable(struct catalog *catalog, struct error *err);
const char *catalog_folder(const struct catalog *catalog);
const char *catalog_path(const struct catalog *catalog);
/* In a node of a cluster, it also tells of cuboids and jobs that are elsewhere. That is set before any thread starts.
 */
void catalog_set_shared(struct catalog *catalog);
bool catalog_is_shared(const struct catalog *catalog);

/* The rest is for meta/. `kinds` has a letter for each parameter: t for text (or NULL), i for an int64_t. */
bool catalog_run(struct catalog *catalog, struct error *err, const char *sql, const char *kinds, ...);
bool catalog_query(struct catalog *catalog, struct arena *arena, grid *rows, struct error *err, const char *sql,
                   const char *kinds, ...);
/* A transaction keeps other threads out. Every begin, even a failed one, needs its end, which commits
 * if `ok` and says whether all went well. */
bool catalog_begin(struct catalog *catalog, bool writing, struct error *err);
bool catalog_end(struct catalog *catalog, bool ok, struct error *err);

/* Step n takes a store from format n to n + 1. Released steps never change. */
extern const char *const catalog_migrations[];
extern const int catalog_format;
