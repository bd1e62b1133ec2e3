/* Room for the queries that are yet to come: the same columns, in other combinations. */
#include "engine/advice/selection.h"

#include "engine/advice/estimate.h"
#include "engine/sql/types.h"

#include <math.h>

#define SHARE_OF_BUDGET 0.85 /* the rest waits for queries that need an index of their own */
#define SHARE_FOR_A_FIELD 0.04
#define NEARLY_FREE 1.2     /* growth in rows */
#define SHARE_OF_ROWS 0.125 /* of the source, to which an index may grow */
#define WEIGHT_OF_A_MARKED_FIELD 0.1
enum { MOST_WIDE_INDEXES = 6, MOST_OFFERS = 20, MOST_KEYS = 12, MOST_STATES_HELD = 12, MOST_SKETCH_ROWS = 20000 };

static bool is_chosen(const struct selection *selection, const struct index *index) {
    EACH (proposal, selection->chosen)
        if ((*proposal)->index == index)
            return true;
    return false;
}

static bool is_covered(const struct selection *selection, const struct proposal *except, const struct draft *draft,
                       struct shape shape) {
    EACH (other, selection->chosen)
        if (*other != except && (*other)->draft == draft && shape_covers((*other)->reach, shape))
            return true;
    return false;
}

struct offer {
    const struct field *field;
    double popularity, score;
};
typedef VEC(struct offer) offers;

struct widener {
    struct selection *selection;
    struct arena *arena;
    struct draft *draft;
    relation_set joins; /* that the model will have */
    offers keys, states;
};

static int compare_best_offer(const void *left, const void *right) {
    const struct offer *a = left, *b = right;
    return a->score != b->score ? (a->score < b->score) - (a->score > b->score)
                                : (a->field->id > b->field->id) - (a->field->id < b->field->id);
}

static void sort_offers(offers list) {
    if (list.len)
        qsort(list.at, list.len, sizeof *list.at, compare_best_offer);
}

static bool has_in_general(const struct need *need, const struct field *field) {
    EACH (form, need->forms)
        if (form->generality >= GENERAL_IN_CONSTANTS && !form->derived && bits_have(form->shape.fields, field->id))
            return true;
    return false;
}

static double popularity_of(const struct widener *widener, const struct field *field) {
    double count = 0;
    EACH (need, widener->selection->needs)
        count += need->draft == widener->draft && has_in_general(need, field);
    count = sqrt(count); /* a column that one report has may well be in the next */
    EACH (existing, widener->selection->existing)
        if ((*existing)->draft == widener->draft && bits_have((*existing)->shape.fields, field->id))
            return count + WEIGHT_OF_A_MARKED_FIELD;
    return count;
}

static void gather_offers(struct widener *widener) {
    struct draft *draft = widener->draft;
    widener->joins = draft->model->segmenting.relations | (draft->built ? model_all_relations(draft->built->model) : 0);
    EACH (proposal, widener->selection->chosen)
        widener->joins |= (*proposal)->draft == draft ? (*proposal)->shape.joins : 0;
    EACH (field, draft->fields) {
        double popularity = popularity_of(widener, *field);
        if (popularity > 0 && !((*field)->relations & ~widener->joins) && !bits_have(draft->faulty, (*field)->id) &&
            ((*field)->kind || estimate_values(draft, *field) <= SHARE_OF_ROWS * estimate_source_rows(draft)))
            PUSH(widener->arena, *((*field)->kind ? &widener->states : &widener->keys),
                 (struct offer){.field = *field, .popularity = popularity, .score = popularity});
    }
    sort_offers(widener->keys);
    sort_offers(widener->states);
    widener->keys.len = MIN(widener->keys.len, MOST_OFFERS);
}

