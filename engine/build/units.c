#include "engine/build/units.h"

#include "base/text.h"

/* Each late file adds a batch to its segment. Past this many, the segment is read again as one. */
enum { MOST_BATCHES = 8 };
enum { QUIET_MS = 60000 }; /* after this, a segment that a stream has left behind is merged too */

struct survey {
    struct arena *arena;
    const struct layout *layout;
    const struct model_coverage *coverage;
    const struct command *command;
    const struct cuboid ***built; /* [batch][index]; NULL for a batch with nothing to build on */
    struct map batches;           /* a segment -> the positions of its batches that have something */
    struct map pieces;            /* likewise, with those of the segments that were merged into it */
    int64_t last_built_at;
};

bool index_rolls_up_from(const struct index *index, const struct index *parent) {
    return !index->def->detail && !parent->def->detail && bits_cover(parent->holds, index->holds);
}

static void list_batch(struct arena *arena, struct map *lists, const char *segment, size_t batch) {
    positions *list = map_get(lists, segment);
    if (!list)
        map_put(lists, segment, list = NEW(arena, positions));
    PUSH(arena, *list, batch);
}

static void find_built(struct survey *survey) {
    const struct model_coverage *coverage = survey->coverage;
    const struct model *model = coverage->model;
    for (size_t i = 0; i < model->indexes.len; i++) {
        EACH (each, coverage->indexes[i].candidates) {
            const struct cuboid *cuboid = *each;
            size_t batch = (size_t)(cuboid->batch - coverage->batches.at);
            if (!cuboid_is_complete(cuboid, model, &model->indexes.at[i]))
                continue;
            if (!survey->built[batch])
                survey->built[batch] = NEW_ARRAY(survey->arena, const struct cuboid *, model->indexes.len);
            if (!survey->built[batch][i])
                survey->built[batch][i] = cuboid;
        }
    }
    for (size_t batch = coverage->batches.len; batch--;) {
        const char *segment = coverage->batches.at[batch].record->segment;
        if (!survey->built[batch])
            continue;
        survey->last_built_at = MAX(survey->last_built_at, coverage->batches.at[batch].record->built_at);
        list_batch(survey->arena, &survey->batches, segment, batch);
        list_batch(survey->arena, &survey->pieces, layout_segment(survey->layout, segment), batch);
    }
}

static const struct batch *largest_untaken(const struct survey *survey, const positions *batches, bits taken) {
    const struct batch *best = NULL;
    for (size_t i = 0; batches && i < batches->len; i++) {
        const struct batch *batch = &survey->coverage->batches.at[batches->at[i]];
        bool free = true;
        EACH (slice, batch->slices)
            free &= !bits_have(taken, *slice);
        if (free && batch->slices.len > (best ? best->slices.len : 0))
            best = batch;
    }
    return best;
}

static bool is_left_behind(const struct survey *survey, units parts) {
    EACH (part, parts)
        if (!part->batch || part->batch->record->built_at > survey->last_built_at - QUIET_MS)
            return false;
    return table_def_grows(survey->coverage->model->relations.at[0].table->def);
}

static units divide(const struct survey *survey, const struct segment *segment, bits *taken) {
    struct arena *arena = survey->arena;
    units parts = {0};
    const positions *batches = map_get(&survey->batches, segment->name);
    for (const struct batch *batch; (batch = largest_untaken(survey, batches, *taken));) {
        PUSH(arena, parts, (struct unit){.segment = segment->name, .batch = batch, .slices = batch->slices});
        EACH (slice, batch->slices)
            bits_add(arena, taken, *slice);
    }
    struct unit rest = {.segment = segment->name};
    EACH (slice, segment->slices)
        if (!bits_have(*taken, *slice))
            PUSH(arena, rest.slices, *slice);
    if (rest.slices.len)
        PUSH(arena, parts, rest);
    bool all_anew = survey->command->verb == VERB_REBUILD || parts.len > MOST_BATCHES || is_left_behind(survey, parts);
    if (all_anew && parts.len > 1 && !survey->command->indexes.len) {
        parts.at[0] = (struct unit){.segment = segment->name, .slices = segment->slices};
        parts.len = 1;
    }
    return parts;
}

