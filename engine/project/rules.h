/* Binding acl.json to the tables. */
#pragma once

#include "engine/project/bound_project.h"

/* What rules may name. */
struct ruled {
    struct model_sources sources;
    const struct view *views;
};

/* Binds the manifest's rules, or failing that the last good ones, or failing that closes everything. The call is on
 * the binder, and the result lives in its arena. Their tables must have been read. */
struct rules rules_bind(struct db_call call, const struct manifest *manifest, struct ruled ruled,
                        const char *builders_store, const char *project);
