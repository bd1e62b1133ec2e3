#include "engine/advice/study.h"

#include "base/document.h"
#include "base/text.h"
#include "base/tidy.h"
#include "engine/advice/estimate.h"
#include "engine/advice/joins.h"

#define NEGLIGIBLE_SHARE 0.004 /* of the budget: such an index's estimate is not checked */
#define SECOND_AIM 0.9         /* of the budget, once the indexes have turned out too large for it */

static struct db_call call_on(const struct status_request *request, struct db *db) {
    return (struct db_call){.db = db, .arena = request->arena, .cancel = request->cancel, .err = request->err};
}

bool study_open(struct study *study, const struct status_request *request, const struct workload *workload,
                bool tunes) {
    *study = (struct study){.request = request,
                            .workload = workload,
                            .tunes = tunes,
                            .needs = {.drafts = &study->drafts, .leaves_marked = !tunes, .given.arena = request->arena},
                            .selection = {.arena = request->arena, .charges_new_measures = !tunes}};
    return drafts_open(&study->drafts, call_on(request, request->snapshot->bound->binder), request->snapshot);
}

/* The parts of a union have joins of their own. */
static void learn_joins(struct study *study, questions list) {
    const struct status_request *request = study->request;
    struct join_finder finder = {.drafts = &study->drafts,
                                 .call = call_on(request, request->snapshot->bound->runner),
                                 .folder = project_folder(request->project),
                                 .may_add_models = !request->model,
                                 .keys.arena = request->arena};
    finder.call.err = study->drafts.call.err;
    for (int pass = 0; pass < 2; pass++) {
        list = pass ? questions_split(&study->drafts, list) : list;
        EACH (question, list)
            if (!cancel_fired(request->cancel))
                joins_learn(&finder, question->block, question->demand->is_restricted);
    }
    joins_finish(&finder);
}

static bool wants_estimates(const struct study *study, const struct draft *draft) {
    EACH (need, study->needs.found)
        if (need->draft == draft)
            return true;
    EACH (index, draft->model->indexes)
        if (draft->may_index && (index->def->is_auto || !study->tunes))
            return true;
    return false;
}

static bool take_sample(struct study *study, struct draft *draft) {
    const struct status_request *request = study->request;
    exprs filters = {0};
    EACH (need, study->needs.found) {
        if (need->draft == draft && need->filter)
            PUSH(request->arena, filters, need->filter);
        if (need->draft == draft && need->time_filter)
            PUSH(request->arena, filters, need->time_filter);
    }
    if (!estimator_open(call_on(request, request->snapshot->bound->runner), draft, filters))
        return false;
    EACH (need, study->needs.found) {
        if (need->draft == draft) {
            need->passing = estimate_shares(draft, need->filter);
            need->in_time = estimate_shares(draft, need->time_filter);
        }
    }
    return true;
}

bool study_find_needs(struct study *study) {
    const struct status_request *request = study->request;
    questions list = {0};
    EACH (demand, study->workload->list)
        if (!cancel_fired(request->cancel))
            questions_add(&study->drafts, *demand, &list);
    if (study->tunes)
        learn_joins(study, list);
    list = questions_split(&study->drafts, list);
    EACH (question, list)
        if (!cancel_fired(request->cancel))
            needs_find(&study->needs, *question);
    study->selection.needs = study->needs.found;
    EACH (draft, study->drafts.list)
        if (wants_estimates(study, *draft) && !take_sample(study, *draft))
            return false;
    return cancel_allows(request->cancel, request->err);
}

/* An entry that lists no measures or joins stands for all, so it is spelled out once the model gains some. */
static bool stays_as_written(const struct additions *additions, const struct proposal *proposal) {
    const struct index_def *def = proposal->is_unchanged ? proposal->index->def : NULL;
    return def && !(def->all_measures && json_object_size(additions->measures)) &&
           (def->lists_joins || !json_array_size(additions->joins));
}

static json_t *revised_indexes(const struct study *study, const struct additions *additions) {
    json_t *file = json_in_arena(study->request->arena, json_deep_copy(additions->draft->indexes_json));
    EACH (existing, study->selection.existing) {
        bool is_kept = (*existing)->draft != additions->draft;
        EACH (index, additions->indexes)
            is_kept |= index->proposal->index == (*existing)->index;
        if (!is_kept)
            json_object_del(json_object_get(file, "indexes"), (*existing)->index->def->name);
    }
    EACH (index, additions->indexes) {
        if (stays_as_written(additions, index->proposal))
            continue;
        json_t *entry = json_copy(index->json);
        if (study->tunes)
            json_object_set_new(entry, "auto", json_true());
        json_object_set_new(json_member(file, "indexes", json_object), index->name, entry);
    }
    return file;
}

static struct imagined_model imagine(struct arena *arena, const struct draft *draft, const struct model *model,
                                     const struct additions *additions) {
    struct imagined_model imagined = {
        .model = model, .repeats = draft->repeats, .index_rows = NEW_ARRAY(arena, double, model->indexes.len + 1)};
    struct map rows = {.arena = arena};
    for (size_t i = 0; draft->built && i < draft->model->indexes.len; i++)
        map_put(&rows, draft->model->indexes.at[i].def->name,
                arena_copy(arena, &(double){(double)draft->built->indexes[i].rows}, sizeof(double)));
    EACH (index, additions->indexes)
        map_put(&rows, index->name, &index->proposal->rows);
    for (size_t i = 0; i < model->indexes.len; i++)
        imagined.index_rows[i] = *(double *)map_get(&rows, model->indexes.at[i].def->name);
    return imagined;
}

