/* Which of an index's cuboids a candidate reads, and which slices it must take from the source. A cuboid is read when:
 *  (1) it knows each join that the query makes, as that lookup table is now;
 *  (2) no join that the query leaves out has multiplied its rows;
 *  (3) all its rows pass the conditions that it cannot test, or it can tell the periods in which they do. */
#include "engine/plan/match.h"

#include "base/text.h"
#include "engine/sql/types.h"

#define SOURCE_ROW_COST 4.0
#define WORTH_GROUPING_EARLY                                                                                           \
    0.5 /* share of the rows that is left; grouping also keeps a join from filtering the scan */
#define EQUALITY_SHARE 0.5
enum { BYTES_FOR_A_ROW = 20 };
/* What a row costs beyond being read and grouped, which is 1. */
#define SKETCH_MERGE_COST 25.0
#define SKETCH_ADD_COST 3.0
#define JOIN_COST 0.7
#define COUNTS_BYTE_COST 2.5 /* counts by value are merged value by value */

static const char *alias_of_first(const struct model *model, relation_set relations) {
    return model->relations.at[__builtin_ctzll(relations)].alias;
}

static bool joins_fit(struct candidate *candidate, const struct cuboid *cuboid) {
    const struct join_match *match = candidate->match;
    relation_set unknown = match->absorbed & ~cuboid->joins, multiplied = cuboid->batch->multiplied & ~match->absorbed;
    if (unknown) { /* (1) */
        candidate->rewriter.lacking = unknown;
        return rewrite_fail(&candidate->rewriter, REFUSED_LOOKUP_CHANGED,
                            "%s has changed since it was built; build again",
                            alias_of_first(match->coverage->model, unknown));
    }
    if (multiplied) /* (2) */
        return rewrite_fail(
            &candidate->rewriter, REFUSED_JOIN_REPEATS,
            "its join to %s repeats fact rows, and the query does not make that join; add a model without it",
            alias_of_first(match->coverage->model, multiplied));
    return true;
}

static bool passes_residual(const struct candidate *candidate, const struct verdicts *verdicts, size_t slice) {
    exprs conjuncts = candidate->match->conjuncts;
    EACH (residual, candidate->residual)
        for (size_t i = 0; i < conjuncts.len; i++)
            if (conjuncts.at[i] == *residual && !bits_have(verdicts->passed[i], slice))
                return false;
    return true;
}

const struct field *candidate_period(const struct candidate *candidate) {
    const struct model *model = candidate->match->coverage->model;
    return rewrite_period_field(&candidate->rewriter, model->segmenting.time,
                                model->def->segments.every == PERIOD_YEAR ? GRAIN_QUARTER : GRAIN_DAY);
}

static bool tells_periods(struct candidate *candidate) {
    const struct field *period = candidate_period(candidate);
    return period && match_whole_period_passes(candidate->match, candidate->residual, period->grain, period->expr);
}

static void leave_to_source(struct candidate *candidate, const struct verdicts *verdicts, positions slices,
                            positions *into) {
    EACH (slice, slices) {
        if (bits_have(verdicts->pruned, *slice))
            continue;
        PUSH(candidate->rewriter.arena, *into, *slice);
        candidate->cost += SOURCE_ROW_COST * (double)candidate->match->coverage->slices.at[*slice].record->rows;
    }
}

static void place_cuboid(struct candidate *candidate, const struct verdicts *verdicts, const struct cuboid *cuboid,
                         double share) {
    struct arena *arena = candidate->rewriter.arena;
    bool pruned = true, passes = true;
    EACH (slice, cuboid->batch->slices) {
        pruned &= bits_have(verdicts->pruned, *slice);
        passes &= passes_residual(candidate, verdicts, *slice);
    }
    if (pruned)
        return;
    bool fits = joins_fit(candidate, cuboid);
    if (fits && passes) {
        PUSH(arena, candidate->whole, cuboid);
    } else if (fits && tells_periods(candidate)) { /* (3) */
        PUSH(arena, candidate->by_period, cuboid);
        leave_to_source(candidate, verdicts, cuboid->batch->slices, &candidate->edges_from_source);
    } else {
        candidate->rewriter.reason = fits ? candidate->residual_reason : candidate->rewriter.reason;
        leave_to_source(candidate, verdicts, cuboid->batch->slices, &candidate->from_source);
        return;
    }
    candidate->unmatched |= cuboid->batch->unmatched;
    candidate->cost += share * (double)cuboid->record->rows;
}

