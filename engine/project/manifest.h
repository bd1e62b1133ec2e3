/* A project's folder at one moment: its definitions as text, and which files its tables have.
 * Taking a look reads no data. Immutable, and shared by counting references. */
#pragma once

#include "engine/source/listing.h"
#include "meta/acl_def.h"
#include "meta/memo.h"

#include <stdatomic.h>

struct definition {
    const char *file; /* its path in the project */
    const char *text; /* NULL when it is absent or unreadable */
    size_t size;
    struct error *problem; /* why it is unreadable */
    double absent_since;   /* if the text is only remembered, while an editor replaces the file */
};

struct model_files {
    const char *name;
    struct definition model, indexes;
};

struct manifest {
    atomic_int references;
    struct arena *arena;
    const char *stamp, *data_stamp; /* equal for equal looks; for equal tables */
    const char *identity;           /* of its folder, under any name */
    double forgets_at;              /* when a remembered definition lapses, or 0 */
    struct definition project, acl;
    const char *good_acl; /* the text of the last good one, or NULL */
    bool acl_is_absent;
    bool has_rules, rules_name_groups; /* the second may be true needlessly */
    const struct project_def *def;     /* the last good one; NULL if there never was one */
    struct error *problem;             /* of project.json, or NULL */
    const struct listing *listings;    /* one for each table */
    VEC(struct model_files) models;
};

/* On a shared mount, definitions count only if admins own them.
 * NULL if the folder is no project. `previous` may be NULL. */
struct manifest *manifest_read(const struct listing_context *context, struct memo_topic project,
                               const struct manifest *previous);
struct manifest *manifest_retain(struct manifest *manifest);
void manifest_release(struct manifest *manifest); /* accepts NULL */
const struct model_files *manifest_model(const struct manifest *manifest, const char *name);

/* The text with which a definition last served, or NULL. */
const char *definition_recall(struct arena *arena, struct memo_topic project, const char *file);
void definition_remember(struct memo_topic project, const struct definition *definition);
