/* Binding acl.json to the tables. */
#pragma once

#include "engine/project/bound_project.h"

/* Binds the manifest's rules, or failing that the last good ones, or failing that closes everything. The call is on
 * the binder, and the result lives in its arena. Their tables must have been read. */
struct rules rules_bind(struct db_call call, const struct manifest *manifest, struct model_sources sources,
                        const char *builders_store, const char *project);
