/* A join without DuckDB: a lookup table with one dense integer key, as an array. Rows whose dimensions are equal share
 * a combination, and there are mostly few of those. */
#pragma once

#include "engine/duck/db.h"

enum { NO_MATCH = 0 }; /* a combination, whose codes the caller fills in */

struct packed_lookup {
    int64_t least;
    size_t span, width;       /* of the keys; of a combination */
    uint32_t *combination_of; /* for each key from the least on */
    VEC(int64_t *) combinations;
};

/* The query gives a key within the span and `width` codes, all BIGINT, and ordered by the codes. `*kept` starts as
 * NULL, and lasts as long as the call's arena. It holds the arrays until another query is read, so an equal one costs
 * nothing. */
struct kept_lookup;
bool packed_lookup_read(struct db_call call, const char *query, struct kept_lookup **kept,
                        struct packed_lookup *lookup);
