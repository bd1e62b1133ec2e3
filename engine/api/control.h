/* What admins do to a project: command its models, build, check and begin it. For anyone else each fails with EACCES.
 */
#pragma once

#include "base/cancel.h"
#include "engine/api/statement.h"

const char *control_help(bool of_a_model); /* the verbs of its ctl, or of a project's */
/* Takes the lines written to a model's ctl, and queues them; with no model, to the project's. If one is bad, none is
 * carried out. The engine's background must have been started. */
bool control_submit(const struct session *session, const char *model, const char *bytes, size_t size,
                    struct error *err);

struct model_facts {
    const char *name;
    const struct error *problem; /* of model.json, or else of indexes.json; or NULL */
    bool has_indexes, is_enabled;
};

struct project_facts {
    const char *notes; /* on how its files are read, a line each */
    VEC(struct model_facts) models;
};
/* Of one model, or with NULL of all. They live in the arena. It fails if project.json has a mistake, and may then still
 * give notes. */
bool control_survey(const struct session *session, const char *model, const struct cancel *cancel, struct arena *arena,
                    struct project_facts *facts, struct error *err);

/* In a cluster, the next two need the lease. This waits for one that is about to lapse. */
bool control_become_builder(struct engine *engine, const struct cancel *cancel, struct error *err);
/* Lands what the project's topics have now, but for those that another process is landing. */
bool control_land(const struct session *session, const struct cancel *cancel, struct error *err);

struct build_order {
    const char *model;
    const char *spark_master; /* to build there whatever the size; NULL leaves it to project.json */
    strings spark_options;
    const struct cancel *cancel; /* may be NULL */
    /* Called a few times a second, from another thread. May be NULL. */
    void (*show)(const char *project, const char *model, const char *step, int percent);
};
/* Builds what is missing or outdated, on this thread. */
bool control_build(const struct session *session, struct build_order order, size_t *cuboids_written, struct error *err);

struct tune_order {
    const char *model;                /* the only one to change; or NULL */
    VEC(struct statement_text) files; /* queries besides the saved ones and the history */
    bool is_dry_run;
    bool only_for_files;         /* the other queries then only keep the models that they read as they are */
    const struct cancel *cancel; /* may be NULL */
};

struct definition_text {
    const char *path, *text; /* the first is from the project's folder */
    const char *before;      /* of a change: the text that it starts from, or NULL for a new file */
};
typedef VEC(struct definition_text) definition_texts;

struct tune_outcome {
    const char *account; /* each change and the queries that it serves, for people; it lives in the arena */
    bool has_changes;
    definition_texts files; /* those that change, as they become; likewise */
};
/* Fits the marked models and indexes to the queries, on this thread. It builds nothing. A daemon logs the account. */
bool control_tune(const struct session *session, struct tune_order order, struct arena *arena,
                  struct tune_outcome *outcome, struct error *err);

/* It has one of the two. */
struct finding {
    const struct error *problem;
    const char *notes; /* whole lines */
};

struct findings {
    VEC(struct finding) list;
    size_t table_count, model_count;
    bool tables_are_sound; /* so that queries can be judged */
};
/* The definitions and the sources, with one model or with NULL all. The findings live in the arena. */
struct findings control_check(const struct session *session, const char *model, struct arena *arena);

struct tried_index {
    const char *name, *place; /* the second is "indexes.NAME" or "groups.NAME" */
    strings columns;
};
typedef VEC(struct tried_index) tried_indexes;
/* Fails as project.json, or a model's two files, would once they were saved. It writes nothing. A model's file that is
 * not given is taken as it is saved. The indexes are those that the models would have, and live in the arena. */
bool control_try(const struct session *session, definition_texts files, const struct cancel *cancel,
                 struct arena *arena, tried_indexes *indexes, struct error *err);

/* Writes project.json in a folder, which it makes, for these data files and folders. All paths are absolute. */
bool control_draft_project(const char *folder, strings sources, struct error *err);

/* Writes Kylin 5's models into a project's folder, which it makes. The account is for people, and tells what was left
 * out. */
bool control_import_kylin(const char *metadata, const char *folder, struct buf *account, struct error *err);

struct drafted_models {
    strings names;           /* of their folders */
    const char *account;     /* of what was chosen, for people */
    const char *notes;       /* as in struct project_facts */
    strings source_patterns; /* for the data that lies within the project's folder, in git's syntax */
};
/* Writes a model, its indexes and a query for each fact table of a project that has no model. It may set the types of
 * money in a project.json that no query has relied on yet. The texts live in the arena. */
bool control_draft_models(const struct session *session, bool may_set_types, const struct cancel *cancel,
                          struct arena *arena, struct drafted_models *drafted, struct error *err);
