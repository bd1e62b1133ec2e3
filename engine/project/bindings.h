/* What holds for as long as a project's definitions and its tables' columns do: the models and rules, bound, and the
 * instances. Immutable but for its cache. */
#pragma once

#include "base/cache.h"
#include "engine/project/bound_project.h"

struct bindings {
    struct arena *arena; /* shared by its references */
    uint64_t serial;     /* no two in the process have the same */
    const struct manifest *manifest;
    const char *schema_key; /* equal where the instances can be kept */
    struct instances *instances;
    model_entries models; /* on the tables as they were then: see model_on_tables() */
    struct rules rules;

    struct instance_settings settings;
    pthread_mutex_t restricting; /* held to add to the next */
    struct cache *restricted;    /* rights -> instances that know only what those grant */
};

struct binding_inputs {
    const struct manifest *manifest;
    const struct table **tables;
    struct arena *tables_arena; /* which keeps them */
    bits unread;                /* the tables that have no columns yet */
    const char *schema_key;
    struct instance_settings settings; /* what it points to must outlast the bindings */
    struct memo_topic project;
    const char *builders_store;
};

/* Takes the previous one's instances if it has the same key; `previous` may be NULL. The caller frees the arena. */
struct bindings *bindings_make(struct binding_inputs inputs, const struct bindings *previous, struct error *err);
/* Instances that know only what is granted. The arena keeps them. */
const struct instances *bindings_restrict(struct bindings *bindings, const struct bound_project *seen,
                                          struct arena *arena, struct error *err);