/* A cuboid is sorted, so an equality on its leading keys skips most of it. */
static double share_read(const struct candidate *candidate) {
    const struct index *index = candidate->rewriter.index;
    double share = 1;
    for (size_t i = 0; i < index->sort_key_count; i++) {
        bool fixed = false;
        EACH (conjunct, candidate->match->conjuncts)
            if ((*conjunct)->kind == EXPR_IN || expr_is(*conjunct, EXPR_OPERATOR, "="))
                fixed |= text_equal((*conjunct)->args.at[0]->key, index->keys.at[i]->key) ||
                         text_equal((*conjunct)->args.at[1]->key, index->keys.at[i]->key);
        if (!fixed)
            break;
        share *= EQUALITY_SHARE;
    }
    return share;
}

const struct index_coverage *candidate_coverage(const struct candidate *candidate) {
    const struct model_coverage *coverage = candidate->match->coverage;
    return &coverage->indexes[candidate->rewriter.index - coverage->model->indexes.at];
}

source_files candidate_unsurveyed(const struct candidate *candidate) {
    return candidate_coverage(candidate)->as_built ? (source_files){0} : candidate->match->coverage->unsurveyed;
}

bool candidate_reads_source(const struct candidate *candidate) {
    return candidate->from_source.len || candidate->edges_from_source.len || candidate_unsurveyed(candidate).len;
}

/* Whatever it takes from the source costs the same either way, so only its cuboids and their slices are weighed. */
bool candidate_is_slower(const struct candidate *candidate) {
    const struct join_match *match = candidate->match;
    double sketches = 0, cuboid_rows = 0, source_rows = 0, bytes = 0;
    bool has_counts = false;
    EACH (field, candidate->rewriter.used) {
        sketches += (*field)->kind && type_is((*field)->type, KIND_BLOB);
        has_counts |= (*field)->kind == &state_counts;
    }
    EACH (cuboid, candidate->whole) {
        EACH (file, (*cuboid)->record->files)
            bytes += has_counts ? (double)file->bytes : 0;
        cuboid_rows += (double)(*cuboid)->record->rows;
        EACH (slice, (*cuboid)->batch->slices)
            source_rows += (double)match->coverage->slices.at[*slice].record->rows;
    }
    if (match->block->is_aggregated_early && source_rows >= FEWEST_ROWS_TO_WEIGH &&
        !candidate_coverage(candidate)->as_built && !match->conjuncts.len &&
        cuboid_rows > WORTH_GROUPING_EARLY * source_rows)
        return true;
    double joins = __builtin_popcountll(match->absorbed & ~FACT);
    return source_rows >= FEWEST_ROWS_TO_WEIGH && !candidate_coverage(candidate)->as_built &&
           share_read(candidate) * (cuboid_rows * (1 + sketches * SKETCH_MERGE_COST) + bytes * COUNTS_BYTE_COST) >
               source_rows * (1 + sketches * SKETCH_ADD_COST + joins * JOIN_COST);
}

bool candidate_choose_cuboids(struct candidate *candidate) {
    const struct index_coverage *index_coverage = candidate_coverage(candidate);
    struct rewriter *rewriter = &candidate->rewriter;
    rewriter->lacking = 0;
    rewrite_fail(rewriter, REFUSED_UNBUILT,
                 "it is not built for the data that the query reads, or that has changed since; run cuboidfs build");
    if (!index_coverage->cuboids.len)
        return false;
    const struct verdicts *verdicts = match_verdicts(candidate->match);
    double share = share_read(candidate);
    EACH (cuboid, index_coverage->cuboids)
        place_cuboid(candidate, verdicts, *cuboid, share);
    leave_to_source(candidate, verdicts, index_coverage->missing, &candidate->from_source);
    source_files unsurveyed = candidate_unsurveyed(candidate);
    EACH (file, unsurveyed)
        candidate->cost += SOURCE_ROW_COST * (double)(*file)->part->size / BYTES_FOR_A_ROW;
    relation_set unjoined = candidate->match->coverage->model->segmenting.relations & ~candidate->match->absorbed;
    if (unjoined && candidate->from_source.len) /* the rows of those segments cannot be picked out */
        return false;
    return !candidate_reads_source(candidate) ||
           (!index_coverage->as_built && (candidate->whole.len || candidate->by_period.len));
}
