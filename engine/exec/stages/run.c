/* Running stages, clause by clause. */
#include "engine/exec/stages/steps.h"

#include <string.h>

static frame noted(struct stage_run *run, const char *name, frame rows) {
    profile_note(run->profile, name, rows.len);
    return rows;
}

static frame filter(struct stage_run *run, frame rows, const struct formula *condition) {
    if (!condition)
        return rows;
    frame kept = {.at = NEW_ARRAY(run->evaluation.arena, struct datum *, rows.len)};
    for (size_t i = 0; i < rows.len && (i % 1024 < 1023 || run_goes_on(run)); i++)
        if (formula_holds(&run->evaluation, condition, rows.at[i]))
            kept.at[kept.len++] = rows.at[i];
    return noted(run, "filter", kept);
}

static frame input_of(struct stage_run *run, const struct stage *stage, const frame *earlier) {
    frame both = {0};
    switch (stage->source) {
    case STAGE_OF_NOTHING:
        return frame_new(run, 1, 0);
    case STAGE_OF_SCAN:
        return run->scanned[stage->input];
    case STAGE_OF_STAGE:
        return earlier[stage->input];
    default:
        EACH (row, earlier[stage->input])
            PUSH(run->evaluation.arena, both, *row);
        EACH (row, earlier[stage->other])
            PUSH(run->evaluation.arena, both, *row);
        return both;
    }
}

static frame without_repeats(struct stage_run *run, frame rows, size_t width) {
    struct row_set set = row_set_new(run->evaluation.arena, width, rows.len);
    EACH (row, rows)
        row_set_add(&set, *row);
    return (frame){.at = (struct datum **)set.rows, .len = set.count};
}

static size_t row_count(struct stage_run *run, ptrdiff_t comparand, size_t otherwise) {
    if (comparand < 0)
        return otherwise;
    const struct comparand *count = &run->evaluation.comparands[comparand];
    run->evaluation.failed |= count->text.text[strspn(count->text.text, "0123456789")] != '\0';
    return (size_t)(count->rank / power_of_ten(RANK_SCALE));
}

static frame run_stage(struct stage_run *run, const struct stage *stage, const frame *earlier) {
    frame rows = filter(run, input_of(run, stage, earlier), stage->where);
    if (stage->sets.len)
        rows = filter(run, noted(run, "group by", frame_aggregate(run, stage, rows)), stage->having);
    if (stage->windows.len)
        rows = noted(run, "window", frame_add_windows(run, stage, rows));
    rows =
        noted(run, "projection", frame_compute(run, filter(run, rows, stage->qualify), stage->items, stage->items.len));
    if (run->evaluation.failed)
        return (frame){0};
    if (stage->distinct)
        rows = noted(run, "distinct", without_repeats(run, rows, stage->shown));
    frame_sort(run->evaluation.arena, rows, stage->order);
    if (stage->order.len)
        noted(run, "order by", rows);
    size_t offset = row_count(run, stage->offset, 0), limit = row_count(run, stage->limit, SIZE_MAX);
    offset = MIN(offset, rows.len);
    return (frame){.at = rows.at + offset, .len = MIN(rows.len - offset, limit)};
}

static bool give_rows(struct stage_run *run, const struct stage *stage, frame rows, struct result *result) {
    struct error ignored;
    char room[NUMBER_TEXT_SIZE];
    result->truncated = stage->limit < 0 && rows.len > result->limits.default_rows;
    if (result->truncated)
        rows.len = result->limits.default_rows;
    EACH (row, rows) {
        for (size_t i = 0; i < stage->shown; i++)
            result_add_cell(result, datum_spell(&(*row)[i], &stage->items.at[i]->type, room));
        if (++result->header.rows % 256 == 0 &&
            !(spool_drain(&result->cells, &ignored) && result_check_size(result, &ignored)))
            return false;
    }
    noted(run, "write rows", rows);
    return spool_drain(&result->cells, &ignored) && result_check_size(result, &ignored);
}

bool stages_run(struct stage_run *run, stages all, struct result *result) {
    frame *made = NEW_ARRAY(run->evaluation.arena, frame, all.len);
    struct datum *scalars = NEW_ARRAY(run->evaluation.arena, struct datum, all.len);
    run->evaluation.scalars = scalars;
    for (size_t i = 0; i < all.len && !run->evaluation.failed; i++) {
        made[i] = run_stage(run, &all.at[i], made);
        run->evaluation.failed |= all.at[i].is_scalar && made[i].len > 1;
        if (all.at[i].is_scalar && made[i].len)
            scalars[i] = made[i].at[0][0];
    }
    return !run->evaluation.failed && give_rows(run, &all.at[all.len - 1], made[all.len - 1], result);
}
