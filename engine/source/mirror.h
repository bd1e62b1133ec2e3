/* A database's table, kept as Parquet files in the store: one for each range of its rows, named by what it holds. So
 * processes share them, and only a range that has changed is read again. */
#pragma once

#include "engine/remote/database.h"
#include "engine/source/connector.h"

/* What the last comparison of whole rows found. All zeroes before the first. */
struct mirror_memory {
    struct arena *arena; /* the owner frees it */
    const char *marks;   /* of the table's keys and "changes" then */
    double compared_at;
    part_list parts;
};

struct mirror {
    struct remote_call call; /* the session's */
    const struct attachment *attachment;
    const struct database_driver *driver;
    void *session;
    struct cancel *patience; /* the call's; each row puts off its deadline */
    struct mirror_memory *memory;
    struct remote_table table;
};

/* `lasting` keeps the parts. With `afresh`, the rows are compared even if that is not due. */
bool mirror_update(struct mirror *mirror, bool afresh, struct arena *lasting, part_list *parts);
