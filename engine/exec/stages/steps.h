/* The steps of a stage. Private to this folder. Each may fail the run's evaluation. */
#pragma once

#include "engine/exec/stages/stage.h"

/* rows.c */
frame frame_new(struct stage_run *run, size_t rows, size_t width); /* of NULLs; none, if that is too many */
frame frame_compute(struct stage_run *run, frame rows, formulas items, size_t width); /* with room for so many */
bool run_goes_on(struct stage_run *run);

/* Numbers distinct lists of datums, from 0. It borrows them. */
struct row_set {
    size_t width, count, mask;
    const struct datum **rows;
    uint32_t *slots; /* numbers, each plus one */
};
struct row_set row_set_new(struct arena *arena, size_t width, size_t most);
size_t row_set_add(struct row_set *set, const struct datum *row);

/* sort.c */
int rows_compare(const struct datum *a, const struct datum *b, sort_keys order);
void frame_sort(struct arena *arena, frame rows, sort_keys order);

/* aggregate.c */
struct accumulator {
    struct datum value;
    int64_t count;
};
struct datum aggregate_input(struct evaluation *evaluation, const struct aggregate *aggregate, const struct datum *row);
void accumulate(struct evaluation *evaluation, const struct aggregate *aggregate, struct accumulator *into,
                struct datum value);
struct datum accumulated(struct evaluation *evaluation, const struct aggregate *aggregate,
                         const struct accumulator *all);
frame frame_aggregate(struct stage_run *run, const struct stage *stage, frame rows);

frame frame_add_windows(struct stage_run *run, const struct stage *stage, frame rows); /* windows.c */
