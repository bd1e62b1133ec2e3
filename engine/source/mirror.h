/* A database's table, kept as Parquet files in the store: one for each range of its rows, named by what it holds. So
 * processes share them, and only a range that has changed is read again. */
#pragma once

#include "engine/remote/database.h"
#include "engine/source/connector.h"

struct mirror {
    struct remote_call call; /* the session's */
    const struct attachment *attachment;
    const struct database_driver *driver;
    void *session;
    struct cancel *patience; /* the call's; each row puts off its deadline */
    struct remote_table table;
};

/* The parts live in `lasting`. With `afresh`, a table without "changes" is read again even if it is not due to be. */
bool mirror_update(struct mirror *mirror, bool afresh, struct arena *lasting, part_list *parts);
