/* A window function is a form, whose operands rewrites can replace like any others. This makes and reads that form. */
#pragma once

#include "engine/sql/tree.h"

/* The usual ones that are no aggregates. */
#define WINDOW_FUNCTIONS "row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value"

enum frame_edge { EDGE_FIRST, EDGE_PRECEDING, EDGE_CURRENT, EDGE_FOLLOWING, EDGE_LAST };

struct frame_bound {
    enum frame_edge edge;
    struct expr *distance; /* of PRECEDING and FOLLOWING */
};

struct window {
    const char *name;
    bool distinct, ignores_nulls;
    exprs args, partitions;
    orderings argument_order, order;
    struct expr *filter;
    const char *unit; /* ROWS, RANGE or GROUPS */
    struct frame_bound start, end;
    const char *exclusion; /* such as TIES, or NULL */
};

struct expr *window_make(struct arena *arena, struct window parts);
struct window window_parts(struct arena *arena, const struct expr *window); /* with the operands that it has now */
struct expr *order_form(struct arena *arena, orderings order);              /* within a call; NULL for none */
