/* The steps from a block and an index to a rewritten query; for the engine's own use. */
#pragma once

#include "engine/plan/block.h"

/* A block seen through a model. The inputs that the model has joined already are absorbed, and their columns
 * take the model's relation numbers. The others are joined when the query runs. */
struct join_match {
    const struct block *block;
    const struct model_coverage *coverage;
    relation_set absorbed, inner;
    inputs outside; /* by the block's numbers; an absorbed one has no `from` */
    exprs conjuncts;
    exprs rules; /* the reader's conditions on the absorbed tables */
    struct query clauses;
    bool implies_filter;       /* the model's; true if it has none */
    struct verdicts *verdicts; /* once they are needed */
};

void block_fold_times(struct block *block); /* before it is matched: current_date - 7 becomes a literal */
/* `kept_out` are joins to leave for run time, though the model has them. */
struct join_match *join_match_make(const struct block *block, const struct model_coverage *coverage, size_t fact_input,
                                   relation_set kept_out);

bool match_implies_filter(const struct join_match *match);
bool match_filter_states(const struct join_match *match, const struct expr *conjunct); /* so all built rows pass it */

/* What the time ranges and `by` values of the coverage's slices say about the match's conjuncts. */
struct verdicts {
    bits pruned;  /* slices with no row that passes */
    bits *passed; /* for each conjunct: the slices all of whose rows pass it */
};
const struct verdicts *match_verdicts(struct join_match *match);
bool expr_reaches_outside(const struct expr *expr); /* to a subquery, or an input that is not absorbed */
bool match_can_judge(const struct join_match *match, struct expr *conjunct);
/* True for the period at `start` if every instant of it meets all the conditions; NULL if that cannot be told. */
struct expr *match_whole_period_passes(const struct join_match *match, exprs conditions, enum grain grain,
                                       struct expr *start);

/* Moves the match's expressions onto an index's columns, which are those of relation CUBE. */
struct rewriter {
    struct arena *arena;
    const struct join_match *match;
    const struct index *index;
    fields used;
    struct refusal reason; /* for the last failure */
    relation_set lacking;  /* the relations of the columns that it was about */
    size_t derivation_depth;
};
/* How an aggregate's value comes from merged states. */
struct rewritten_measure {
    const struct measure_kind *kind;
    exprs merges;
};
struct expr *rewrite_value(struct rewriter *rewriter, struct expr *expr); /* NULL on failure, as the next */
struct expr *rewrite_aggregate(struct rewriter *rewriter, struct expr *written);
struct expr *rewrite_field(struct rewriter *rewriter, const struct field *field);
struct expr *rewrite_held(struct rewriter *rewriter, const struct expr *expr); /* if it is one of the index's keys */
/* These two leave the reason for a failure as it was. */
struct expr *rewrite_from_period(struct rewriter *rewriter, const struct expr *expr);
struct expr *rewrite_range(struct rewriter *rewriter, const struct expr *expr);
/* For a comparison of a timestamp with a constant: the key that an index needs for it beside the day. Else NULL. */
struct expr *rewrite_clock_test(struct rewriter *rewriter, const struct expr *comparison);
const struct field *rewrite_period_field(const struct rewriter *rewriter, const struct expr *subject,
                                         enum grain at_most);
struct expr *rewrite_fail(struct rewriter *rewriter, enum refusal_code code, const char *format, ...) PRINTF_LIKE(3, 4);
const char *rewrite_type(struct rewriter *rewriter, struct expr *expr);

enum { FEWEST_ROWS_TO_WEIGH = 100000 }; /* of the source; with fewer, no index counts as slower */

/* One way to answer a block. */
struct candidate {
    struct join_match *match;
    struct rewriter rewriter;
    struct query query; /* over CUBE and the outside inputs; it lacks only its FROM */
    exprs residual;     /* conjuncts that the index cannot test: cuboids are read only where all rows pass */
    struct refusal residual_reason;
    struct expr *rules;    /* the match's, rewritten; or NULL */
    inputs outside;        /* the match's, each with its ON rewritten */
    cuboid_list whole;     /* the cuboids to read */
    cuboid_list by_period; /* those to read for the periods that pass whole; the others come from the source */
    positions from_source, edges_from_source; /* slices */
    relation_set unmatched;                   /* the joins whose matched flag may be false in what is read */
    bool derives;                             /* it joins one of the model's own lookups at run time */
    double cost;
};
bool candidate_rewrite(struct candidate *candidate);
bool candidate_choose_cuboids(struct candidate *candidate);
const struct field *candidate_period(const struct candidate *candidate); /* that cuts segments finer; or NULL */
const struct index_coverage *candidate_coverage(const struct candidate *candidate);
source_files candidate_unsurveyed(const struct candidate *candidate); /* those that it reads, whole */
bool candidate_is_slower(const struct candidate *candidate);          /* than the source, once its cuboids are chosen */
bool candidate_reads_source(const struct candidate *candidate);
fields candidate_all_fields(const struct candidate *candidate); /* its index's, and the flags of its joins */
/* A select list for every column of its index's cuboids; and the relation CUBE, from that and some of their files. */
const char *candidate_all_columns(const struct candidate *candidate);
const char *cuboids_relation(struct arena *arena, const char *select, strings paths);
/* A query for the columns that it uses, from some of the fact table's files, as a cuboid file would hold them. */
const char *candidate_partials(const struct candidate *candidate, source_files files, struct expr *where);
void candidate_finish(struct candidate *candidate); /* gives its query a FROM */
