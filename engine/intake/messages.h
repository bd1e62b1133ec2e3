/* From JSON messages to a table's rows. A message fits if it is one object, and each of the table's keys that it has
 * converts without a guess. For one thread at a time. */
#pragma once

#include "engine/duck/db.h"
#include "meta/project_def.h"

#define ROWS_TABLE "rows" /* has PARTITION_COLUMN, OFFSET_COLUMN and the table's own */
#define PARTITION_COLUMN "\"#partition\""

struct message {
    int32_t partition;
    int64_t offset;
    struct cell bytes;  /* without a text if it has no value */
    const char *misfit; /* why it does not fit, or NULL */
};
typedef VEC(struct message) messages;

/* Fills ROWS_TABLE with those that fit, in order, and tells the others why they do not. The reasons live in the call's
 * arena. `typed` is the table's columns. */
bool messages_convert(struct db_call call, const struct table_def *def, columns typed, messages all);
