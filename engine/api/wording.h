/* From a statement and the values of one execution to the SQL that is asked. No door includes this. */
#pragma once

#include "engine/api/internal.h"
#include "engine/api/parameters.h"

struct statement {
    const struct session *session;
    struct statement_text text;
    struct error *failure; /* if it has no text, or a bad default */
    strings parameters;
    parameter_list defaults;
    struct tokens tokens; /* only if it has some */
};

/* The caller sets the first two, and frees the arena. */
struct wording {
    struct arena *arena;
    const struct statement *statement;
    struct translation filled, respelled; /* the steps; one that changed nothing has no text */
    bool is_about_catalog;
    struct query_request request;
    struct catalog_query of_catalog; /* if it is */
};

bool wording_make(struct wording *wording, struct execution execution, enum stand_in stand_in, struct error *err);
void wording_place_error(const struct wording *wording,
                         struct error *err); /* from the SQL that was asked to the statement's */
