/* How large an index would be, from counts of distinct values in the source. For one thread. */
#pragma once

#include "engine/advice/requirements.h"

struct estimator {
    struct db_call call; /* on the runner */
    const struct model *model;
    struct map counts; /* a query -> its count, so that each runs once */
};

struct estimate {
    double rows, bytes, source_rows;
};
/* The size of an index, taking the dimensions of different lookup tables to be independent. */
bool estimate_index(struct estimator *estimator, const struct index_requirement *requirement,
                    struct estimate *estimate);
