/* The steps from a block and an index to a rewritten query; for the engine's own use. */
#pragma once

#include "engine/plan/block.h"

/* A block seen through a model. The inputs that the model has joined already are absorbed, and their columns
 * take the model's relation numbers. The others are joined when the query runs. */
struct view {
    const struct block *block;
    const struct store *store;
    relation_set absorbed, inner;
    VEC(struct input) outside; /* by the block's numbers; an absorbed one has no `from` */
    exprs conjuncts;
    exprs rules; /* the reader's conditions on the absorbed tables */
    struct query clauses;
    struct verdicts *verdicts; /* once they are needed */
};

/* `kept_out` are joins to leave for run time, though the model has them. */
struct view *view_make(const struct block *block, const struct store *store, size_t fact_input, relation_set kept_out);

/* What the time ranges and `by` values of the store's slices say about the view's conjuncts. */
struct verdicts {
    bits pruned;  /* slices with no row that passes */
    bits *passed; /* for each conjunct: the slices all of whose rows pass it */
};
const struct verdicts *view_verdicts(struct view *view);
bool expr_reaches_outside(const struct expr *expr); /* to a subquery, or an input that is not absorbed */
bool view_can_judge(const struct view *view, struct expr *conjunct);
/* True for a day if every instant of it meets all the conditions; NULL if that cannot be told. */
struct expr *view_whole_day_passes(const struct view *view, exprs conditions, struct expr *day);

/* Moves the view's expressions onto an index's columns, which are those of relation CUBE. */
struct lifter {
    struct arena *arena;
    const struct view *view;
    const struct index *index;
    fields used;
    const char *reason;   /* for the last failure */
    relation_set lacking; /* the relations of the columns that it was about */
};
/* How an aggregate's value comes from merged states. */
struct lifted_measure {
    const struct measure_kind *kind;
    exprs merges;
};
struct expr *lift_value(struct lifter *lifter, struct expr *expr); /* NULL on failure, as the next */
struct expr *lift_aggregate(struct lifter *lifter, struct expr *written);
struct expr *lift_field(struct lifter *lifter, const struct field *field);
const struct field *lift_period_field(const struct lifter *lifter, const struct expr *subject, enum grain at_most);
struct expr *lift_fail(struct lifter *lifter, const char *format, ...) PRINTF_LIKE(2, 3);
const char *lift_type(struct lifter *lifter, struct expr *expr);

/* One way to answer a block. */
struct candidate {
    struct view *view;
    struct lifter lifter;
    struct query query; /* over CUBE and the outside inputs; it lacks only its FROM */
    exprs residual;     /* conjuncts that the index cannot test: cuboids are read only where all rows pass */
    const char *residual_reason;
    struct expr *rules;     /* the view's, lifted; or NULL */
    exprs outer_conditions; /* for each of the view's outside inputs: its ON, or NULL */
    cuboid_list whole;      /* the cuboids to read */
    cuboid_list by_day;     /* those to read for the days that pass whole; their other days come from the source */
    positions from_source, odd_days_from_source; /* slices */
    relation_set unmatched;                      /* the joins whose matched flag may be false in what is read */
    bool derives;                                /* it joins one of the model's own lookups at run time */
    double cost;
};
bool candidate_lift(struct candidate *candidate);
bool candidate_choose_cuboids(struct candidate *candidate);
const struct coverage *candidate_coverage(const struct candidate *candidate);
source_files candidate_unsurveyed(const struct candidate *candidate); /* those that it reads, whole */
bool candidate_reads_source(const struct candidate *candidate);
/* A bracketed query for every column of all the cuboids that answer for its index. */
const char *candidate_all_cuboids(const struct candidate *candidate);
/* A query for the columns that it uses, from some of the fact table's files, as a cuboid file would hold them. */
const char *candidate_partials(const struct candidate *candidate, source_files files, struct expr *where);
void candidate_finish(struct candidate *candidate); /* gives its query a FROM */
