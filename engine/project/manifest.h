/* A project's definitions at one moment, as text. Reading them touches no source. Immutable. */
#pragma once

#include "base/bits.h"
#include "engine/source/connector.h"
#include "meta/acl_def.h"
#include "meta/memo.h"
#include "meta/model_def.h"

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
    const struct model_def *def; /* the text's, or else the last good one's; NULL if neither parses */
    bits tables;                 /* by their places in project.json: those that either of the two names */
};

struct view_file {
    struct definition text; /* its `file` is project.json if it is written there */
    bits tables;            /* all that it could read, through other views too */
};

struct manifest {
    struct arena *arena;  /* shared by its references */
    const char *stamp;    /* equal for equal definitions */
    const char *identity; /* of its folder, under any name */
    double forgets_at;    /* when a remembered definition lapses, or 0 */

    struct definition project;
    struct error *problem; /* of project.json, or NULL */
    /* The last good one; NULL if there never was one. It is the previous manifest's own, unless its text differs. */
    const struct project_def *def;
    const char *def_text;
    struct arena *def_arena;

    struct view_file *views; /* in the order of the definition's */
    const char *views_stamp; /* equal for equal texts of them */

    struct definition acl;
    const char *good_acl;        /* the text of the last good one, or NULL */
    bits rule_tables;            /* those that either of the two texts names */
    struct known_names accounts; /* if there are rules */
    bool acl_is_absent;
    bool has_rules, rules_name_groups; /* the second may be true needlessly */

    VEC(struct model_files) models;
};

struct manifest_reading {
    const struct source_context *context; /* on a shared mount, definitions count only if admins own them */
    struct watcher *watcher;              /* gets each folder whose change could change the manifest */
    struct memo_topic project;
    const struct manifest *previous; /* or NULL */
};
/* NULL if the folder is no project. The caller frees its arena. */
struct manifest *manifest_read(struct manifest_reading reading);
const struct model_files *manifest_model(const struct manifest *manifest, const char *name); /* or NULL */

/* The text with which a definition last served, or NULL. */
const char *definition_recall(struct arena *arena, struct memo_topic project, const char *file);
void definition_remember(struct memo_topic project, const struct definition *definition);