static void find_pieces(const struct survey *survey, struct unit *unit) {
    struct arena *arena = survey->arena;
    const positions *batches = map_get(&survey->pieces, unit->segment);
    bits own = {0}, taken = {0};
    size_t count = 0;
    EACH (slice, unit->slices)
        bits_add(arena, &own, *slice);
    for (size_t i = 0; batches && i < batches->len; i++) { /* the newest first, which are the merged ones */
        const struct batch *batch = &survey->coverage->batches.at[batches->at[i]];
        bool fits = true;
        EACH (slice, batch->slices)
            fits &= bits_have(own, *slice) && !bits_have(taken, *slice);
        if (!fits)
            continue;
        PUSH(arena, unit->pieces, batch);
        count += batch->slices.len;
        EACH (slice, batch->slices)
            bits_add(arena, &taken, *slice);
    }
    if (count != unit->slices.len)
        unit->pieces.len = 0;
}

/* The batch's cuboid of that index, or else the smallest that it rolls up from; or NULL. */
static const struct cuboid *best_parent(const struct survey *survey, const struct batch *batch, size_t number) {
    const struct model *model = survey->coverage->model;
    const struct cuboid **built = survey->built[batch - survey->coverage->batches.at], *parent = NULL;
    if (built[number])
        return built[number];
    for (size_t i = 0; i < model->indexes.len; i++)
        if (built[i] && index_rolls_up_from(&model->indexes.at[number], &model->indexes.at[i]) &&
            (!parent || built[i]->record->rows < parent->record->rows))
            parent = built[i];
    return parent;
}

static void add_index(const struct survey *survey, struct unit *unit, size_t number) {
    struct rollup rollup = {.index = &survey->coverage->model->indexes.at[number]};
    bool builds_on = survey->command->verb != VERB_REBUILD;
    if (builds_on && unit->batch && survey->built[unit->batch - survey->coverage->batches.at][number])
        return;
    const struct batch *const *batches = unit->batch ? &unit->batch : unit->pieces.at;
    size_t count = unit->batch ? 1 : unit->pieces.len;
    const struct cuboid *parent;
    for (size_t i = 0; builds_on && i < count && (parent = best_parent(survey, batches[i], number)); i++)
        PUSH(survey->arena, rollup.parents, parent);
    if (count && rollup.parents.len == count)
        PUSH(survey->arena, unit->rollups, rollup);
    else
        PUSH(survey->arena, unit->from_source, number);
}

units units_plan(const struct layout *layout, const struct model_coverage *coverage, const struct command *command) {
    struct arena *arena = layout->arena;
    struct survey survey = {.arena = arena,
                            .layout = layout,
                            .coverage = coverage,
                            .command = command,
                            .built = NEW_ARRAY(arena, const struct cuboid **, coverage->batches.len),
                            .batches.arena = arena,
                            .pieces.arena = arena};
    find_built(&survey);
    segments all = layout_segments(layout, coverage);
    units planned = {0};
    bits taken = {0};
    EACH (segment, all) {
        units parts = command_names_segment(command, segment->name) ? divide(&survey, segment, &taken) : (units){0};
        EACH (unit, parts) {
            if (!unit->batch)
                find_pieces(&survey, unit);
            EACH (slice, unit->slices)
                unit->rows += coverage->slices.at[*slice].record->rows;
            EACH (index, coverage->model->indexes)
                if (command_names_index(command, index->def->name) &&
                    !layout_drops(layout, segment->name, index->def->name))
                    add_index(&survey, unit, (size_t)(index - coverage->model->indexes.at));
            if (unit->from_source.len || unit->rollups.len)
                PUSH(arena, planned, *unit);
        }
    }
    return planned;
}
