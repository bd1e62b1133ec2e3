/* Which files a table has now. This reads folders and nothing else. */
#pragma once

#include "meta/project_def.h"

#include <sys/stat.h>

struct listed_file {
    const char *name; /* as the pattern spells it */
    const char *path; /* absolute */
    const char *log;  /* where an SQLite database would keep its latest changes; NULL for other files */
    const char *fingerprint;
    int64_t size;
    bool has_log;
};
typedef VEC(struct listed_file) listed_files;

struct left_out {
    const char *name, *why;
    int64_t size; /* -1 for a folder that was not entered */
};

struct listing {
    listed_files files;            /* by name */
    listed_files empty_files;      /* by name; they are left out */
    VEC(struct left_out) left_out; /* only if the context asks for them */
    strings notes;                 /* on files that the table's owner may expect to count, or not to */
    const char *root;              /* the folder that holds them all */
    bool is_folder;
    struct error *problem; /* or NULL */
};

struct listing_context {
    const char *project_folder;
    const char *mountpoint, *store; /* never entered; the first may be NULL */
    /* If given, called with each folder or file whose change could change the listing, before it is read.
     * A file that is `spare` shows in its folder too, unless it gains a name elsewhere. */
    void (*watch)(void *watcher, const char *path, bool spare);
    void *watcher;
    bool shared; /* other users have the mount, so their links are not followed with the daemon's rights */
    bool lists_left_out;
};

/* The table's path is a file, a folder, or a glob with *, ?, [...] and ** for any depth of folders. */
struct listing listing_make(struct arena *arena, const struct table_def *def, const struct listing_context *context);
/* Fails with ESTALE if the file is no longer as it was listed. */
bool listed_file_unchanged(const struct listed_file *file, struct error *err);
