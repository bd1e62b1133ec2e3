#include "engine/advice/selection.h"

#include "engine/advice/cost.h"
#include "engine/advice/estimate.h"

#include <assert.h>
#include <math.h>

#define SLOWEST_SHARE 0.85    /* of the source's time, past which an index is not worth having */
#define FAST_ENOUGH_SHARE 0.1 /* at which a query needs no index of its own */
#define ABOUT_AS_FAST 1.25
#define ABOUT_AS_LARGE 1.25
#define WORTH_STARTING_OVER 1.1

/* A measure that the model lacks is also added to each index that lists none. */
static double bytes_added_elsewhere(struct arena *arena, const struct draft *draft, struct shape shape) {
    fields states = shape_states(arena, draft, shape);
    double bytes = 0;
    EACH (index, draft->model->indexes) {
        struct shape before = shape_of_index(arena, draft, index), after = before;
        EACH (state, states)
            if (index->def->all_measures && !bits_have(index->holds, (*state)->id))
                after = shape_with(arena, draft, after, *state);
        if (!shape_covers(before, after))
            bytes += estimate_bytes(draft, after) - estimate_bytes(draft, before);
    }
    return bytes;
}

static void add_service(struct selection *selection, struct proposal *proposal, size_t number) {
    const struct need *need = &selection->needs.at[number];
    const struct need_state *state = &selection->states[number];
    struct service best = {.need = number};
    EACH (form, need->forms) {
        if (!shape_covers(proposal->reach, form->shape))
            continue;
        double ms = cost_on_index(selection->arena, need, form, proposal->shape),
               worth = form->generality * state->weight * (state->source_ms - ms);
        if (ms <= SLOWEST_SHARE * state->source_ms && worth > best.worth)
            best = (struct service){.need = number, .form = form, .ms = ms, .worth = worth};
    }
    if (best.form)
        PUSH(selection->arena, proposal->services, best);
}

void proposal_estimate(const struct selection *selection, struct proposal *proposal) {
    const struct draft *draft = proposal->draft;
    proposal->rows = estimate_rows(draft, proposal->shape);
    proposal->bytes = estimate_bytes(draft, proposal->shape);
    if (selection->charges_new_measures)
        proposal->bytes += bytes_added_elsewhere(selection->arena, draft, proposal->shape);
    if (proposal->is_unchanged)
        proposal->bytes =
            fmax(proposal->bytes, (double)draft->built->indexes[proposal->index - draft->model->indexes.at].bytes);
}

struct proposal *proposal_make(struct selection *selection, struct draft *draft, struct shape shape) {
    struct proposal *proposal = NEW(selection->arena, struct proposal);
    *proposal = (struct proposal){.draft = draft, .shape = shape, .reach = shape_reach(selection->arena, draft, shape)};
    for (size_t i = 0; i < selection->needs.len; i++)
        if (selection->needs.at[i].draft == draft)
            add_service(selection, proposal, i);
    proposal_estimate(selection, proposal);
    return proposal;
}

/* A query counts once if it is saved, and once more for each run. Where misses were timed, that corrects the estimate.
 */
static void weigh_needs(struct selection *selection) {
    selection->states = NEW_ARRAY(selection->arena, struct need_state, selection->needs.len);
    for (size_t i = 0; i < selection->needs.len; i++)
        selection->states[i].source_ms = cost_on_source(selection->arena, &selection->needs.at[i]);
    for (size_t i = 0; i < selection->needs.len; i++) {
        const struct demand *demand = selection->needs.at[i].demand;
        double estimated = FIXED_MS;
        for (size_t k = 0; k < selection->needs.len; k++)
            estimated += selection->needs.at[k].demand == demand ? selection->states[k].source_ms : 0;
        selection->states[i].weight = (demand->file != NULL) + (double)(demand->runs - demand->misses) +
                                      fmax((double)demand->misses, demand->missed_ms / estimated);
    }
}

