/* Rows of text from another database, on their way into a Parquet file with their types. */
#pragma once

#include "engine/duck/db.h"
#include "engine/remote/database.h"

#include <stdio.h>

struct text_rows {
    const char *path; /* of a CSV file, which is removed with the arena */
    FILE *out;
    struct buf line;
    size_t longest;
};

/* In a folder that exists. NULL on failure. */
struct text_rows *text_rows_new(struct arena *arena, const char *folder, struct error *err);
bool text_rows_add(struct text_rows *rows, const char *const *cells, size_t count, struct error *err);
bool text_rows_end(struct text_rows *rows, struct error *err);
/* After the end: a query that gives them as these columns. */
const char *text_rows_select(struct arena *arena, const struct text_rows *rows, const struct remote_column *described,
                             size_t count);
