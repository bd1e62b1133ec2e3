/* Frames, and sets of their rows. */
#include "engine/exec/stages/steps.h"

bool run_goes_on(struct stage_run *run) {
    run->evaluation.failed = run->evaluation.failed || cancel_fired(run->cancel);
    return !run->evaluation.failed;
}

frame frame_new(struct stage_run *run, size_t rows, size_t width) {
    struct arena *arena = run->evaluation.arena;
    run->evaluation.failed |= rows * (width + 1) > run->most_datums;
    if (run->evaluation.failed)
        return (frame){0};
    run->most_datums -= rows * (width + 1);
    frame made = {.at = NEW_ARRAY(arena, struct datum *, rows), .len = rows, .cap = rows};
    struct datum *data = NEW_ARRAY(arena, struct datum, (rows * width));
    for (size_t i = 0; i < rows; i++)
        made.at[i] = data + i * width;
    return made;
}

frame frame_compute(struct stage_run *run, frame rows, formulas items, size_t width) {
    frame made = frame_new(run, rows.len, width);
    for (size_t k = 0; k < items.len && (k % 8 < 7 || run_goes_on(run)); k++)
        for (size_t i = 0; i < made.len; i++)
            made.at[i][k] = formula_raw(&run->evaluation, items.at[k], rows.at[i]);
    return made;
}

struct row_set row_set_new(struct arena *arena, size_t width, size_t most) {
    struct row_set set = {.width = width, .mask = 7, .rows = NEW_ARRAY(arena, const struct datum *, most)};
    while (set.mask < 2 * most)
        set.mask = 2 * set.mask + 1;
    set.slots = NEW_ARRAY(arena, uint32_t, set.mask + 1);
    return set;
}

static bool are_same(const struct datum *a, const struct datum *b, size_t width) {
    while (width && datum_is_same(&a[width - 1], &b[width - 1]))
        width--;
    return !width;
}

size_t row_set_add(struct row_set *set, const struct datum *row) {
    uint64_t hash = 0;
    for (size_t i = 0; i < set->width; i++) {
        hash = (hash + datum_hash(&row[i])) * UINT64_C(0x9E3779B97F4A7C15);
        hash ^= hash >> 32;
    }
    size_t slot = hash & set->mask;
    while (set->slots[slot] && !are_same(set->rows[set->slots[slot] - 1], row, set->width))
        slot = (slot + 1) & set->mask;
    if (!set->slots[slot]) {
        set->rows[set->count] = row;
        set->slots[slot] = (uint32_t)++set->count;
    }
    return set->slots[slot] - 1;
}