static bool is_foreign(const struct selection *selection, const struct proposal *proposal) {
    struct shape asked = {.joins = proposal->shape.joins};
    fields keys = shape_keys(selection->arena, proposal->draft, proposal->shape);
    EACH (need, selection->needs)
        EACH (form, need->forms)
            EACH (key, keys)
                if (need->draft == proposal->draft && bits_have(form->shape.fields, (*key)->id))
                    bits_add(selection->arena, &asked.fields, (*key)->id);
    return proposal->rows > 2 * estimate_rows(proposal->draft, asked);
}

static void add_marked(struct selection *selection, struct draft *draft) {
    EACH (index, draft->model->indexes) {
        if (!index->def->is_auto || !index->def->enabled || !draft->may_index)
            continue;
        struct proposal *proposal = proposal_make(selection, draft, shape_of_index(selection->arena, draft, index));
        proposal->index = index;
        proposal->is_unchanged = true;
        proposal->is_foreign = is_foreign(selection, proposal);
        proposal_estimate(selection, proposal);
        PUSH(selection->arena, selection->existing, proposal);
        PUSH(selection->arena, selection->candidates, proposal);
    }
}

void selection_prepare(struct selection *selection, struct drafts *drafts, bool with_marked) {
    struct arena *arena = selection->arena;
    struct map made = {.arena = arena};
    selection->existing = selection->candidates = selection->chosen = (proposals){0};
    weigh_needs(selection);
    for (size_t i = 0; with_marked && i < drafts->list.len; i++)
        add_marked(selection, drafts->list.at[i]);
    EACH (existing, selection->existing)
        map_put(&made, CONCAT(arena, (*existing)->draft->name, " ", shape_text(arena, (*existing)->shape)), *existing);
    for (size_t i = 0; i < selection->needs.len; i++) {
        const struct need *need = &selection->needs.at[i];
        double best = 0;
        EACH (form, need->forms) {
            const char *key = CONCAT(arena, need->draft->name, " ", shape_text(arena, form->shape));
            struct proposal *proposal = map_get(&made, key);
            if (bits_meet(form->shape.fields, need->draft->faulty) ||
                cost_on_index(arena, need, form, form->shape) > SLOWEST_SHARE * selection->states[i].source_ms)
                continue;
            if (!proposal) {
                map_put(&made, key, proposal = proposal_make(selection, need->draft, form->shape));
                PUSH(arena, selection->candidates, proposal);
            }
            EACH (service, proposal->services) {
                if (service->need == i && service->worth > best) {
                    best = service->worth;
                    selection->states[i].own_ms = service->ms;
                }
            }
        }
    }
}

double selection_bytes(const struct selection *selection) {
    double bytes = 0;
    EACH (proposal, selection->chosen)
        bytes += (*proposal)->bytes;
    return bytes;
}

void selection_assign(struct selection *selection) {
    for (size_t i = 0; i < selection->needs.len; i++) {
        selection->states[i].server = NULL;
        selection->states[i].service = (struct service){0};
    }
    EACH (proposal, selection->chosen) {
        (*proposal)->assigned = 0;
        EACH (service, (*proposal)->services) {
            struct need_state *state = &selection->states[service->need];
            if (service->worth > state->service.worth) {
                state->server = *proposal;
                state->service = *service;
            }
        }
    }
    for (size_t i = 0; i < selection->needs.len; i++)
        if (selection->states[i].server)
            selection->states[i].server->assigned++;
}

static void drop_unassigned(struct selection *selection) {
    size_t kept = 0;
    selection_assign(selection);
    EACH (proposal, selection->chosen)
        if ((*proposal)->assigned)
            selection->chosen.at[kept++] = *proposal;
    selection->chosen.len = kept;
}

