/* First models for a project's tables, from their names and values. */
#pragma once

#include "engine/project/bound_project.h"

#include <jansson.h>

struct inferred_model {
    const char *name; /* for its folder */
    json_t *model, *indexes;
    const char *query;
};

struct inference {
    VEC(struct inferred_model) models; /* the largest fact table's first */
    json_t *money;                     /* a table's key -> its "columns": the amounts in text files, as DECIMAL */
    struct buf account;                /* what was chosen, for people */
};

/* The call is on the bound project's runner. The result lives in its arena. */
bool infer_models(struct db_call call, const struct bound_project *bound, bool finds_money,
                  struct inference *inference);
