/* Which files a table has now. This reads folders and nothing else. */
#pragma once

#include "base/error.h"

#define SQLITE_SUFFIXES ".sqlite .sqlite3 .db"

struct listed_file {
    const char *name; /* as the pattern spells it */
    const char *path; /* absolute */
    const char *fingerprint;
    int64_t size;
    bool has_log; /* SQLite keeps its latest changes in a file beside it */
};

struct listing {
    VEC(struct listed_file) files; /* by name */
    const char *root;              /* the folder that holds them all */
    struct error *problem;         /* or NULL */
};

struct listing_context {
    const char *project_folder;
    const char *mountpoint, *store; /* never entered; the first may be NULL */
    /* Called with each folder or file whose change could change the listing, before it is read. */
    void (*watch)(void *watcher, const char *path);
    void *watcher;
    bool shared; /* other users have the mount, so their links are not followed with the daemon's rights */
};

/* The pattern may hold *, ?, [...] and ** for any depth of folders. */
struct listing listing_make(struct arena *arena, const char *pattern, const struct listing_context *context);
/* Fails with ESTALE if the file is no longer as it was listed. */
bool listed_file_unchanged(const struct listed_file *file, struct error *err);
