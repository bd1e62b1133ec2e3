/* Objects of S3 as files on this machine, since DuckDB reads nothing else. Those that were used the longest ago make
 * room for others. Any thread may use a cache, and so may several processes. */
#pragma once

#include "engine/remote/s3.h"

enum { SMALL_OBJECT = 256 << 10 }; /* up to this size, the whole is fetched in place of a footer */

struct object_cache {
    const struct connection_def *connection; /* where its objects come from */
    const char *folder;                      /* which other connections may share */
    int64_t limit;                           /* in bytes; only objects in use can pass it */
};

/* Where the object is once it has been fetched. The path keeps the key's key=value folders, since they are columns. */
const char *object_path(struct arena *arena, const struct object_cache *cache, const struct s3_object *object);
/* The object then stays for as long as the call's arena lasts. */
bool object_fetch(struct remote_call call, const struct object_cache *cache, const struct s3_object *object);
/* Gives a file that has at least the footer of a Parquet object, in its place, for as long as the arena lasts. */
const char *object_fetch_footer(struct remote_call call, const struct object_cache *cache,
                                const struct s3_object *object);

/* Does one of those two for each object, several at a time, and gives their paths in order. NULL on failure. */
const char **objects_fetch(struct remote_call call, const struct object_cache *cache, s3_objects objects,
                           bool footers_only);

struct cache_usage {
    int64_t objects, bytes;
};
struct cache_usage object_cache_usage(const char *folder);
