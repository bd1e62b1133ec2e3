/* What an index would need to answer a query, in the words of a model's definitions. */
#pragma once

#include "engine/plan/plan.h"

/* A dimension or measure by name, and how to define it if the model lacks it. */
struct wanted {
    const char *name;
    const char *sql; /* of a new measure or computed column; else NULL */
    bool is_new;
    struct expr *expr;
};
typedef VEC(struct wanted) wanted_list;

struct want {
    wanted_list dimensions, measures; /* the dimensions in a good sort order */
    const struct index *served_by;    /* an index that is defined and fits already, built or not; or NULL */
};
typedef VEC(struct want) wants;

/* One for each block of the query that an aggregate index of the store's model could answer. */
wants wants_of(struct db_call call, const struct snapshot *snapshot, const struct store *store, const char *sql);