static double longest_ms(const struct need_state *state, bool leniently) {
    double ms = ABOUT_AS_FAST * (state->own_ms + FIXED_MS) - FIXED_MS;
    return fmin(fmax(ms, leniently ? FAST_ENOUGH_SHARE * state->source_ms : 0), SLOWEST_SHARE * state->source_ms);
}

bool proposal_could_have(const struct selection *selection, const struct proposal *proposal, struct shape shape,
                         bool leniently) {
    for (size_t i = 0; i < selection->needs.len; i++) {
        const struct need_state *state = &selection->states[i];
        if (state->server == proposal && cost_on_index(selection->arena, &selection->needs.at[i], state->service.form,
                                                       shape) > fmax(longest_ms(state, leniently), state->service.ms))
            return false;
    }
    return true;
}

/* A need that is served already asks for another index only to be more general, or much faster. */
static double gain_of(const struct selection *selection, const struct proposal *proposal) {
    double gain = 0;
    EACH (service, proposal->services) {
        const struct need_state *state = &selection->states[service->need];
        if (service->worth > state->service.worth &&
            (!state->server || service->form->generality > state->service.form->generality ||
             state->service.ms > longest_ms(state, state->server->index && !state->server->is_foreign)))
            gain += service->worth - state->service.worth;
    }
    return gain;
}

/* Its own, less those of the indexes whose every need it would take. */
static double added_bytes(const struct selection *selection, const struct proposal *proposal) {
    double bytes = proposal->bytes;
    EACH (service, proposal->services) {
        const struct proposal *server = selection->states[service->need].server;
        size_t taken = 0;
        EACH (other, proposal->services)
            taken += selection->states[other->need].server == server &&
                     other->worth > selection->states[other->need].service.worth;
        bytes -= server && taken == server->assigned && service->worth > selection->states[service->need].service.worth
                     ? server->bytes / (double)taken
                     : 0;
    }
    return bytes;
}

static bool add_best(struct selection *selection) {
    struct proposal *best = NULL;
    double best_rate = 0, room = selection->budget - selection_bytes(selection);
    EACH (candidate, selection->candidates) {
        double gain = gain_of(selection, *candidate), bytes = gain > 0 ? added_bytes(selection, *candidate) : 0;
        if (bytes <= room && gain / fmax(bytes, 1) > best_rate) {
            best = *candidate;
            best_rate = gain / fmax(bytes, 1);
        }
    }
    if (best)
        PUSH(selection->arena, selection->chosen, best);
    drop_unassigned(selection);
    return best;
}

/* Two are nearly alike if one index with all their fields is about as fast as each, and about as large as both. */
static struct proposal *merged(struct selection *selection, const struct proposal *a, const struct proposal *b) {
    const struct proposal *larger = a->rows > b->rows ? a : b, *smaller = larger == a ? b : a;
    double both = a->bytes + b->bytes;
    if (a->draft != b->draft || (a->index && b->index) || a->is_foreign || b->is_foreign ||
        !proposal_could_have(selection, smaller, larger->shape, false))
        return NULL;
    struct shape shape = shape_union(selection->arena, a->draft, a->shape, b->shape);
    size_t sketches = shape_count_sketches(selection->arena, a->draft, shape);
    if (sketches != shape_count_sketches(selection->arena, a->draft, larger->shape) ||
        (sketches &&
         !shape_count_sketches(selection->arena, a->draft, smaller->shape))) /* they keep an index from growing */
        return NULL;
    if (estimate_rows(a->draft, shape) > 2 * (a->rows + b->rows) || !proposal_could_have(selection, a, shape, false) ||
        !proposal_could_have(selection, b, shape, false))
        return NULL;
    struct proposal *one = proposal_make(selection, a->draft, shape);
    one->index = a->index ? a->index : b->index;
    return one->bytes <= fmin(ABOUT_AS_LARGE * both, selection->budget - selection_bytes(selection) + both) ? one
                                                                                                            : NULL;
}

