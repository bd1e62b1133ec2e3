/* Walking a statement from the outside in, and choosing an index for each block. */
#include "engine/plan/match.h"

#include "base/text.h"
#include "engine/sql/functions.h"

#include "engine/plan/split.h"
#include <string.h>

typedef VEC(struct candidate *) candidates;

struct replacement {
    struct query *query, *by;
    candidates candidates; /* one; or those of a split block's parts */
};

struct planner {
    struct plan_request request;
    struct arena *arena;
    struct query *statement;
    struct plan plan;
    struct map visited, made, rejected; /* the first two by address; `made` are parts of split blocks */
    VEC(struct replacement) replacements;
    int row_order_matters; /* -1 until it is known */
};

static void reject(struct planner *planner, const struct index *index, struct refusal reason) {
    if (map_get(&planner->rejected, index->full_name))
        return;
    map_put(&planner->rejected, index->full_name, reason.text);
    PUSH(planner->arena, planner->plan.rejected, (struct rejection){.index = index->full_name, .reason = reason});
}

static void reject_all(struct planner *planner, const struct table *fact, struct refusal reason) {
    EACH (entry, planner->request.snapshot->bound->models)
        if (entry->model && entry->model->relations.at[0].table == fact)
            EACH (index, entry->model->indexes)
                reject(planner, index, reason);
}

static bool joins_by_position(const struct from *from) {
    return from &&
           (from->sample || (from->kind == FROM_JOIN && (from->join == JOIN_OTHER || joins_by_position(from->left) ||
                                                         joins_by_position(from->right))));
}

/* A detail index has the source's rows in another order. */
static bool row_order_matters(struct planner *planner) {
    queries all = planner->row_order_matters < 0 ? query_all(planner->arena, planner->statement) : (queries){0};
    planner->row_order_matters = MAX(planner->row_order_matters, 0);
    EACH (each, all) {
        struct query *query = *each;
        expr_places places = query_expressions(planner->arena, query);
        bool limits = query->limit || query->offset,
             outer_keeps_order = query != planner->statement && query->order.len && !limits;
        planner->row_order_matters |= (limits && !query->order.len) || outer_keeps_order || query->distinct_on.len ||
                                      query->sample || joins_by_position(query->from);
        EACH (place, places)
            planner->row_order_matters |= expr_find(**place, expr_sees_row_order, NULL) != NULL;
    }
    return planner->row_order_matters;
}

struct join_matches {
    const struct block *block;
    const struct model_coverage *coverage;
    size_t fact_input;
    struct map made; /* by the joins kept out */
};

static struct join_match *match_without(struct join_matches *matches, relation_set kept_out) {
    const char *key = arena_printf(matches->made.arena, "%llx", (unsigned long long)kept_out);
    if (!map_get(&matches->made, key))
        map_put(&matches->made, key, join_match_make(matches->block, matches->coverage, matches->fact_input, kept_out));
    return map_get(&matches->made, key);
}

/* A lookup whose columns the index lacks may still be joined at run time, if the index has the join's key. */
static struct candidate *try_index(struct planner *planner, struct join_matches *matches, const struct index *index,
                                   struct refusal *reason) {
    struct candidate *candidate = NEW(planner->arena, struct candidate);
    for (relation_set kept_out = 0;;) {
        struct join_match *match = match_without(matches, kept_out);
        *candidate = (struct candidate){.match = match,
                                        .rewriter = {.arena = planner->arena, .match = match, .index = index},
                                        .derives = kept_out != 0};
        if (candidate_rewrite(candidate) && candidate_choose_cuboids(candidate))
            return candidate;
        *reason = kept_out ? *reason : candidate->rewriter.reason;
        relation_set more = candidate->rewriter.lacking & match->absorbed & ~FACT;
        if (!more)
            return NULL;
        kept_out |= more;
    }
}

/* What rules an index out whatever the block asks. */
static struct refusal refuse_outright(struct planner *planner, const struct model *model, const struct index *index) {
    if (!model->def->enabled)
        return (struct refusal){.code = REFUSED_DISABLED, .text = "its model has \"enabled\": false"};
    if (!index->def->enabled)
        return (struct refusal){.code = REFUSED_DISABLED, .text = "it has \"enabled\": false"};
    if (index->def->detail && row_order_matters(planner))
        return (struct refusal){
            .code = REFUSED_ROW_ORDER,
            .text = "the answer may depend on the order of the source's rows, which a detail index does not keep"};
    return (struct refusal){0};
}

static bool may_use_the_source(const struct planner *planner) {
    return !planner->request.hints.require_index && planner->request.snapshot->bound->def->settings.pushdown;
}

