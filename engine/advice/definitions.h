/* Chosen indexes, in the words of model.json and indexes.json. Private to engine/advice. */
#pragma once

#include "engine/advice/selection.h"

struct named_proposal {
    const char *name;
    const struct proposal *proposal;
    json_t *json; /* its entry in indexes.json, without the mark */
};

/* What a draft's two files gain. */
struct additions {
    struct draft *draft;
    json_t *joins, *computed, *dimensions, *measures; /* each as model.json has that key */
    VEC(struct named_proposal) indexes;
    relation_set all_joins;
};

/* For those of the proposals that are the draft's, which need not be chosen. It lives in the selection's arena. */
struct additions additions_for(const struct selection *selection, struct draft *draft, proposals list);
json_t *additions_model(struct arena *arena, const struct additions *additions); /* the whole of model.json */
bool definitions_are_current(const struct status_request *request);              /* still as its snapshot has them */
/* Adds whichever of the two files has changed, by its path in the project. */
void definitions_list(const struct status_request *request, const struct draft *draft, json_t *model, json_t *indexes,
                      named_texts *changed);
/* Writes whichever of the two files has changed. */
bool definitions_save(const struct status_request *request, const struct draft *draft, json_t *model, json_t *indexes);
