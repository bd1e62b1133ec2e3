/* Aggregates as partial states. A state is built from rows, merged with others of its kind, and finished into a
 * value. Segments, parent cuboids and rows read from the source all meet in that one merge. */
#pragma once

#include "engine/sql/tree.h"

struct state_kind {
    const char *name;  /* part of stored columns' names */
    const char *build; /* an aggregate function over rows */
    const char *input; /* a form that prepares each argument for it */
    const char *merge; /* an aggregate function over states */
    const char *type;  /* of the state; NULL for the argument's own, or a sum's */
    bool ignores_repeats;
};
extern const struct state_kind state_rows, state_count, state_sum, state_min, state_max, state_quantiles, state_counts;

enum { MOST_STATES = 2 };

struct measure_kind {
    const char *names; /* of the SQL functions, with a space between each two */
    size_t arity;      /* the arguments that are aggregated */
    bool takes_rank;   /* as a constant after those */
    bool distinct, numbers_only;
    const struct state_kind *states[MOST_STATES];
    const char *finish; /* a form over the merged states, then the rank; NULL for exact quantiles */
};

/* The row for an aggregate call, given the type of its first argument; NULL if it has no partial state. */
const struct measure_kind *measure_kind_of(const struct expr *call, const char *type);
/* The arguments of each of its states, in canonical form. With `filter`, rows that fail it count as NULL. */
exprs measure_state_args(struct arena *arena, const struct measure_kind *kind, const struct expr *call,
                         struct expr *filter);
/* The value, from merged states. The caller casts it to the call's own type. */
struct expr *measure_finish(struct arena *arena, const struct measure_kind *kind, const struct expr *call,
                            const char *type, exprs merged);
struct expr *measure_intersection(struct arena *arena, const struct measure_kind *kind, exprs merged_sets);

const char *state_key(struct arena *arena, const struct state_kind *kind, exprs args, const char *const *relations);
const char *state_type(struct arena *arena, const struct state_kind *kind, const char *argument_type);
struct expr *state_build(struct arena *arena, const struct state_kind *kind, exprs args, struct expr *filter);
/* The same in two steps: what is done to each argument, and the aggregate over that. */
struct expr *state_prepare(struct arena *arena, const struct state_kind *kind, struct expr *arg);
struct expr *state_build_prepared(struct arena *arena, const struct state_kind *kind, exprs args, struct expr *filter);
struct expr *state_merge(struct arena *arena, const struct state_kind *kind, struct expr *states, struct expr *filter);

/* Makes every approx_* call in the statement use our sketches, so that no answer depends on its route.
 * Says whether there was any. */
bool measure_use_sketches(struct arena *arena, struct query *statement);
/* A quantile at the ranks [a, b] as a list of two calls; any other expression as it is. */
struct expr *measure_split_ranks(struct arena *arena, struct expr *expr);
/* count_if(c), count(1) and WITHIN GROUP as the aggregates that they equal; any other expression as it is. */
struct expr *measure_plainly(struct arena *arena, struct expr *expr);
struct expr *measure_distinct_count(struct arena *arena, struct expr *value);
