#include "engine/plan/improvised.h"

#include "engine/sql/functions.h"

static bool hold(struct improvised *own, const struct field *field) {
    if (field)
        bits_add(own->binding.call.arena, &own->index.holds, field->id);
    return field;
}

static bool can_compute(struct improvised *own, struct expr *expr) {
    return !own->elsewhere->takes_value || own->elsewhere->takes_value(own, expr);
}

static bool hold_state(struct improvised *own, const struct field *state) {
    return state && (!own->elsewhere->takes_state || own->elsewhere->takes_state(own, state)) && hold(own, state);
}

static bool hold_states(struct improvised *own, struct expr *written) {
    struct arena *arena = own->binding.call.arena;
    struct expr *call = measure_plainly(arena, written);
    const struct measure_kind *kind =
        measure_kind_of(call, call->args.len ? bind_type(&own->binding, call->args.at[0]) : NULL);
    for (size_t i = 0; kind && i < MOST_STATES && kind->states[i]; i++)
        if (!hold_state(own, bind_state_field(&own->binding, "", kind->states[i],
                                              measure_state_args(arena, kind, call, call->filter))))
            return false;
    return kind;
}

static bool hold_parts(struct improvised *own, struct expr *expr) {
    bool aggregates = expr_find_trait(expr, FUNCTION_AGGREGATE),
         on_fact = !expr_reaches_outside(expr) && !expr_find_trait(expr, FUNCTION_VOLATILE | FUNCTION_CLOCK);
    if (on_fact && (call_traits(expr) & FUNCTION_AGGREGATE))
        return hold_states(own, expr);
    if (on_fact && !aggregates && expr_relations(expr) && can_compute(own, expr) &&
        hold(own, bind_value_field(&own->binding, "", expr)))
        return true;
    for (size_t i = 0; i < expr_operand_count(expr); i++)
        if (!hold_parts(own, *expr_operand(expr, i)))
            return false;
    return true;
}

static bool improvise(struct improvised *own, const struct elsewhere *elsewhere, struct block *block,
                      size_t fact_input) {
    static const struct index_def def = {.name = "partials"};
    struct arena *arena = block->call.arena;
    struct model_def *model_def =
        arena_copy(arena, &(struct model_def){.fact = block->inputs.at[fact_input].table->def->key}, sizeof *model_def);
    struct model *model =
        model_bind(block->call, (struct model_sources){.project = block->bound->def, .tables = block->bound->tables},
                   "", model_def);
    if (!model)
        return false;
    *own = (struct improvised){
        .binding = {block->call, model}, .index = {.def = &def, .joins = FACT}, .elsewhere = elsewhere};
    model->indexes.at = &own->index;
    struct model_coverage *coverage =
        arena_copy(arena, &(struct model_coverage){.model = model, .indexes = NEW(arena, struct index_coverage)},
                   sizeof *coverage);
    struct join_match *match = join_match_make(block, coverage, fact_input, 0);
    exprs others = {0};
    bool ok = hold(own, model->row_count);
    EACH (conjunct, match->conjuncts) {
        bool stays = expr_reaches_outside(*conjunct) || expr_find_trait(*conjunct, FUNCTION_CLOCK) ||
                     !can_compute(own, *conjunct);
        if (stays)
            PUSH(arena, others, *conjunct);
        else
            PUSH(arena, own->filters, *conjunct);
        ok = ok && (!stays || hold_parts(own, *conjunct));
    }
    match->conjuncts = others;
    match->rules.len = 0; /* the other engine's scans have them */
    EACH (input, match->outside)
        EACH (condition, input->on)
            ok = ok && hold_parts(own, *condition);
    expr_places places = query_expressions(arena, &match->clauses);
    EACH (place, places)
        ok = ok && hold_parts(own, **place);
    own->candidate =
        (struct candidate){.match = match, .rewriter = {.arena = arena, .match = match, .index = &own->index}};
    return ok && candidate_rewrite(&own->candidate);
}

/* It may not be the optional side of a join. */
static ptrdiff_t choose_fact(const struct block *block, const struct elsewhere *elsewhere) {
    ptrdiff_t chosen = -1;
    int64_t most = 0;
    EACH (input, block->inputs) {
        if (!input->table || input->left || input->table->problem || table_bytes(input->table) < most ||
            !elsewhere->takes_table(elsewhere->context, input->table))
            continue;
        chosen = input - block->inputs.at;
        most = table_bytes(input->table);
    }
    return chosen;
}

static bool compute(struct improvised *own) {
    struct arena *arena = own->binding.call.arena;
    struct cuboid *written = NEW(arena, struct cuboid);
    written->paths = own->elsewhere->compute(own->elsewhere->context, own);
    PUSH(arena, own->candidate.whole, written);
    return written->paths.len;
}

bool improvised_push_down(struct plan_request request, const struct elsewhere *elsewhere, struct query *statement) {
    struct arena *arena = request.call.arena;
    const struct bound_project *bound = request.snapshot->bound;
    queries all = query_all(arena, statement);
    struct improvised *each = NEW_ARRAY(arena, struct improvised, all.len);
    bits computed = {0};
    for (size_t i = 0; i < all.len; i++) {
        struct block *block = arena_copy(arena, &(struct block){.call = request.call, .bound = bound}, sizeof *block);
        ptrdiff_t fact = all.at[i]->from && block_read(block, all.at[i], all.at[i] != statement) && block->aggregates
                             ? choose_fact(block, elsewhere)
                             : -1;
        if (fact >= 0 && improvise(&each[i], elsewhere, block, (size_t)fact) && compute(&each[i]))
            bits_add(arena, &computed, i);
    }
    for (size_t i = 0; i < all.len; i++) {
        if (bits_have(computed, i)) {
            candidate_finish(&each[i].candidate);
            *all.at[i] = each[i].candidate.query;
        }
    }
    return computed.len;
}
