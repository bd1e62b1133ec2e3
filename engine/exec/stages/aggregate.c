/* Aggregates, and grouping rows for them. */
#include "engine/exec/stages/steps.h"

#include <string.h>

struct datum aggregate_input(struct evaluation *evaluation, const struct aggregate *aggregate,
                             const struct datum *row) {
    bool computes =
        aggregate->kind == AGGREGATE_SUM || aggregate->kind == AGGREGATE_AVERAGE || aggregate->kind == AGGREGATE_SKETCH;
    if (!formula_holds(evaluation, aggregate->filter, row))
        return NULL_DATUM;
    return (computes ? formula_plain : formula_raw)(evaluation, aggregate->value, row);
}

static void *sketch_in(struct evaluation *evaluation, const struct aggregate *aggregate,
                       struct accumulator *accumulator) {
    if (!accumulator->value.kind)
        accumulator->value = (struct datum){.kind = DATUM_SKETCH,
                                            .sketch_kind = aggregate->sketch,
                                            .sketch = evaluation_sketch(evaluation, aggregate->sketch)};
    return accumulator->value.sketch;
}

void accumulate(struct evaluation *evaluation, const struct aggregate *aggregate, struct accumulator *into,
                struct datum value) {
    int128 sum;
    if (!value.kind)
        return;
    into->count++;
    if (aggregate->kind == AGGREGATE_MERGE) {
        evaluation_absorb(evaluation, sketch_in(evaluation, aggregate, into), value);
    } else if (aggregate->kind == AGGREGATE_LEAST || aggregate->kind == AGGREGATE_MOST) {
        if (into->count == 1 || (datum_compare(&value, &into->value) < 0) == (aggregate->kind == AGGREGATE_LEAST))
            into->value = value;
    } else if (value.kind == DATUM_REAL) {
        into->value = REAL_DATUM((into->value.kind ? into->value.real : 0) + value.real);
    } else if (aggregate->kind != AGGREGATE_COUNT) {
        evaluation->failed |= __builtin_add_overflow((int128)into->value.exact, (int128)value.exact, &sum);
        into->value = EXACT_DATUM(sum);
    }
}

struct datum accumulated(struct evaluation *evaluation, const struct aggregate *aggregate,
                         const struct accumulator *all) {
    struct datum value = all->value;
    if (aggregate->kind == AGGREGATE_COUNT)
        return EXACT_DATUM(all->count);
    if (aggregate->kind == AGGREGATE_SUM && value.kind == DATUM_EXACT)
        return exact_within(evaluation, value.exact, &aggregate->type);
    if (aggregate->kind != AGGREGATE_AVERAGE || !value.kind)
        return value;
    if (value.kind == DATUM_REAL)
        return REAL_DATUM(value.real / (double)all->count);
    long double divisor = (long double)all->count * (long double)power_of_ten(aggregate->value->type.scale);
    return REAL_DATUM((double)((long double)value.exact / divisor));
}

static void add_sample(struct evaluation *evaluation, const struct aggregate *aggregate, struct accumulator *into,
                       const struct datum *row) {
    struct datum first = aggregate_input(evaluation, aggregate, row),
                 second = aggregate->second ? formula_plain(evaluation, aggregate->second, row) : first;
    if (!first.kind || !second.kind)
        return;
    struct sample sample = first.kind == DATUM_EXACT ? (struct sample){.integer = (int64_t)first.exact}
                                                     : (struct sample){.x = first.real, .y = second.real};
    aggregate->sketch->add(sketch_in(evaluation, aggregate, into), &sample);
}

/* The rows of one grouping set, and each input row's. */
struct grouped_rows {
    frame groups;
    uint32_t *group_of;
};

static void compute_aggregate(struct stage_run *run, const struct aggregate *aggregate, frame rows,
                              struct grouped_rows grouped, size_t position) {
    struct evaluation *evaluation = &run->evaluation;
    struct accumulator *accumulators = heap_alloc(grouped.groups.len * sizeof *accumulators);
    frame pairs = frame_new(run, aggregate->distinct ? rows.len : 0, 2);
    struct row_set seen = row_set_new(evaluation->arena, 2, pairs.len);
    for (size_t i = 0; i < rows.len && !evaluation->failed && (i % 1024 < 1023 || run_goes_on(run)); i++) {
        struct accumulator *into = &accumulators[grouped.group_of[i]];
        if (aggregate->kind == AGGREGATE_SKETCH) {
            add_sample(evaluation, aggregate, into, rows.at[i]);
            continue;
        }
        struct datum value = aggregate_input(evaluation, aggregate, rows.at[i]);
        size_t known = seen.count;
        if (aggregate->distinct) {
            pairs.at[i][0] = EXACT_DATUM(grouped.group_of[i]);
            pairs.at[i][1] = value;
        }
        if (!aggregate->distinct || row_set_add(&seen, pairs.at[i]) == known)
            accumulate(evaluation, aggregate, into, value);
    }
    for (size_t i = 0; i < grouped.groups.len; i++)
        grouped.groups.at[i][position] = accumulated(evaluation, aggregate, &accumulators[i]);
    free(accumulators);
}

static struct grouped_rows find_groups(struct stage_run *run, const struct stage *stage, const positions *set,
                                       frame rows) {
    struct arena *arena = run->evaluation.arena;
    formulas members = {0};
    EACH (member, *set)
        PUSH(arena, members, stage->groups.at[*member]);
    frame keys = frame_compute(run, members.len ? rows : (frame){0}, members, members.len);
    struct row_set distinct = row_set_new(arena, members.len, keys.len);
    struct grouped_rows grouped = {.group_of = NEW_ARRAY(arena, uint32_t, rows.len)};
    for (size_t i = 0; i < keys.len; i++)
        grouped.group_of[i] = (uint32_t)row_set_add(&distinct, keys.at[i]);
    grouped.groups =
        frame_new(run, members.len ? distinct.count : 1, stage->width); /* the whole has a row even over none */
    for (size_t i = 0; i < grouped.groups.len; i++) {
        grouped.groups.at[i][0] = EXACT_DATUM(set - stage->sets.at);
        for (size_t k = 0; k < set->len; k++)
            grouped.groups.at[i][1 + set->at[k]] = distinct.rows[i][k];
    }
    return grouped;
}

frame frame_aggregate(struct stage_run *run, const struct stage *stage, frame rows) {
    frame all = {0};
    for (size_t set = stage->sets.len; set-- && run_goes_on(run);) { /* so that a ROLLUP ends with its total */
        struct grouped_rows grouped = find_groups(run, stage, &stage->sets.at[set], rows);
        for (size_t i = 0; i < stage->aggregates.len && !run->evaluation.failed; i++)
            compute_aggregate(run, &stage->aggregates.at[i], rows, grouped, 1 + stage->groups.len + i);
        EACH (row, grouped.groups)
            PUSH(run->evaluation.arena, all, *row);
    }
    return all;
}
