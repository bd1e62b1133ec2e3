/* A kind of place where tables are kept. It lists a table's parts and says when they may have changed; it reads no
 * data. A reader (reader.h) then scans each part. To add one, write its functions and list it in connector.c. */
#pragma once

#include "engine/lake/lake.h"
#include "engine/source/watcher.h"
#include "meta/project_def.h"

struct part {
    const char *name;    /* its id: as the table's path spells it */
    const char *version; /* differs whenever its content may */
    int64_t size;        /* in bytes */
    const char *path;    /* absolute, for its reader */
    const char *log;     /* where an SQLite database would keep its latest changes; NULL for other files */
    bool has_log;
    const struct s3_object *object;  /* if given, it must be fetched before the path leads anywhere */
    const struct lake_file *lake;    /* if it is of a lake table */
    const struct stream_kind *grows; /* if it is a stream */
    const struct stream *stream;     /* if its listing has made that already */
    int64_t mtime_ns;                /* of a local file, as is the next */
    uint64_t inode;
    unsigned growths; /* in place and in quick succession, up to this version; see restless.h */
    bool is_frozen;   /* the path is a private copy's */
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
    double listed_at;                      /* of a topic's folder, on clock_seconds() */
    const struct lake_snapshot *lake;      /* if it is a lake table, which may have no parts */
    const struct lake_format *lake_format; /* the root's, if its metadata has to be read to find the parts */
    const struct object_cache *cache;      /* if its parts are objects */
    const char *own_folder;                /* the attachment's, if it is remote */
    strings alike_columns; /* of a database's table: those that mean the same there, and so can be pushed down */
    struct error *problem; /* or NULL */
};

/* Where a project's sources are found. */
struct source_context {
    const char *project_folder, *users_file;
    const char *mountpoint, *store; /* never entered; either may be NULL */
    bool shared; /* other users have the mount, so their links are not followed with the daemon's rights */
    struct notifier *notifier;
};

/* What a connector gets for one table. */
struct attachment {
    const struct table_def *def;
    const struct source_context *context;
    const char *own_folder;    /* for what it keeps of the table; queries may read there. It may not exist yet */
    struct object_cache cache; /* the project's */
    double timeout_seconds;    /* the project's */
    const struct cancel *stop; /* fires when the table is no longer wanted */
};

enum listing_kind {
    LIST_CHANGES,       /* what has not been reported as changed may be taken from memory */
    LIST_AFRESH,        /* nothing is */
    LIST_WITH_LEFT_OUT, /* likewise. Any thread may ask for this one at any time; it is not remembered */
};

struct connector {
    bool (*takes)(const struct table_def *def);
    /* It reports no changes, and listing may take long. So it is polled in the background, never for
     * LIST_WITH_LEFT_OUT, and its listings always have what is left out. It needs neither `count_changes` nor
     * `blind_spot`. */
    bool is_remote;
    /* Gives the `source` that the others take. It lasts as long as the arena, and borrows the attachment. */
    void *(*attach)(struct arena *arena, const struct attachment *attachment);
    /* For one thread at a time. The listing lives in the arena; a failure is its problem. */
    struct listing (*list)(void *source, struct arena *arena, enum listing_kind kind);
    /* Any thread may call these, and they are quick. The count rises whenever the parts may have changed, as of the
     * notifier's last drain. Where changes may go unreported, the blind spot says why. */
    uint64_t (*count_changes)(void *source);
    struct blind_spot (*blind_spot)(void *source);
    /* Fails with ESTALE if the part is no longer as it was listed. */
    bool (*is_unchanged)(const struct part *part, struct error *err);
};

extern const struct connector files_connector, bucket_connector, database_connector;
const struct connector *connector_for(const struct table_def *def); /* never NULL */

/* One without parts yet. It borrows nothing but the table's definition. */
struct listing listing_of_remote(struct arena *arena, const struct connector *connector,
                                 const struct attachment *attachment);
void listing_fail(struct arena *arena, struct listing *listing, const struct error *err);
int part_compare_names(const void *a, const void *b);
void parts_sort(part_list parts); /* by name */
/* Text that is equal for equal listings, on any machine that sees the same parts. */
const char *listing_stamp(struct arena *arena, const struct listing *listing);
