/* status/advice.json, and apply-advice. */
#include "engine/advice/advice.h"

#include "base/document.h"
#include "base/text.h"
#include "base/tidy.h"
#include "engine/advice/estimate.h"
#include "engine/advice/study.h"

#include <math.h>

#define SHARE_OF_SOURCE (1.0 / 6)
enum { LEAST_BUDGET = 16 << 20 };

struct advice {
    struct study study;
    struct draft *draft;
    double budget;
    strings unused; /* indexes */
};

static double budget_of(const struct status_request *request, const struct draft *draft) {
    double given = request->snapshot->bound->def->settings.advice_budget_mb;
    return given > 0 ? given * (1 << 20) : fmax((double)table_bytes(draft_fact(draft)) * SHARE_OF_SOURCE, LEAST_BUDGET);
}

/* With no queries to go by, nothing is known to be unused. A group's indexes come and go together. */
static bool is_unused(const struct study *study, const struct index *index) {
    const struct workload *workload = study->workload;
    return workload->has_history && (workload->used_indexes.len || study->needs.given.len || study->needs.found.len) &&
           !map_get(&workload->used_indexes, index->full_name) && !map_get(&study->needs.given, index->full_name) &&
           text_starts(index->def->path, "indexes") && index->def->enabled;
}

static bool advise(const struct status_request *request, const struct workload *workload, struct advice *advice) {
    struct study *study = &advice->study;
    if (!study_open(study, request, workload, false))
        return false;
    EACH (draft, study->drafts.list)
        advice->draft = text_equal((*draft)->name, request->model) ? *draft : advice->draft;
    struct draft *draft = advice->draft;
    if (!draft)
        return fail(request->err, EINVAL, "first correct what model.error and indexes.error report");
    draft->may_index = draft->may_define = true;
    if (!study_find_needs(study))
        return false;
    study->selection.budget = advice->budget = budget_of(request, draft);
    EACH (index, draft->model->indexes) {
        const struct index_coverage *built = &draft->built->indexes[index - draft->model->indexes.at];
        if (is_unused(study, index))
            PUSH(request->arena, advice->unused, index->def->name);
        else if (built->bytes || index->def->detail)
            study->selection.budget -= (double)built->bytes;
        else
            study->selection.budget -= estimate_bytes(draft, shape_of_index(request->arena, draft, index));
    }
    return study_choose(study);
}

static json_t *describe(const struct selection *selection, const struct named_proposal *index, bool is_chosen) {
    json_t *entry = json_copy(index->json);
    double runs = 0, saved = 0;
    EACH (service, index->proposal->services) {
        const struct demand *demand = selection->needs.at[service->need].demand;
        if (selection->states[service->need].server != (is_chosen ? index->proposal : NULL))
            continue;
        runs += (double)demand->runs + (demand->file != NULL);
        saved += service->worth / service->form->generality;
    }
    json_object_update_new(entry, json_pack("{sIsIsIsI}", "queries", (json_int_t)runs, "saves_ms",
                                            (json_int_t)ceil(saved), "rows", (json_int_t)index->proposal->rows, "bytes",
                                            (json_int_t)index->proposal->bytes));
    return entry;
}

/* For each need that is left, the smallest index that would serve it. */
static proposals left_out(const struct selection *selection) {
    struct proposal **smallest = NEW_ARRAY(selection->arena, struct proposal *, selection->needs.len + 1);
    proposals list = {0};
    EACH (candidate, selection->candidates)
        EACH (service, (*candidate)->services)
            if (!selection->states[service->need].server &&
                (!smallest[service->need] || (*candidate)->bytes < smallest[service->need]->bytes))
                smallest[service->need] = *candidate;
    EACH (candidate, selection->candidates) {
        size_t need = 0;
        while (need < selection->needs.len && smallest[need] != *candidate)
            need++;
        if (need < selection->needs.len && (*candidate)->bytes > selection->budget - selection_bytes(selection))
            PUSH(selection->arena, list, *candidate);
    }
    return list;
}

static int compare_best_value(const void *left, const void *right) {
    double rates[2];
    for (int side = 0; side < 2; side++) {
        const struct named_proposal *index = side ? right : left;
        rates[side] = 0;
        EACH (service, index->proposal->services)
            rates[side] += service->worth / index->proposal->bytes;
    }
    return (rates[0] < rates[1]) - (rates[0] > rates[1]);
}

static json_t *describe_all(const struct selection *selection, struct additions additions, bool are_chosen) {
    json_t *all = json_object();
    if (additions.indexes.len)
        qsort(additions.indexes.at, additions.indexes.len, sizeof *additions.indexes.at, compare_best_value);
    EACH (index, additions.indexes)
        json_object_set_new(all, index->name, describe(selection, index, are_chosen));
    return all;
}

bool advice_write(const struct status_request *request, const struct workload *workload, struct buf *out) {
    struct advice advice = {0};
    if (!advise(request, workload, &advice))
        return false;
    const struct selection *selection = &advice.study.selection;
    struct additions added = advice.study.revisions.at[0].additions;
    json_t *json =
        json_pack("{sIsOsOsOsososo}", "budget_bytes", (json_int_t)advice.budget, "add_computed", added.computed,
                  "add_dimensions", added.dimensions, "add_measures", added.measures, "add_indexes",
                  describe_all(selection, added, true), "drop_indexes", json_texts(advice.unused), "over_budget",
                  describe_all(selection, additions_for(selection, advice.draft, left_out(selection)), false));
    tidy_json(out, json_in_arena(request->arena, json));
    return true;
}

bool advice_apply(const struct status_request *request, const struct workload *workload) {
    struct advice advice = {0};
    if (!advise(request, workload, &advice) || !definitions_are_current(request))
        return false;
    const struct revision *revision = advice.study.revisions.at;
    EACH (name, advice.unused)
        json_object_del(json_object_get(revision->indexes, "indexes"), *name);
    return definitions_save(request, advice.draft, revision->model, revision->indexes);
}
