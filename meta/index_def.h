/* indexes.json as written, with each aggregation group expanded into its indexes. */
#pragma once

#include "base/error.h"

enum { GROUP_CUBOID_LIMIT = 4096, INDEX_LIMIT = 20000 };

struct index_def {
    const char *name;
    const char *path;        /* where it is defined: "indexes.by_day" or "groups.reach" */
    const char *columns_key; /* the key under path that lists its columns */
    strings columns;         /* the dimensions of an aggregate index, in sort order */
    strings measures, joins, sort_by;
    const char *shard_by;
    bool detail, all_measures, lists_joins, enabled;
    bool is_auto; /* init or tune wrote it, and tune may change it */
};

struct indexes_def {
    VEC(struct index_def) indexes;
};

/* The result lives in the arena. `file` names the text in errors. */
struct indexes_def *indexes_def_parse(struct arena *arena, const char *file, const char *text, size_t size,
                                      struct error *err);