static bool revise(struct study *study, imagined_models *imagined) {
    struct arena *arena = study->request->arena;
    study->revisions.len = 0;
    EACH (each, study->drafts.list) {
        struct draft *draft = *each;
        struct revision revision = {.additions = additions_for(&study->selection, draft, study->selection.chosen)};
        const struct model *model = draft->built ? draft->built->model : NULL;
        if (!model && !revision.additions.indexes.len)
            continue;
        if (draft->may_index) {
            revision.model = additions_model(arena, &revision.additions);
            revision.indexes = revised_indexes(study, &revision.additions);
            PUSH(arena, study->revisions, revision);
            model = drafts_bind(&study->drafts, draft->name, revision.model, revision.indexes);
        }
        if (!model) {
            *study->request->err = *study->drafts.call.err;
            return false;
        }
        PUSH(arena, *imagined, imagine(arena, draft, model, &revision.additions));
    }
    return true;
}

demands study_users(const struct study *study, const char *model, const char *index) {
    const char *full_name = CONCAT(study->request->arena, model, "/", index);
    demands users = {0};
    EACH (verdict, study->verdicts)
        if (texts_contain(verdict->indexes, full_name))
            PUSH(study->request->arena, users, (struct demand *)verdict->demand);
    return users;
}

/* Takes back each change that no plan reads, and says whether there was any. */
static bool take_back_unused(struct study *study) {
    proposals used = {0};
    size_t before = study->selection.chosen.len;
    EACH (revision, study->revisions)
        EACH (index, revision->additions.indexes)
            if (index->proposal->is_unchanged || study_users(study, revision->additions.draft->name, index->name).len)
                PUSH(study->request->arena, used, (struct proposal *)index->proposal);
    study->selection.chosen = used;
    selection_assign(&study->selection);
    return used.len < before;
}

static bool prove(struct study *study) {
    const struct status_request *request = study->request;
    do {
        imagined_models imagined = {0};
        if (!revise(study, &imagined))
            return false;
        const struct snapshot *snapshot = snapshot_imagine(request->arena, request->snapshot, imagined);
        study->verdicts.len = 0;
        EACH (demand, study->workload->list)
            PUSH(request->arena, study->verdicts,
                 demand_plan(study->drafts.call, request->snapshot, snapshot, *demand));
        if (!cancel_allows(request->cancel, request->err))
            return false;
    } while (take_back_unused(study));
    return true;
}

/* A query may guard an expression with a condition, which a build does not have. */
static bool new_fields_are_sound(struct study *study) {
    struct db_call call = call_on(study->request, study->request->snapshot->bound->runner);
    bool are_sound = true;
    call.err = study->drafts.call.err;
    EACH (draft, study->drafts.list) {
        bits held = {0};
        fields added = {0};
        EACH (proposal, study->selection.chosen)
            if ((*proposal)->draft == *draft)
                bits_unite(call.arena, &held, (*proposal)->shape.fields);
        EACH (field, (*draft)->fields)
            if (bits_have(held, (*field)->id) && !bits_have((*draft)->checked, (*field)->id) &&
                !((*draft)->built && map_get(&(*draft)->built->model->fields, (*field)->key)))
                PUSH(call.arena, added, *field);
        are_sound &= draft_check_fields(call, *draft, added);
        bits_unite(call.arena, &(*draft)->checked, held);
    }
    return are_sound;
}

static bool correct_estimates(struct study *study) {
    const struct status_request *request = study->request;
    EACH (draft, study->drafts.list) {
        shapes list = {0};
        EACH (proposal, study->selection.chosen)
            if ((*proposal)->draft == *draft && (*proposal)->bytes > NEGLIGIBLE_SHARE * study->selection.budget)
                PUSH(request->arena, list, (*proposal)->shape);
        if (list.len && !estimator_correct(call_on(request, request->snapshot->bound->runner), *draft, list))
            return false;
    }
    EACH (proposal, study->selection.chosen)
        proposal_estimate(&study->selection, *proposal);
    return true;
}

/* It chooses again if a field fails on some row. */
static bool choose(struct study *study) {
    do {
        selection_prepare(&study->selection, &study->drafts, study->tunes);
        selection_choose(&study->selection);
        selection_keep_spare(&study->selection);
        selection_widen(&study->selection, study->tunes);
        if (!cancel_allows(study->request->cancel, study->request->err))
            return false;
    } while (!new_fields_are_sound(study));
    return correct_estimates(study);
}

bool study_choose(struct study *study) {
    struct selection *selection = &study->selection;
    double budget = selection->budget;
    if (!choose(study))
        return false;
    selection->budget *= SECOND_AIM;
    bool ok = selection_bytes(selection) <= budget || choose(study);
    selection->budget = budget;
    if (ok && selection_bytes(selection) > budget)
        selection_fit(selection);
    return ok && prove(study);
}
