/* Copies of a project's models, on which joins and fields are tried out. Private to engine/advice; for one thread. */
#pragma once

#include "engine/project/snapshot.h"

#include <jansson.h>

struct draft {
    const char *name;
    const struct model_coverage *built; /* the model as it is; NULL for a new one */
    bool may_index, may_define, may_join;
    relation_set repeats;        /* the joins that the last build found to repeat fact rows */
    json_t *json, *indexes_json; /* its files, with every join that was tried */
    struct model *model;
    struct model_coverage coverage;   /* for the matcher: it has only the model */
    named_exprs dimensions, measures; /* the model's, then those that were tried, under their SQL as a name */
    fields fields;                    /* by id */
    struct map tried;
    bits checked, faulty; /* fields that were computed on every row; those that failed on some */
    struct estimator *estimator;
};

struct drafts {
    struct db_call call; /* on the binder; a failure there only rules out what was tried */
    const struct snapshot *real;
    VEC(struct draft *) list;
    struct snapshot snapshot; /* with the drafts for its models */
    struct bound_project bound;
};

/* None may be changed, until the caller says so. It fails if a model has a mistake. */
bool drafts_open(struct drafts *drafts, struct db_call call, const struct snapshot *snapshot);
struct draft *drafts_add(struct drafts *drafts, const char *name, json_t *json); /* NULL if it does not bind */
struct model *drafts_bind(const struct drafts *drafts, const char *name, json_t *json, json_t *indexes_json);
/* Gives it this model.json, if that binds. The fields that were tried are forgotten. */
bool draft_rebind(struct drafts *drafts, struct draft *draft, json_t *json);

/* Each is the model's own, or else a new one if that may be defined; or NULL. */
const struct field *draft_dimension(struct drafts *drafts, struct draft *draft, struct expr *value);
const bits *draft_measure(struct drafts *drafts, struct draft *draft, struct expr *call); /* its states */

/* As a definition would have it. A column has its table's name before it if it needs that, or if `qualifies`. */
const char *draft_sql(struct arena *arena, const struct model *model, struct expr *expr, bool qualifies);
size_t model_count_columns(const struct model *model, const char *name); /* in all its tables */
static inline const struct table *draft_fact(const struct draft *draft) {
    return draft->model->relations.at[0].table;
}
