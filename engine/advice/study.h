/* The steps that advice and tuning share; README.md here has them. Private to engine/advice. */
#pragma once

#include "engine/advice/definitions.h"
#include "engine/advice/proof.h"

/* A draft's files as they would be. */
struct revision {
    struct additions additions;
    json_t *model, *indexes;
};

struct study {
    const struct status_request *request;
    const struct workload *workload;
    bool tunes; /* it owns the marked indexes, and looks ahead; or else it only advises */
    struct drafts drafts;
    struct need_finder needs;
    struct selection selection;
    VEC(struct revision) revisions; /* for the drafts that may change, and have or had something */
    verdicts verdicts;              /* for each demand, once the revisions are built */
};

/* Between the first two, the caller says which drafts may change; between the next two, it sets the selection's budget.
 */
bool study_open(struct study *study, const struct status_request *request, const struct workload *workload, bool tunes);
bool study_find_needs(struct study *study);
bool study_choose(struct study *study);
demands study_users(const struct study *study, const char *model, const char *index);
