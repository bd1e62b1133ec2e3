/* What the blocks of a workload's queries need of an index. Private to engine/advice. */
#pragma once

#include "engine/advice/estimate.h"
#include "engine/advice/workload.h"
#include "engine/plan/match.h"

#define GENERAL_IN_CONSTANTS 0.93 /* the generality of a form that has none of the query's constants */

/* An index that would answer a block, and no more. */
struct form {
    struct shape shape;
    double generality;       /* 1 if it also answers the block with other constants and grains; less if not */
    bits equalities, ranges; /* the keys that it filters on */
    relation_set derived;    /* the lookups that it leaves to be joined at run time */
};
typedef VEC(struct form) forms;

struct need {
    const struct demand *demand;
    struct draft *draft;
    relation_set joins;
    bool is_aggregated_early;          /* as in struct block */
    struct expr *filter, *time_filter; /* its conditions on the draft's rows, and those about time; or NULL */
    struct shares passing, in_time;    /* of those two, once there is a sample */
    forms forms;                       /* the most general first */
};
typedef VEC(struct need) needs;

/* One block of a query. */
struct question {
    const struct demand *demand;
    const struct block *block;
    bool reads_clock;
};
typedef VEC(struct question) questions;

/* Adds the statement's blocks that could be answered from merged rows. They see the drafts as the models. */
void questions_add(struct drafts *drafts, const struct demand *demand, questions *list);
/* The same, with the parts in the place of each that the planner would split. */
questions questions_split(struct drafts *drafts, questions list);

struct need_finder {
    struct drafts *drafts;
    bool leaves_marked; /* marked indexes count as given too */
    struct map given;   /* the full names of those that answer a question already */
    needs found;
};
void needs_find(struct need_finder *finder, struct question question);

/* forms.c */
bool expr_is_about_time(const struct model *model, const struct expr *expr);
/* Each has been accepted by the matcher. */
forms forms_of(struct drafts *drafts, struct draft *draft, struct question question, size_t fact_input);
