/* A project as one reader sees it at one moment: its tables with their files, its models bound to them, and DuckDB's
 * handles on both. Immutable. It belongs to a snapshot, and lasts as long. */
#pragma once

#include "engine/model/model.h"
#include "engine/project/instances.h"
#include "engine/project/manifest.h"

#define MODELS_SCHEMA "models" /* where SQL finds each model as a table */

struct model_entry {
    const char *name;
    /* The last good one. NULL if there never was one; or, with no problem, while a table of it has not been read. */
    const struct model *model;
    struct error *model_problem, *indexes_problem;
};
typedef VEC(struct model_entry) model_entries;

/* What may be seen of a table. */
struct grant {
    const struct table_def *table;
    columns columns;
    struct expr *rows; /* a condition on relation 0, or NULL for all */
};

/* acl.json, bound to the tables. */
struct rules {
    const struct acl_def *def;  /* the last good one; NULL if there never was a file */
    const struct grant *grants; /* for each of its rules */
    struct error *problem;
};

struct bound_project {
    const struct manifest *manifest;
    const struct project_def *def;
    const struct table **tables; /* in the order of the definition's */
    model_entries models;        /* in the order of the manifest's */
    struct rules rules;

    const struct grant **grants;       /* for each table: what the reader sees of it, or NULL */
    const struct grant **view_grants;  /* likewise; NULL without restrictions */
    const struct bound_project *whole; /* the one without restrictions; NULL in that */
    const char *rights;                /* a digest of those; "" without restrictions */
    struct db *binder, *runner;        /* as in instances.h; the second reads these tables' files, as far as granted */
    struct db *sprinter;               /* likewise */
    struct typing *typing;
    const struct view *views; /* in the order of the definition's, as the reader sees them */
};

/* For whoever makes one: sets the last five from the grants. The instances must outlast it. */
void bound_use_instances(struct bound_project *bound, struct arena *arena, const struct instances *instances);

static inline bool bound_is_restricted(const struct bound_project *bound) {
    return *bound->rights;
}
const struct table *bound_table(const struct bound_project *bound, const char *schema, const char *name); /* or NULL */
const struct view *bound_view(const struct bound_project *bound, const char *schema, const char *name);   /* or NULL */
const struct model_entry *bound_model(const struct bound_project *bound, const char *name);               /* or NULL */

/* NULL if the table is closed. Without restrictions, every table has a grant to all of it. */
const struct grant *access_grant(const struct bound_project *bound, const struct table *table);
/* Whether the reader may see all the columns of an expression over a model. */
bool access_allows(const struct bound_project *bound, const struct model *model, const struct expr *expr);
/* A scan of the rows that the reader may see, with every column. Nothing outside it runs on the others. */
const char *access_scan(struct arena *arena, const struct bound_project *bound, const struct table *table,
                        source_files files);
