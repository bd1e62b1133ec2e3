/* A CSV file's records, one at a time, with the line that each starts on. DuckDB reads the data; this is for
 * looking at a file first, since DuckDB's own guesses drop rows without a word. */
#pragma once

#include "base/cancel.h"

#include <zlib.h>

struct csv_records {
    gzFile file; /* compressed or not */
    const char *name;
    char delimiter, escape;
    bool skips_spaces; /* at the start of each cell */

    size_t line, next_line;
    VEC(char *) cells; /* of the current record */
    bool irregular;    /* so far it has had a form that DuckDB would read differently */
    const struct cancel *cancel;
    struct error *err;
    bool failed;
    bool ends_in_quotes; /* that is why */

    struct arena *arena;
    struct buf text;
    positions starts;
    int line_end; /* the first kind seen */
};

/* Starts again from the top, past a byte order mark and `lines` lines. */
void csv_rewind(struct csv_records *records, size_t lines);
bool csv_next(struct csv_records *records); /* false at the end, or on failure */
/* Fails the reading at the current record. Always false. */
bool csv_fail(struct csv_records *records, const char *hint, const char *format, ...) PRINTF_LIKE(3, 4);
