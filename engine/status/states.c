/* How far a model's segments and indexes are built. */
#include "engine/status/status.h"

#include "engine/build/layout.h"
#include "meta/exchange.h"

struct segment_totals {
    int64_t bytes, built_at;
    bool built_before;
};

static struct segment_totals *totals_of(struct map *by_segment, const struct layout *layout, const char *segment) {
    const char *name = layout_segment(layout, segment);
    if (!map_get(by_segment, name))
        map_put(by_segment, name, NEW(by_segment->arena, struct segment_totals));
    return map_get(by_segment, name);
}

/* Gives the slices that the index has. */
static bits count_index(struct map *by_segment, const struct layout *layout,
                        const struct index_coverage *index_coverage) {
    bits covered = {0};
    EACH (cuboid, index_coverage->exact) {
        struct segment_totals *totals = totals_of(by_segment, layout, (*cuboid)->batch->record->segment);
        totals->built_at = MAX(totals->built_at, (*cuboid)->batch->record->built_at);
        EACH (file, (*cuboid)->record->files)
            totals->bytes += file->bytes;
        EACH (slice, (*cuboid)->batch->slices)
            bits_add(layout->arena, &covered, *slice);
    }
    return covered;
}

static size_t indexes_whole_in(const struct segment *segment, const bits *covered, size_t count) {
    size_t whole = 0;
    for (size_t i = 0; i < count; i++) {
        bool has_all = true;
        EACH (slice, segment->slices)
            has_all &= bits_have(covered[i], *slice);
        whole += has_all;
    }
    return whole;
}

static bool is_dropped(const struct layout *layout, const struct model *model, const char *segment) {
    EACH (index, model->indexes)
        if (!layout_drops(layout, segment, index->def->name))
            return false;
    return true;
}

static const char *unfinished_state(const struct layout *layout, const struct model *model, const char *segment,
                                    const struct segment_totals *totals) {
    if (totals->bytes)
        return "partial";
    if (is_dropped(layout, model, segment))
        return "dropped";
    return totals->built_before ? "outdated" : "unbuilt";
}

bool states_of_segments(const struct status_request *request, segment_states *states) {
    struct arena *arena = request->arena;
    const struct model_coverage *coverage = snapshot_coverage(request->snapshot, request->model);
    struct layout layout;
    if (!coverage || !layout_load(arena, project_model_key(request->project, request->model), &layout, request->err))
        return !coverage;
    size_t count = coverage->model->indexes.len;
    struct map by_segment = {.arena = arena};
    bits *covered = NEW_ARRAY(arena, bits, count);
    EACH (batch, coverage->batches)
        totals_of(&by_segment, &layout, batch->record->segment)->built_before |=
            batch->comparable && (!batch->current || batch->known != batch->named);
    for (size_t i = 0; i < count; i++)
        covered[i] = count_index(&by_segment, &layout, &coverage->indexes[i]);
    segments all = layout_segments(&layout, coverage);
    EACH (segment, all) {
        const struct segment_totals *totals = totals_of(&by_segment, &layout, segment->name);
        struct map files = {.arena = arena};
        EACH (slice, segment->slices)
            map_put(&files, coverage->slices.at[*slice].record->file_key, coverage);
        size_t whole = indexes_whole_in(segment, covered, count);
        const char *state =
            whole == count ? "ready" : unfinished_state(&layout, coverage->model, segment->name, totals);
        PUSH(arena, *states,
             (struct segment_state){.name = segment->name,
                                    .state = state,
                                    .rows = segment->rows,
                                    .files = (int64_t)files.len,
                                    .indexes_built = (int64_t)whole,
                                    .bytes = totals->bytes,
                                    .built_at = totals->built_at});
    }
    return true;
}

static const char *index_state(const struct model_coverage *coverage, size_t i) {
    const struct index_coverage *index_coverage = &coverage->indexes[i];
    if (!coverage->model->indexes.at[i].def->enabled || !coverage->model->def->enabled)
        return "disabled";
    if (index_coverage->as_built)
        return "as built";
    if (!index_coverage->missing.len && !coverage->unsurveyed.len && !coverage->model->relations.at[0].table->problem)
        return "ready";
    return index_coverage->cuboids.len ? "partial" : "unbuilt";
}

bool states_of_indexes(const struct status_request *request, index_states *states) {
    struct arena *arena = request->arena;
    const struct model_coverage *coverage = snapshot_coverage(request->snapshot, request->model);
    struct map uses = {.arena = arena};
    recorder_flush(request->recorder);
    if (!usage_of_indexes(project_workspace(request->project)->catalog, project_name(request->project), &uses,
                          request->err))
        return false;
    exchange_add_index_uses(project_workspace(request->project)->options.state, project_name(request->project), &uses);
    for (size_t i = 0; coverage && i < coverage->model->indexes.len; i++) {
        const struct index *index = &coverage->model->indexes.at[i];
        const struct index_coverage *index_coverage = &coverage->indexes[i];
        const struct index_use *use = map_get(&uses, index->full_name);
        struct map built = {.arena = arena};
        EACH (cuboid, index_coverage->cuboids)
            map_put(&built, (*cuboid)->batch->record->segment, coverage);
        PUSH(arena, *states,
             (struct index_state){.index = index,
                                  .state = index_state(coverage, i),
                                  .segments_built = (int64_t)built.len,
                                  .rows = index_coverage->rows,
                                  .bytes = index_coverage->bytes,
                                  .hits = use ? use->hits : 0,
                                  .last_hit = use ? use->last_hit : 0});
    }
    return true;
}
