/* What an index would need to answer a query, in the words of a model's definitions. */
#pragma once

#include "engine/plan/plan.h"

/* A dimension or measure by name, and how to define it if the model lacks it. */
struct required_field {
    const char *name;
    const char *sql; /* of a new measure or computed column; else NULL */
    bool is_new;
    struct expr *expr;
};
typedef VEC(struct required_field) required_fields;

struct index_requirement {
    required_fields dimensions, measures; /* the dimensions in a good sort order */
    const struct index *served_by;        /* an index that is defined and fits already, built or not; or NULL */
};
typedef VEC(struct index_requirement) index_requirements;

/* One for each block of the query that an aggregate index of the coverage's model could answer. */
index_requirements requirements_of(struct db_call call, const struct snapshot *snapshot,
                                   const struct model_coverage *coverage, const char *sql);