static void try_model(struct planner *planner, struct join_matches *matches, candidates *found) {
    const struct model *model = matches->coverage->model;
    EACH (index, model->indexes) {
        if (cancel_fired(planner->request.call.cancel))
            return;
        struct refusal reason = refuse_outright(planner, model, index);
        struct candidate *candidate = reason.text ? NULL : try_index(planner, matches, index, &reason);
        if (candidate && may_use_the_source(planner) && candidate_is_slower(candidate))
            reject(planner, index,
                   (struct refusal){.code = REFUSED_SLOWER,
                                    .text = "it could answer, but has so many rows that the source is faster"});
        else if (candidate)
            PUSH(planner->arena, *found, candidate);
        else
            reject(planner, index, reason);
    }
}

static const char *const merits[] = {"the model_priority hint prefers %s",
                                     "the model of %s has a higher priority",
                                     "%s is an aggregate index, and those come first",
                                     "%s needs nothing from the source",
                                     "%s is in the query's own model",
                                     "%s needs no lookup table at run time",
                                     "%s reads no more rows"};

static void rate(const struct planner *planner, const struct candidate *candidate, double rating[COUNT_OF(merits)]) {
    const struct model *model = candidate->match->coverage->model;
    strings hinted = planner->request.hints.model_priority;
    size_t place = 0;
    while (place < hinted.len && !name_equal(hinted.at[place], model->name))
        place++;
    double own[] = {-(double)place,
                    (double)model->def->priority,
                    !candidate->rewriter.index->def->detail,
                    !candidate_reads_source(candidate),
                    text_equal(model->name, planner->request.home_model),
                    !candidate->derives,
                    -candidate->cost};
    memcpy(rating, own, sizeof own);
}

/* The first merit in which they differ, or the last. */
static size_t deciding_merit(const struct planner *planner, const struct candidate *a, const struct candidate *b,
                             bool *a_wins) {
    double of_a[COUNT_OF(merits)], of_b[COUNT_OF(merits)];
    rate(planner, a, of_a);
    rate(planner, b, of_b);
    size_t merit = 0;
    while (merit + 1 < COUNT_OF(merits) && of_a[merit] == of_b[merit])
        merit++;
    *a_wins = of_a[merit] > of_b[merit];
    return merit;
}

static struct candidate *choose(struct planner *planner, candidates found) {
    struct candidate *best = found.len ? found.at[0] : NULL;
    bool wins;
    EACH (candidate, found) {
        deciding_merit(planner, *candidate, best, &wins);
        best = wins ? *candidate : best;
    }
    EACH (candidate, found) {
        const char *merit = merits[deciding_merit(planner, best, *candidate, &wins)], *hole = strstr(merit, "%s");
        if (*candidate == best)
            continue;
        const char *text = arena_printf(planner->arena, "it could answer, but %.*s%s%s", (int)(hole - merit), merit,
                                        best->rewriter.index->full_name, hole + 2);
        reject(planner, (*candidate)->rewriter.index, (struct refusal){.code = REFUSED_OUTRANKED, .text = text});
    }
    return best;
}

static struct block *read_block(struct planner *planner, struct query *query) {
    const struct bound_project *bound = planner->request.snapshot->bound;
    struct block *block = NEW(planner->arena, struct block);
    *block = (struct block){.call = planner->request.call, .bound = bound};
    if (block_read(block, query, query != planner->statement))
        return block;
    froms leaves = query_leaves(planner->arena, query);
    EACH (input, block->inputs)
        reject_all(planner, input->table, block->refusal);
    EACH (leaf, leaves)
        if ((*leaf)->kind == FROM_TABLE)
            reject_all(planner, bound_table(bound, (*leaf)->schema, (*leaf)->name), block->refusal);
    return NULL;
}

static struct candidate *match_block(struct planner *planner, const struct block *block) {
    const struct snapshot *snapshot = planner->request.snapshot;
    candidates found = {0};
    for (size_t i = 0; i < block->inputs.len; i++) {
        const struct input *input = &block->inputs.at[i];
        for (size_t m = 0; !input->left && m < snapshot->bound->models.len; m++)
            if (snapshot->coverages[m] && snapshot->coverages[m]->model->relations.at[0].table == input->table)
                try_model(planner,
                          &(struct join_matches){.block = block,
                                                 .coverage = snapshot->coverages[m],
                                                 .fact_input = i,
                                                 .made.arena = planner->arena},
                          &found);
    }
    struct candidate *chosen = choose(planner, found);
    if (chosen)
        candidate_finish(chosen);
    return chosen;
}

static void mark_made(struct planner *planner, struct query *query) {
    map_put(&planner->made, address_key(planner->arena, query), query);
    if (query->set_operation) {
        mark_made(planner, query->left);
        mark_made(planner, query->right);
    }
}

