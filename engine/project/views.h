/* A project's views, bound on one pair of instances. A view has no rights of its own: its text is bound as its reader's
 * query would be, so the rules of its tables apply beneath its own. */
#pragma once

#include "engine/project/manifest.h"
#include "engine/sql/parse.h"

struct grant;

struct view {
    const struct table_def *def;
    struct error *problem; /* why it cannot be read; it then has none of the rest */
    columns columns;
    const char *sql;          /* in DuckDB's dialect, with other views spelled out, and the reader's rule applied */
    struct mentions mentions; /* of that */
};

struct view_inputs {
    const struct manifest *manifest;
    const struct grant *const *grants; /* for each view, or NULL if nothing is restricted */
    struct db *binder, *runner;        /* with the tables declared; each view that binds is added to both */
};

/* In the order of the definition's. They live in the arena, and borrow the definition. */
const struct view *views_bind(struct arena *arena, struct view_inputs inputs);
/* Puts each view's query in place of its name. The call is on the binder. */
bool views_expand(struct db_call call, const struct project_def *project, const struct view *views, struct query *tree);
/* Makes a table or view of the project known to DuckDB, as a view of those rows. */
bool view_declare(struct db_call call, const struct table_def *def, const char *rows);