static bool could_have(const struct widener *widener, const struct proposal *proposal, struct shape shape,
                       bool leniently) {
    double most = SHARE_OF_ROWS * estimate_source_rows(widener->draft);
    most = shape_count_sketches(widener->arena, widener->draft, shape) ? fmin(most, MOST_SKETCH_ROWS) : most;
    return proposal->assigned && !shape_covers(proposal->reach, shape) &&
           estimate_rows(widener->draft, shape) <= fmax(most, NEARLY_FREE * proposal->rows) &&
           proposal_could_have(widener->selection, proposal, shape, leniently);
}

static bool answers(const struct proposal *proposal, const struct need *need) {
    EACH (form, need->forms)
        if (need->draft == proposal->draft && shape_covers(proposal->reach, form->shape))
            return true;
    return false;
}

/* The planner reads the index with the fewest rows, and one that it never reads would be taken back. */
static bool would_be_read(const struct selection *selection, const struct proposal *proposal) {
    EACH (need, selection->needs) {
        bool wins = answers(proposal, need);
        for (size_t i = 0; wins && i < selection->chosen.len; i++) {
            const struct proposal *other = selection->chosen.at[i];
            wins = other == proposal || other->rows > NEARLY_FREE * proposal->rows || !answers(other, need);
        }
        if (wins)
            return true;
    }
    return false;
}

/* One that another covers still counts if it is the smallest for some query. */
void selection_keep_spare(struct selection *selection) {
    EACH (each, selection->existing) {
        struct proposal *spare = *each;
        if (!is_chosen(selection, spare->index) && selection_bytes(selection) + spare->bytes <= selection->budget &&
            (!is_covered(selection, NULL, spare->draft, spare->shape) || would_be_read(selection, spare)))
            PUSH(selection->arena, selection->chosen, spare);
    }
    selection_assign(selection);
}

static bool all_widened_would_be_read(const struct widener *widener) {
    EACH (proposal, widener->selection->chosen)
        if ((*proposal)->draft == widener->draft && (*proposal)->is_widened &&
            !would_be_read(widener->selection, *proposal))
            return false;
    return true;
}

/* Gives the index at this place the shape, if its queries stay fast and the budget allows. */
static void try_shape(struct widener *widener, struct proposal **place, struct shape shape, bool leniently) {
    struct selection *selection = widener->selection;
    struct proposal *before = *place;
    if (!could_have(widener, before, shape, leniently))
        return;
    double added = estimate_bytes(widener->draft, shape) - before->bytes;
    if (added > SHARE_FOR_A_FIELD * selection->budget ||
        selection_bytes(selection) + added > SHARE_OF_BUDGET * selection->budget)
        return;
    *place = proposal_make(selection, widener->draft, shape);
    (*place)->index = before->index;
    (*place)->is_widened = before->is_widened || leniently;
    if (!all_widened_would_be_read(widener))
        *place = before;
    selection_assign(selection);
}

/* How much of what might be asked next the index would be the first to answer: the key with any two of its own. */
static double novelty(const struct widener *widener, const struct proposal *proposal, const struct offer *offer) {
    double sum = 0;
    struct shape states = {0};
    fields held = shape_states(widener->arena, widener->draft, proposal->shape);
    EACH (state, held)
        if (state_is_a_sketch(*state))
            bits_add(widener->arena, &states.fields, (*state)->id);
    EACH (a, widener->keys) {
        for (const struct offer *b = widener->keys.at; bits_have(proposal->reach.fields, a->field->id) && b <= a; b++) {
            struct shape three = {0};
            if (!bits_have(proposal->reach.fields, b->field->id))
                continue;
            bits_unite(widener->arena, &three.fields, states.fields);
            bits_add(widener->arena, &three.fields, a->field->id);
            bits_add(widener->arena, &three.fields, b->field->id);
            bits_add(widener->arena, &three.fields, offer->field->id);
            sum += is_covered(widener->selection, proposal, widener->draft, three) ? 0 : a->popularity * b->popularity;
        }
    }
    return offer->popularity * (1 + sum);
}

