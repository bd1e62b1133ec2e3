/* Rows of ours that a statement reads as a table. They are given with the call (db.h), and last as long. */
#pragma once

#include "engine/duck/db.h"

struct given_rows {
    size_t width, count;
    const struct cell *cells; /* a row after another */
    const bool *are_blobs;    /* for each column, which is otherwise text; may be NULL */
};

const char *given_rows_sql(struct arena *arena, size_t number); /* its columns are c0, c1 and so on */

bool given_rows_register(struct db *db, struct error *err); /* for db.c */
