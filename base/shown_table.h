/* A table as SQL clients are told of it. */
#pragma once

#include "base/rows.h"

struct shown_table {
    const char *schema, *name; /* the schema is NULL for a table that has none */
    bool is_view;              /* or a model */
    bool is_unqualified;       /* its name alone finds it */
    const char *description;   /* or NULL */
    columns columns;
    strings column_descriptions; /* one for each, or NULL */

    bool is_model;      /* only that has the next */
    strings dimensions; /* among the columns */
    strings measures, measure_descriptions;
};
typedef VEC(struct shown_table) shown_tables;
