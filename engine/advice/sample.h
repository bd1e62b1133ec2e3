/* Counts of distinct values in a table, from a sample of its rows. Private to engine/advice; for one thread. */
#pragma once

#include "engine/duck/db.h"

struct sample {
    size_t rows;
    double share;       /* of the table's rows */
    uint32_t **columns; /* each row's value */
    uint64_t *hashes;   /* the rest is room to count in */
    struct tally *tallies;
};

/* Takes the rows of a query whose columns are all UINTEGER, and never NULL; at most so many. It lives in the call's
 * arena. */
bool sample_read(struct db_call call, const char *query, size_t column_count, size_t most_rows, struct sample *sample);
/* An estimate for the whole table, of the combinations of these columns. */
double sample_count_distinct(struct sample *sample, positions list);
double sample_mean(const struct sample *sample, size_t column);