/* A test of the time of day says nothing without the day. A key that no query has is taken only if it is nearly free.
 */
static bool has_a_use_for(const struct widener *widener, struct shape shape, const struct offer *offer) {
    const struct field *key = offer->field;
    fields keys = shape_keys(widener->arena, widener->draft, shape);
    bool has = key->grain || key->expr->kind == EXPR_COLUMN;
    EACH (own, keys)
        has |= (*own)->grain && (*own)->grain <= GRAIN_DAY && (*own)->relations == key->relations;
    return has && keys.len < MOST_KEYS &&
           (offer->popularity >= 1 ||
            estimate_rows(widener->draft, shape_with(widener->arena, widener->draft, shape, key)) <=
                NEARLY_FREE * estimate_rows(widener->draft, shape));
}

static struct shape with_offer(const struct widener *widener, const struct proposal *proposal,
                               const struct offer *offer) {
    return shape_with(widener->arena, widener->draft, proposal->shape, offer->field);
}

/* The most new combinations for the least growth, again and again. */
static void add_best_keys(struct widener *widener, struct proposal **place) {
    bits passed = {0};
    for (;;) {
        const struct offer *best = NULL;
        double best_score = 0;
        EACH (offer, widener->keys) {
            struct shape shape = with_offer(widener, *place, offer);
            if (bits_have(passed, offer->field->id) || !has_a_use_for(widener, (*place)->shape, offer))
                continue;
            if (!could_have(widener, *place, shape, true)) {
                bits_add(widener->arena, &passed, offer->field->id);
                continue;
            }
            double score =
                novelty(widener, *place, offer) / log2(1 + estimate_rows(widener->draft, shape) / (*place)->rows);
            best = score > best_score ? offer : best;
            best_score = fmax(score, best_score);
        }
        if (!best)
            return;
        bits_add(widener->arena, &passed, best->field->id);
        try_shape(widener, place, with_offer(widener, *place, best), true);
    }
}

static void add_cheap_keys(struct widener *widener, struct proposal **place) {
    EACH (offer, widener->keys)
        if (has_a_use_for(widener, (*place)->shape, offer))
            try_shape(widener, place, with_offer(widener, *place, offer), false);
}

static void add_joins(struct widener *widener, struct proposal **place) {
    const struct model *model = widener->draft->model;
    struct shape with_all = {.fields = (*place)->shape.fields, .joins = widener->joins};
    if (estimate_rows(widener->draft, with_all) <= NEARLY_FREE * (*place)->rows)
        try_shape(widener, place, with_all, false);
    for (size_t n = 1; n < model->relations.len; n++)
        if ((widener->joins & RELATION(n)) && estimate_values(widener->draft, model->relations.at[n].matched) == 1)
            try_shape(widener, place,
                      (struct shape){.fields = (*place)->shape.fields,
                                     .joins = (*place)->shape.joins | model->relations.at[n].needs},
                      false);
}

/* With the other states of the measure that has it. A sketch would make the index another kind of thing. */
static void add_state(struct widener *widener, struct proposal **place, const struct field *state) {
    const struct named_expr *smallest = NULL;
    struct shape shape = (*place)->shape;
    EACH (measure, widener->draft->measures)
        EACH (field, measure->fields)
            if (*field == state && (!smallest || measure->fields.len < smallest->fields.len))
                smallest = measure;
    for (size_t i = 0; smallest && i < smallest->fields.len; i++) {
        if (type_is(smallest->fields.at[i]->type, KIND_BLOB))
            return;
        shape = shape_with(widener->arena, widener->draft, shape, smallest->fields.at[i]);
    }
    if (shape_states(widener->arena, widener->draft, shape).len <= MOST_STATES_HELD)
        try_shape(widener, place, shape, false);
}

