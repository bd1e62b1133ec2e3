/* A file that changes faster than it can be read is read through a private copy of one version. */
#pragma once

#include "engine/source/table.h"

/* The opening's listing, or one in which restless files are frozen: those that keep growing, and with `has_failed` all
 * that have changed since they were listed. The copies last as long as the call's arena. A file of which no copy can be
 * had stays as it is. */
const struct listing *restless_freeze(struct db_call call, struct table_opening opening, bool has_failed);
