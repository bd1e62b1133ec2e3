/* Which indexes serve the needs best within a budget. Private to engine/advice. */
#pragma once

#include "engine/advice/needs.h"

/* What an index would do for a need. */
struct service {
    size_t need;
    const struct form *form;
    double ms;
    double worth; /* the time that it saves in all the runs, and less if the form is not general */
};

struct proposal {
    struct draft *draft;
    struct shape shape, reach;
    double rows, bytes;
    const struct index *index; /* the marked one that it is, or takes the place of; or NULL */
    bool is_unchanged, is_widened;
    bool is_foreign; /* it is marked, but many of its rows are for keys that no query has: it was made for others */
    VEC(struct service) services;
    size_t assigned; /* needs that it serves best */
};
typedef VEC(struct proposal *) proposals;

struct need_state {
    double source_ms, weight;
    double own_ms;           /* on the best index that serves it alone */
    struct proposal *server; /* or NULL */
    struct service service;
};

struct selection {
    struct arena *arena;
    needs needs;
    struct need_state *states; /* for each */
    double budget;
    bool charges_new_measures; /* for what they add to the indexes that list none */
    proposals existing;        /* the marked indexes */
    proposals candidates;      /* those, and one for each form */
    proposals chosen;
};

/* The caller has set the first, the needs, the budget and the next. Their drafts must have estimators. */
void selection_prepare(struct selection *selection, struct drafts *drafts, bool with_marked);
void selection_choose(struct selection *selection);
/* widen.c. Each spends what is left of the budget: on marked indexes that no need has, and on more fields. */
void selection_keep_spare(struct selection *selection);
void selection_widen(struct selection *selection, bool looks_ahead); /* or else, only on joins that add no rows */

void selection_fit(struct selection *selection); /* drops the least worth until the budget holds */

double selection_bytes(const struct selection *selection);
struct proposal *proposal_make(struct selection *selection, struct draft *draft, struct shape shape);
void proposal_estimate(const struct selection *selection, struct proposal *proposal); /* its rows and bytes, anew */
/* Whether the needs that it serves would be about as fast on an index of that shape; `leniently`, fast enough. */
bool proposal_could_have(const struct selection *selection, const struct proposal *proposal, struct shape shape,
                         bool leniently);
void selection_assign(struct selection *selection); /* after the chosen have changed */
fields proposal_sorted_keys(const struct selection *selection, const struct proposal *proposal);
