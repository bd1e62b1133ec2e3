/* A look, opened: its tables have schemas, its models are bound, and DuckDB knows them.
 * Immutable, and shared by counting references. */
#pragma once

#include "engine/model/model.h"
#include "engine/project/manifest.h"
#include "engine/project/typing.h"

struct model_entry {
    const char *name;
    const struct model *model; /* the last good one; NULL if there never was one */
    struct error *model_problem, *indexes_problem;
};

/* What may be seen of a table. */
struct grant {
    const struct table *table;
    columns columns;
    struct expr *rows; /* a condition on relation 0, or NULL for all */
};

struct bound_project {
    atomic_int references;
    struct arena *arena;
    struct manifest *manifest;
    const struct project_def *def;
    const struct table **tables; /* in the order of the definition's */
    VEC(struct model_entry) models;
    struct db *binder; /* has the tables without their rows, and can open no file */
    struct db *runner; /* has them as views, and can open the sources and the store */
    struct typing *typing;

    const struct acl_def *acl; /* the last good one; NULL if there never was a file */
    struct error *acl_problem;
    const struct grant *rule_grants; /* for each of its rules */
    const struct grant **grants;     /* for each table: what this bound project shows of it, or NULL */
    const char *rights;              /* a digest of those; "" in a bound project without restrictions */
    struct restricted_editions *restricted;
};

struct edition_folders {
    const char *builders_store, *scratch; /* as the workspace has them */
};

/* The look must have a definition. `limits` gives the runner's memory, threads and spill folder. */
struct bound_project *bound_project_open(struct manifest *manifest, struct memo_topic project,
                                         struct edition_folders folders, struct db_options limits,
                                         const struct cancel *cancel, struct error *err);
struct bound_project *bound_project_retain(struct bound_project *bound);
void bound_project_release(struct bound_project *bound); /* accepts NULL */

/* The same bound project, showing only what is granted. The caller releases it, and uses it only while it has the
 * first. */
struct bound_project *bound_restricted(struct bound_project *bound, const char *rights, const struct grant **grants,
                                       struct error *err);
static inline bool bound_is_restricted(const struct bound_project *bound) {
    return *bound->rights;
}

const struct table *bound_table(const struct bound_project *bound, const char *schema, const char *name);
const struct model_entry *bound_model(const struct bound_project *bound, const char *name);
/* A new instance that has our functions; the second has the project's time zone too. The caller closes it. */
struct db *instance_open(struct db_options options, struct error *err);
struct db *bound_new_instance(const struct bound_project *bound, struct db_options limits, struct error *err);
