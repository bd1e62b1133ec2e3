/* SQL as PostgreSQL's clients write it, respelled for DuckDB. See README.md here. */
#pragma once

#include "base/postgres.h"
#include "engine/project/manifest.h"
#include "engine/sql/edits.h"

/* Who asks, of what. */
struct postgres_context {
    const struct postgres_connection *connection;
    const char *user, *database;
    const struct manifest *manifest; /* or NULL */
};

struct postgres_query {
    struct translation translation; /* it has no text if nothing changed */
    bool is_about_catalog;          /* so that only catalog.h can answer it */
};

/* Its parameters must have been filled in. */
bool postgres_respell(struct arena *arena, const struct tokens *tokens, struct postgres_context context,
                      struct postgres_query *query, struct error *err);
/* The schemas in which a name is looked for, in their order. */
strings postgres_search_path(struct arena *arena, struct postgres_context context);