static bool merge_twins(struct selection *selection) {
    proposals *chosen = &selection->chosen;
    size_t before = chosen->len;
    for (size_t i = 0; i < chosen->len; i++) {
        for (size_t k = i + 1; k < chosen->len; k++) {
            struct proposal *one = merged(selection, chosen->at[i], chosen->at[k]);
            if (!one)
                continue;
            chosen->at[i] = one;
            chosen->at[k--] = chosen->at[--chosen->len];
            selection_assign(selection);
        }
    }
    drop_unassigned(selection);
    return chosen->len < before;
}

static double worth_of(const struct selection *selection, const struct proposal *only) {
    double worth = 0;
    for (size_t i = 0; i < selection->needs.len; i++)
        worth += !only || selection->states[i].server == only ? selection->states[i].service.worth : 0;
    return worth;
}

static double worth_per_byte(const struct selection *selection, const struct proposal *proposal) {
    assert(proposal);
    return worth_of(selection, proposal) / proposal->bytes;
}

void selection_fit(struct selection *selection) {
    drop_unassigned(selection);
    while (selection->chosen.len && selection_bytes(selection) > selection->budget) {
        struct proposal **worst = selection->chosen.at;
        EACH (proposal, selection->chosen)
            if (worth_per_byte(selection, *proposal) < worth_per_byte(selection, *worst))
                worst = proposal;
        *worst = selection->chosen.at[--selection->chosen.len];
        drop_unassigned(selection);
    }
}

static double choose_from(struct selection *selection, proposals start) {
    enum { MOST_ROUNDS = 3 };
    selection->chosen = (proposals){0};
    EACH (proposal, start)
        PUSH(selection->arena, selection->chosen, *proposal);
    selection_fit(selection);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        while (add_best(selection))
            ;
        if (!merge_twins(selection))
            break;
    }
    return worth_of(selection, NULL);
}

/* What is built stays, unless the budget could be spent much better. */
void selection_choose(struct selection *selection) {
    double worth = choose_from(selection, selection->existing);
    proposals kept = selection->chosen;
    bool lacks_room = false;
    EACH (candidate, selection->candidates)
        lacks_room |= gain_of(selection, *candidate) > 0;
    if (lacks_room && selection->existing.len && choose_from(selection, (proposals){0}) > WORTH_STARTING_OVER * worth)
        return;
    selection->chosen = kept;
    selection_assign(selection);
}

struct ranked_key {
    const struct field *field;
    double votes, values;
};

static int compare_first_key(const void *left, const void *right) {
    const struct ranked_key *a = left, *b = right;
    if (a->votes != b->votes)
        return a->votes > b->votes ? -1 : 1;
    return a->values != b->values ? (a->values > b->values) - (a->values < b->values)
                                  : (a->field->id > b->field->id) - (a->field->id < b->field->id);
}

/* Those that are filtered on come first, so that rows can be skipped; then the fewest values, which pack best. */
fields proposal_sorted_keys(const struct selection *selection, const struct proposal *proposal) {
    fields keys = shape_keys(selection->arena, proposal->draft, proposal->shape);
    struct ranked_key *ranked = NEW_ARRAY(selection->arena, struct ranked_key, keys.len + 1);
    for (size_t k = 0; k < keys.len; k++) {
        ranked[k] = (struct ranked_key){.field = keys.at[k], .values = estimate_values(proposal->draft, keys.at[k])};
        for (size_t i = 0; i < selection->needs.len; i++) {
            const struct form *form =
                selection->states[i].server == proposal ? selection->states[i].service.form : NULL;
            ranked[k].votes +=
                form ? 2 * bits_have(form->equalities, keys.at[k]->id) + bits_have(form->ranges, keys.at[k]->id) : 0;
        }
    }
    qsort(ranked, keys.len, sizeof *ranked, compare_first_key);
    for (size_t k = 0; k < keys.len; k++)
        keys.at[k] = ranked[k].field;
    return keys;
}
