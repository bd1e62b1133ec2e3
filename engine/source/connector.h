/* A kind of place where tables are kept. It lists a table's parts and says when they may have changed; it reads no
 * data. A reader (reader.h) then scans each part. To add one, write its functions and list it in connector.c. */
#pragma once

#include "engine/source/watcher.h"
#include "meta/project_def.h"

struct part {
    const char *name;    /* its id: as the table's path spells it */
    const char *version; /* differs whenever its content may */
    int64_t size;        /* in bytes */
    const char *path;    /* absolute, for its reader */
    const char *log;     /* where an SQLite database would keep its latest changes; NULL for other files */
    bool has_log;
};
typedef VEC(struct part) part_list;

struct left_out {
    const char *name, *why;
    int64_t size; /* -1 for a folder that was not entered */
};

/* A table's parts at one moment. */
struct listing {
    const struct connector *connector;
    part_list parts;               /* by name */
    part_list empty_parts;         /* by name; they are left out */
    VEC(struct left_out) left_out; /* only for LIST_WITH_LEFT_OUT */
    strings notes;                 /* on parts that the table's owner may expect to count, or not to */
    const char *root;              /* the folder that holds them all, or NULL */
    bool is_folder;
    struct error *problem; /* or NULL */
};

/* Where a project's sources are found. */
struct source_context {
    const char *project_folder, *users_file;
    const char *mountpoint, *store; /* never entered; either may be NULL */
    bool shared; /* other users have the mount, so their links are not followed with the daemon's rights */
    struct notifier *notifier;
};

enum listing_kind {
    LIST_CHANGES,       /* what has not been reported as changed may be taken from memory */
    LIST_AFRESH,        /* nothing is */
    LIST_WITH_LEFT_OUT, /* likewise. Any thread may ask for this one at any time; it is not remembered */
};

struct connector {
    bool (*takes)(const struct table_def *def);
    /* Gives the `source` that the others take. It lasts as long as the arena, and borrows the rest. */
    void *(*attach)(struct arena *arena, const struct table_def *def, const struct source_context *context);
    /* For one thread at a time. The listing lives in the arena; a failure is its problem. */
    struct listing (*list)(void *source, struct arena *arena, enum listing_kind kind);
    /* Any thread may call these, and they are quick. The count rises whenever the parts may have changed, as of the
     * notifier's last drain. Where changes may go unreported, the blind spot says why. */
    uint64_t (*count_changes)(void *source);
    struct blind_spot (*blind_spot)(void *source);
    /* Fails with ESTALE if the part is no longer as it was listed. */
    bool (*is_unchanged)(const struct part *part, struct error *err);
};

extern const struct connector files_connector;
const struct connector *connector_for(const struct table_def *def); /* never NULL */

/* Text that is equal for equal listings, on any machine that sees the same parts. */
const char *listing_stamp(struct arena *arena, const struct listing *listing);
