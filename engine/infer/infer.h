/* A first model for a project's tables, from their names and values. */
#pragma once

#include "engine/project/bound_project.h"

#include <jansson.h>

struct inference {
    const char *name; /* for the model's folder */
    json_t *model, *indexes;
    const char *query;
    struct buf account; /* what was chosen, for people */
};

/* The call is on the bound project's runner. The result lives in its arena. */
bool infer_model(struct db_call call, const struct bound_project *bound, struct inference *inference);

/* The rest is private to engine/infer. */
struct column_profile {
    const struct column *column;
    int64_t values, distinct;
    bool is_key; /* of a join */
    bool is_day_number;
};

struct table_profile {
    const struct table *table;
    int64_t rows;
    VEC(struct column_profile) columns;
};

struct member {
    const char *alias;
    struct table_profile *profile;
};

struct star_schema {
    struct db_call call;
    VEC(struct table_profile) tables;
    VEC(struct member) members; /* the fact table first */
    json_t *segments;           /* or NULL */
    struct inference *inference;
};

bool infer_joins(struct star_schema *star);