/* A block is split if more of its parts have an index than it has as a whole. */
static struct replacement answer_block(struct planner *planner, const struct block *block) {
    struct arena *arena = planner->arena;
    struct candidate *whole = match_block(planner, block);
    struct replacement as_a_whole = {.by = whole ? &whole->query : NULL}, in_parts = {0};
    struct split split;
    if (whole)
        PUSH(arena, as_a_whole.candidates, whole);
    if (!block_split(block, planner->request.snapshot, &split))
        return as_a_whole;
    EACH (part, split.parts) {
        struct candidate *chosen = match_block(planner, part->block);
        *part->query = chosen ? chosen->query : block_query(part->block);
        if (chosen)
            PUSH(arena, in_parts.candidates, chosen);
    }
    if (in_parts.candidates.len <= as_a_whole.candidates.len)
        return as_a_whole;
    EACH (input, split.outer.inputs)
        if (input->from && input->from != block->inputs.at[input - split.outer.inputs.at].from)
            mark_made(planner, input->from->query);
    struct query outer = block_query(&split.outer);
    in_parts.by = arena_copy(arena, &outer, sizeof outer);
    return in_parts;
}

static bool reads_tables(const struct block *block) {
    EACH (input, block->inputs)
        if (input->table)
            return true;
    return false;
}

/* The tree stays as written until all is matched, since blocks look into the queries around them. */
static void visit(struct planner *planner, struct query *query) {
    const char *key = address_key(planner->arena, query);
    if (map_get(&planner->visited, key) || cancel_fired(planner->request.call.cancel))
        return;
    map_put(&planner->visited, key, query);
    struct block *block = query->from && !map_get(&planner->made, key) ? read_block(planner, query) : NULL;
    if (block && planner->request.snapshot->bound->models.len)
        block_fold_times(block);
    struct replacement replacement = block ? answer_block(planner, block) : (struct replacement){0};
    replacement.query = query;
    if (replacement.by)
        PUSH(planner->arena, planner->replacements, replacement);
    else if (block && !reads_tables(block))
        query->resolved = arena_copy(planner->arena, (struct query[]){block_query(block)}, sizeof *query);
    queries children = query_children(planner->arena, replacement.by ? replacement.by : query);
    EACH (child, children)
        visit(planner, *child);
}

/* A table that is scanned twice counts its rows once. */
static void note_table(struct planner *planner, struct scanned scanned) {
    const struct grant *grant = access_grant(planner->request.snapshot->bound, scanned.table);
    scanned.rows = grant && !grant->rows ? scanned.rows : -1;
    EACH (known, planner->plan.scanned) {
        if (known->table == scanned.table) {
            known->rows = MAX(known->rows, scanned.rows);
            known->files = scanned.table->files;
            return;
        }
    }
    PUSH(planner->arena, planner->plan.scanned, scanned);
}

static struct scanned whole_table(const struct table *table) {
    return (struct scanned){.table = table, .files = table->files, .rows = files_rows(table->files)};
}

static void add_slices(const struct candidate *candidate, positions slices, struct scanned *scanned) {
    EACH (number, slices) {
        const struct slice *slice = &candidate->match->coverage->slices.at[*number];
        scanned->rows += slice->record->rows;
        if (!scanned->files.len || scanned->files.at[scanned->files.len - 1] != slice->file)
            PUSH(candidate->rewriter.arena, scanned->files, slice->file);
    }
}

static struct scanned facts_from_source(const struct candidate *candidate) {
    struct scanned scanned = {.table = candidate->match->coverage->model->relations.at[0].table,
                              .files = candidate_unsurveyed(candidate)};
    scanned.files.cap = scanned.files.len; /* so that adding to it makes a copy */
    scanned.rows = files_rows(scanned.files);
    add_slices(candidate, candidate->from_source, &scanned);
    add_slices(candidate, candidate->edges_from_source, &scanned);
    return scanned;
}

static void note_segments(const struct model_coverage *coverage, positions slices, struct map *names) {
    EACH (slice, slices)
        map_put(names, coverage->slices.at[*slice].record->segment, coverage);
}

static void count_segments(struct planner *planner, const struct candidate *candidate) {
    const struct model_coverage *coverage = candidate->match->coverage;
    const struct index_coverage *index_coverage = candidate_coverage(candidate);
    struct map read = {.arena = planner->arena}, from_source = read, touched = read, all = read;
    for (cuboid_list list = candidate->whole, rest = candidate->by_period; list.len || rest.len;
         list = rest, rest.len = 0)
        EACH (cuboid, list) {
            map_put(&read, (*cuboid)->batch->record->segment, coverage);
            map_put(&touched, (*cuboid)->batch->record->segment, coverage);
        }
    note_segments(coverage, candidate->from_source, &from_source);
    note_segments(coverage, candidate->edges_from_source, &from_source);
    note_segments(coverage, candidate->from_source, &touched);
    note_segments(coverage, candidate->from_source, &all);
    note_segments(coverage, index_coverage->missing, &all);
    EACH (cuboid, index_coverage->cuboids)
        map_put(&all, (*cuboid)->batch->record->segment, coverage);
    planner->plan.segments.read += read.len;
    planner->plan.segments.pruned += all.len - touched.len;
    planner->plan.segments.from_source += from_source.len + (candidate_unsurveyed(candidate).len > 0);
}

