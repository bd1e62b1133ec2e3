/* The folder of a lake table, on this machine or in a bucket. */
#pragma once

#include "engine/remote/object_cache.h"

struct lake_folder {
    const char *root;                 /* an absolute path or an s3:// URL, without a slash at its end */
    const char *name;                 /* as the table's path spells it */
    const struct object_cache *cache; /* NULL on this machine */
    const char *own_folder;           /* where what is made of its files may be kept */
    const char *mountpoint;           /* never entered; may be NULL */
    bool follows_links;
};

/* A file of the table, or of its metadata. */
struct lake_object {
    const char *name;               /* for people */
    const char *path;               /* on this machine, once it is fetched */
    const char *version;            /* differs whenever its content may */
    int64_t size;                   /* or -1 */
    const struct s3_object *object; /* NULL on this machine */
};
typedef VEC(struct lake_object) lake_objects;

/* The files directly in a folder below the root whose names sort after `after`, which may be NULL; by name. On this
 * machine they have no size and no version until lake_object_examine(). */
bool lake_folder_list(struct remote_call call, const struct lake_folder *folder, const char *below, const char *after,
                      lake_objects *objects);
bool lake_object_examine(struct remote_call call, const struct lake_folder *folder, struct lake_object *object);
/* A location is a path from the root, an absolute path, or a URL. This gives one spelling for each file. */
const char *lake_folder_resolve(struct arena *arena, const struct lake_folder *folder, const char *location);
/* Fails if the table may not read there. */
bool lake_folder_locate(struct remote_call call, const struct lake_folder *folder, const char *location,
                        const char *version, int64_t size, struct lake_object *object);
/* Their paths then lead to them, for as long as the call's arena lasts. */
bool lake_objects_fetch(struct remote_call call, const struct lake_folder *folder, lake_objects objects);
bool lake_object_fetch(struct remote_call call, const struct lake_folder *folder, struct lake_object object);
