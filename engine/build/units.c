#include "engine/build/units.h"

#include "base/text.h"

/* Each late file adds a batch to its segment. Past this many, the segment is read again as one. */
enum { MOST_BATCHES = 8 };

struct survey {
    struct arena *arena;
    const struct layout *layout;
    const struct model_coverage *coverage;
    const struct command *command;
    const struct cuboid ***built; /* [batch][index]; NULL for a batch with nothing to build on */
    struct map batches;           /* a segment -> the positions of its batches that have something */
};

bool index_rolls_up_from(const struct index *index, const struct index *parent) {
    return !index->def->detail && !parent->def->detail && bits_cover(parent->holds, index->holds);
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
        positions *list = map_get(&survey->batches, segment);
        if (!list)
            map_put(&survey->batches, segment, list = NEW(survey->arena, positions));
        if (survey->built[batch])
            PUSH(survey->arena, *list, batch);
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
    bool all_anew = survey->command->verb == VERB_REBUILD || parts.len > MOST_BATCHES;
    if (all_anew && parts.len > 1 && !survey->command->indexes.len) {
        parts.at[0] = (struct unit){.segment = segment->name, .slices = segment->slices};
        parts.len = 1;
    }
    return parts;
}

static void add_index(const struct survey *survey, struct unit *unit, size_t number) {
    const struct model *model = survey->coverage->model;
    bool builds_on = unit->batch && survey->command->verb != VERB_REBUILD;
    const struct cuboid **built = builds_on ? survey->built[unit->batch - survey->coverage->batches.at] : NULL,
                        *parent = NULL;
    if (built && built[number])
        return;
    for (size_t i = 0; built && i < model->indexes.len; i++)
        if (built[i] && index_rolls_up_from(&model->indexes.at[number], &model->indexes.at[i]) &&
            (!parent || built[i]->record->rows < parent->record->rows))
            parent = built[i];
    if (parent)
        PUSH(survey->arena, unit->rollups, (struct rollup){.index = &model->indexes.at[number], .parent = parent});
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
                            .batches.arena = arena};
    find_built(&survey);
    segments all = layout_segments(layout, coverage);
    units planned = {0};
    bits taken = {0};
    EACH (segment, all) {
        units parts = command_names_segment(command, segment->name) ? divide(&survey, segment, &taken) : (units){0};
        EACH (unit, parts) {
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
