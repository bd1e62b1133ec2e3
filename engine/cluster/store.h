/* Where a cluster keeps what its nodes share: a folder, or a prefix in a bucket. Names are paths within it. A file
 * appears whole or not at all. Any thread may use it. */
#pragma once

#include "base/rows.h"
#include "engine/remote/http.h"

#define PASSING_FOLDER "passing" /* what a killed writer leaves there is swept */
#define IF_IT_IS_LOST "if the store is lost for good, stop the nodes and run cuboidfs build to begin it anew"

struct store_entry {
    const char *name;
    const char *version; /* differs whenever its bytes may */
};
typedef VEC(struct store_entry) store_entries;

struct store {
    const struct store_kind *kind;
    const char *where; /* an absolute path or a URL, without a last slash */
};

/* Reading what is not there fails with ENOENT; a store that cannot be reached never does. */
struct store_kind {
    const char *manifest; /* its name */
    /* Makes its place if need be, and fails with ENOTSUP unless it can compare and swap. */
    bool (*check)(struct remote_call call, struct store store);
    bool (*put)(struct remote_call call, struct store store, const char *name, struct cell bytes);
    bool (*get)(struct remote_call call, struct store store, const char *name, int fd);
    bool (*remove)(struct remote_call call, struct store store, const char *name); /* it may be gone already */
    bool (*list)(struct remote_call call, struct store store, const char *folder,
                 store_entries *all); /* adds all below it */

    /* The manifest is the one thing that changes by compare-and-swap. Its version is NULL while there is none, and
     * never comes back, since no two texts are the same. Neither is tried twice. A swap fails with ESTALE if the
     * version is another; after any other failure it may have taken place, or may yet. */
    bool (*read_manifest)(struct remote_call call, struct store store, const char **text, const char **version);
    bool (*swap_manifest)(struct remote_call call, struct store store, const char *text, const char **version);
};
extern const struct store_kind folder_store, bucket_store;

struct store store_at(struct arena *arena, const char *where);
bool store_upload(struct remote_call call, struct store store, const char *name, const char *path);
/* Replaces the file at `path`, and makes its folders. */
bool store_download(struct remote_call call, struct store store, const char *name, const char *path);
const char *store_read(struct remote_call call, struct store store,
                       const char *name); /* a small text; NULL on failure */
/* Those in a folder that nodes or builds have named; anyone else's files are left alone. */
bool store_list_own(struct remote_call call, struct store store, const char *folder, store_entries *own);
const char *unique_name(struct arena *arena); /* later ones sort later, as far as clocks agree */
