#include "engine/advice/needs.h"

#include "engine/plan/split.h"
#include <string.h>

void questions_add(struct drafts *drafts, const struct demand *demand, questions *list) {
    struct arena *arena = drafts->call.arena;
    bool reads_clock = false;
    struct query *statement = demand_bind(drafts->call, drafts->real->bound, demand, &reads_clock);
    if (!statement)
        return;
    correlate_subqueries(drafts->call, &drafts->bound, statement);
    queries all = query_all(arena, statement);
    EACH (query, all) {
        struct block *block =
            arena_copy(arena, &(struct block){.call = drafts->call, .bound = &drafts->bound}, sizeof *block);
        if ((*query)->from && block_read(block, *query, *query != statement) &&
            (block->aggregates || block_ignores_repeats(block))) {
            block_fold_times(block);
            PUSH(arena, *list, (struct question){.demand = demand, .block = block, .reads_clock = reads_clock});
        }
    }
}

questions questions_split(struct drafts *drafts, questions list) {
    questions parts = {0};
    EACH (question, list) {
        struct split split;
        struct question own = *question;
        if (!block_split(question->block, &drafts->snapshot, &split)) {
            PUSH(drafts->call.arena, parts, own);
            continue;
        }
        EACH (part, split.parts) {
            own.block = part->block;
            PUSH(drafts->call.arena, parts, own);
        }
    }
    return parts;
}

/* A draft, on one of a block's inputs. */
struct seat {
    struct draft *draft;
    size_t input;
    struct join_match *match;
    int64_t rows; /* of the tables that it takes in */
};
typedef VEC(struct seat) seats;

static bool fits(struct seat seat, const struct index *index) {
    const struct block *block = seat.match->block;
    for (relation_set kept_out = 0;;) {
        struct join_match *match =
            kept_out ? join_match_make(block, &seat.draft->coverage, seat.input, kept_out) : seat.match;
        struct candidate candidate = {.match = match,
                                      .rewriter = {.arena = block->call.arena, .match = match, .index = index}};
        if (candidate_rewrite(&candidate))
            return !candidate.residual.len || candidate_period(&candidate);
        relation_set more = candidate.rewriter.lacking & match->absorbed & ~FACT;
        if (!more)
            return false;
        kept_out |= more;
    }
}

static bool is_answered(struct need_finder *finder, struct seat seat) {
    EACH (index, seat.draft->model->indexes) {
        bool is_given = !index->def->is_auto || finder->leaves_marked || !seat.draft->may_index;
        if (is_given && index->def->enabled && seat.draft->model->def->enabled && fits(seat, index)) {
            map_put(&finder->given, index->full_name, index);
            return true;
        }
    }
    return false;
}

/* The one that takes in the most comes first; then the smaller fact table; then what a person has written. */
static int compare_best_seat(const void *left, const void *right) {
    const struct seat *a = left, *b = right;
    int64_t facts_a = files_rows(draft_fact(a->draft)->files), facts_b = files_rows(draft_fact(b->draft)->files);
    if (a->rows != b->rows)
        return a->rows > b->rows ? -1 : 1;
    if (facts_a != facts_b)
        return facts_a < facts_b ? -1 : 1;
    if (a->draft->may_define != b->draft->may_define)
        return a->draft->may_define ? 1 : -1;
    if (!a->draft->built != !b->draft->built)
        return a->draft->built ? -1 : 1;
    return a->input != b->input ? (a->input > b->input) - (a->input < b->input)
                                : strcmp(a->draft->name, b->draft->name);
}

static seats seats_of(struct drafts *drafts, const struct block *block) {
    seats found = {0};
    for (size_t i = 0; i < block->inputs.len; i++) {
        EACH (draft, drafts->list) {
            if (block->inputs.at[i].table != draft_fact(*draft) || block->inputs.at[i].left)
                continue;
            struct seat seat = {
                .draft = *draft, .input = i, .match = join_match_make(block, &(*draft)->coverage, i, 0)};
            for (size_t n = 0; n < (*draft)->model->relations.len; n++)
                seat.rows +=
                    seat.match->absorbed & RELATION(n) ? files_rows((*draft)->model->relations.at[n].table->files) : 0;
            if (!((*draft)->repeats & ~seat.match->absorbed))
                PUSH(drafts->call.arena, found, seat);
        }
    }
    if (found.len)
        qsort(found.at, found.len, sizeof *found.at, compare_best_seat);
    return found;
}

/* A restricted reader's conditions are never run on the rows that the reader may not see. */
static void add_filters(struct arena *arena, const struct join_match *match, struct need *need) {
    EACH (conjunct, match->conjuncts) {
        if (need->demand->is_restricted || !expr_relations(*conjunct) || expr_reaches_outside(*conjunct))
            continue;
        need->filter = expr_and(arena, need->filter, *conjunct);
        if (expr_is_about_time(need->draft->model, *conjunct))
            need->time_filter = expr_and(arena, need->time_filter, *conjunct);
    }
}

/* An index on a lookup table would leave the facts to be read, so only the best seat's input counts. */
void needs_find(struct need_finder *finder, struct question question) {
    seats all = seats_of(finder->drafts, question.block);
    EACH (seat, all)
        if (seat->input == all.at[0].input && is_answered(finder, *seat))
            return;
    EACH (seat, all) {
        struct need need = {.demand = question.demand,
                            .draft = seat->draft,
                            .joins = seat->match->absorbed,
                            .is_aggregated_early = question.block->is_aggregated_early};
        if (seat->input != all.at[0].input || !seat->draft->may_index ||
            !(need.forms = forms_of(finder->drafts, seat->draft, question, seat->input)).len)
            continue;
        add_filters(finder->drafts->call.arena, seat->match, &need);
        PUSH(finder->drafts->call.arena, finder->found, need);
        return;
    }
}