/* One that is made for a query's own constants gains nothing by more fields, and a large one pays too much. */
static bool may_widen(const struct widener *widener, const struct proposal *proposal) {
    if (proposal->draft != widener->draft || proposal->is_foreign ||
        proposal->rows > SHARE_OF_ROWS * estimate_source_rows(widener->draft))
        return false;
    for (size_t i = 0; i < widener->selection->needs.len; i++) {
        const struct need_state *state = &widener->selection->states[i];
        if (state->server == proposal && state->service.form->generality >= GENERAL_IN_CONSTANTS)
            return true;
    }
    return false;
}

static bool has_room_to_grow(const struct widener *widener, const struct proposal *proposal) {
    return 2 * proposal->rows <= SHARE_OF_ROWS * estimate_source_rows(widener->draft);
}

enum step { ADD_JOINS, ADD_BEST_KEYS_TO_A_FEW, ADD_FIRST_STATES, ADD_CHEAP_KEYS, ADD_STATES, STEP_COUNT };

static void take_step(struct widener *widener, enum step step) {
    enum { FIRST_STATES = 4 };
    size_t wide = 0;
    EACH (place, widener->selection->chosen) {
        if (step == ADD_JOINS ? (*place)->draft != widener->draft || (*place)->is_unchanged
                              : !may_widen(widener, *place))
            continue;
        if (step == ADD_JOINS)
            add_joins(widener, place);
        else if (step == ADD_CHEAP_KEYS)
            add_cheap_keys(widener, place);
        else if (step == ADD_BEST_KEYS_TO_A_FEW && (has_room_to_grow(widener, *place) && wide < MOST_WIDE_INDEXES))
            add_best_keys(widener, place);
        wide += (*place)->is_widened;
        for (size_t i = 0; i < widener->states.len; i++)
            if (step == (i < FIRST_STATES ? ADD_FIRST_STATES : ADD_STATES))
                add_state(widener, place, widener->states.at[i].field);
    }
}

/* Two may have grown to the same keys. */
static void merge_equals(struct selection *selection) {
    proposals *chosen = &selection->chosen;
    for (size_t i = 0; i < chosen->len; i++) {
        for (size_t k = i + 1; k < chosen->len; k++) {
            struct proposal *a = chosen->at[i], *b = chosen->at[k];
            if (a->draft != b->draft || a->rows != b->rows || a->is_unchanged || b->is_unchanged ||
                (a->index && b->index))
                continue;
            struct shape both = shape_union(selection->arena, a->draft, a->shape, b->shape);
            if (estimate_rows(a->draft, both) > a->rows)
                continue;
            chosen->at[i] = proposal_make(selection, a->draft, both);
            chosen->at[i]->index = a->index ? a->index : b->index;
            chosen->at[k--] = chosen->at[--chosen->len];
        }
    }
    selection_assign(selection);
}

/* The large ones grow first: they have the keys that few indexes can afford. */
static int compare_most_rows(const void *left, const void *right) {
    const struct proposal *a = *(struct proposal *const *)left, *b = *(struct proposal *const *)right;
    return a->rows != b->rows ? (a->rows < b->rows) - (a->rows > b->rows)
                              : (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

/* Only a model that gains an index anyway, so that what is built is left alone. */
void selection_widen(struct selection *selection, bool looks_ahead) {
    VEC(struct widener) wideners = {0};
    if (selection->chosen.len)
        qsort(selection->chosen.at, selection->chosen.len, sizeof(void *), compare_most_rows);
    EACH (proposal, selection->chosen) {
        struct widener widener = {.selection = selection, .arena = selection->arena, .draft = (*proposal)->draft};
        bool passes = (*proposal)->is_unchanged;
        EACH (known, wideners)
            passes |= known->draft == widener.draft;
        if (passes)
            continue;
        gather_offers(&widener);
        PUSH(selection->arena, wideners, widener);
    }
    for (enum step step = 0; step < (looks_ahead ? STEP_COUNT : ADD_JOINS + 1); step++)
        EACH (widener, wideners)
            take_step(widener, step);
    merge_equals(selection);
}