static bool note_replacement(struct planner *planner, const struct candidate *candidate) {
    const struct model *model = candidate->match->coverage->model;
    if (!texts_contain(planner->plan.indexes, candidate->rewriter.index->full_name))
        PUSH(planner->arena, planner->plan.indexes, candidate->rewriter.index->full_name);
    planner->plan.as_built |= candidate_coverage(candidate)->as_built;
    count_segments(planner, candidate);
    for (size_t n = 0; candidate_reads_source(candidate) && n < model->relations.len; n++)
        if (candidate->match->absorbed & RELATION(n))
            note_table(planner, n ? whole_table(model->relations.at[n].table) : facts_from_source(candidate));
    return candidate_reads_source(candidate);
}

/* Whether these are fact rows. A table that some model looks up is not counted as one. */
static bool note_source_table(struct planner *planner, const struct table *table) {
    bool is_fact = false, is_lookup = false;
    if (!table)
        return false;
    EACH (entry, planner->request.snapshot->bound->models)
        for (size_t n = 0; entry->model && n < entry->model->relations.len; n++)
            *(n ? &is_lookup : &is_fact) |= entry->model->relations.at[n].table == table;
    note_table(planner, whole_table(table));
    if (!is_lookup && (is_fact || !planner->plan.indexes.len))
        planner->plan.missed = table;
    return is_fact && !is_lookup;
}

static struct planner planner_for(struct plan_request request, struct query *statement) {
    struct arena *arena = request.call.arena;
    return (struct planner){.request = request,
                            .arena = arena,
                            .statement = statement,
                            .plan.route = ROUTE_SOURCE,
                            .visited.arena = arena,
                            .made.arena = arena,
                            .rejected.arena = arena,
                            .row_order_matters = -1};
}

struct plan plan_statement(struct plan_request request, struct query *statement) {
    struct planner planner = planner_for(request, statement);
    correlate_subqueries(request.call, request.snapshot->bound, statement);
    visit(&planner, statement);
    bool reads_facts = false;
    EACH (replacement, planner.replacements) {
        *replacement->query = *replacement->by;
        EACH (candidate, replacement->candidates)
            reads_facts |= note_replacement(&planner, *candidate);
    }
    queries all = query_all(planner.arena, statement);
    EACH (query, all) {
        froms leaves = query_leaves(planner.arena, *query);
        EACH (leaf, leaves) {
            const struct table *table = (*leaf)->kind == FROM_TABLE
                                            ? bound_table(request.snapshot->bound, (*leaf)->schema, (*leaf)->name)
                                            : NULL;
            reads_facts |= note_source_table(&planner, table);
            reject_all(
                &planner, table,
                (struct refusal){
                    .code = REFUSED_FORM,
                    .text =
                        "the fact table is on the optional side of an outer join, and cannot be aggregated before it"});
        }
    }
    size_t kept = 0;
    EACH (rejection, planner.plan.rejected)
        if (!texts_contain(planner.plan.indexes, rejection->index))
            planner.plan.rejected.at[kept++] = *rejection;
    planner.plan.rejected.len = kept;
    if (planner.replacements.len)
        planner.plan.route = reads_facts ? ROUTE_MIXED : ROUTE_INDEX;
    return planner.plan;
}

struct plan plan_pushdown(struct plan_request request, const struct mentions *mentions, struct refusal reason) {
    struct planner planner = planner_for(request, NULL);
    EACH (name, mentions->tables) {
        const struct table *table =
            bound_table(request.snapshot->bound, name_equal(name->schema, "memory") ? NULL : name->schema, name->name);
        note_source_table(&planner, table);
        reject_all(&planner, table, reason);
    }
    return planner.plan;
}

struct plan_summary plan_summarize(struct arena *arena, const struct plan *plan) {
    struct plan_summary summary = {.route = plan->route, .as_built = plan->as_built, .segments = plan->segments};
    EACH (name, plan->indexes)
        PUSH(arena, summary.indexes, arena_text(arena, *name));
    EACH (each, plan->rejected) {
        struct refusal reason = {.code = each->reason.code, .text = arena_text(arena, each->reason.text)};
        PUSH(arena, summary.rejected, (struct rejection){.index = arena_text(arena, each->index), .reason = reason});
    }
    EACH (each, plan->scanned)
        PUSH(arena, summary.scanned,
             (struct scanned_rows){.table = arena_text(arena, each->table->def->key), .rows = each->rows});
    return summary;
}
