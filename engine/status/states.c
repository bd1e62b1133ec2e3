/* How far a model's segments and indexes are built. */
#include "engine/status/status.h"

#include "engine/build/layout.h"

struct segment_tally {
    int64_t bytes, built_at;
    bool built_before;
};

static struct segment_tally *tally_of(struct map *tallies, const struct layout *layout, const char *segment) {
    const char *name = layout_segment(layout, segment);
    if (!map_get(tallies, name))
        map_put(tallies, name, NEW(tallies->arena, struct segment_tally));
    return map_get(tallies, name);
}

/* Gives the slices that the index has. */
static bits tally_index(struct map *tallies, const struct layout *layout, const struct coverage *coverage) {
    bits covered = {0};
    EACH (cuboid, coverage->exact) {
        struct segment_tally *tally = tally_of(tallies, layout, (*cuboid)->batch->record->segment);
        tally->built_at = MAX(tally->built_at, (*cuboid)->batch->record->built_at);
        EACH (file, (*cuboid)->record->files)
            tally->bytes += file->bytes;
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

bool states_of_segments(const struct status_request *request, segment_states *states) {
    struct arena *arena = request->arena;
    const struct store *store = snapshot_store(request->snapshot, request->model);
    struct layout layout;
    if (!store || !layout_load(arena, project_model_key(request->project, request->model), &layout, request->err))
        return !store;
    size_t count = store->model->indexes.len;
    struct map tallies = {.arena = arena};
    bits *covered = NEW_ARRAY(arena, bits, count);
    EACH (batch, store->batches)
        tally_of(&tallies, &layout, batch->record->segment)->built_before |=
            batch->comparable && (!batch->current || batch->known != batch->named);
    for (size_t i = 0; i < count; i++)
        covered[i] = tally_index(&tallies, &layout, &store->coverage[i]);
    segments all = layout_segments(&layout, store);
    EACH (segment, all) {
        const struct segment_tally *tally = tally_of(&tallies, &layout, segment->name);
        struct map files = {.arena = arena};
        EACH (slice, segment->slices)
            map_put(&files, store->slices.at[*slice].record->file_key, store);
        size_t whole = indexes_whole_in(segment, covered, count);
        PUSH(arena, *states,
             (struct segment_state){segment->name,
                                    whole == count                                     ? "ready"
                                    : tally->bytes                                     ? "partial"
                                    : is_dropped(&layout, store->model, segment->name) ? "dropped"
                                    : tally->built_before                              ? "outdated"
                                                                                       : "unbuilt",
                                    segment->rows, (int64_t)files.len, (int64_t)whole, tally->bytes, tally->built_at});
    }
    return true;
}

static const char *index_state(const struct store *store, size_t i) {
    const struct coverage *coverage = &store->coverage[i];
    if (!store->model->indexes.at[i].def->enabled || !store->model->def->enabled)
        return "disabled";
    if (coverage->as_built)
        return "as built";
    if (!coverage->missing.len && !store->unsurveyed.len && !store->model->relations.at[0].table->problem)
        return "ready";
    return coverage->cuboids.len ? "partial" : "unbuilt";
}

bool states_of_indexes(const struct status_request *request, index_states *states) {
    struct arena *arena = request->arena;
    const struct store *store = snapshot_store(request->snapshot, request->model);
    struct map uses = {.arena = arena};
    engine_flush_history(request->engine);
    if (!usage_of_indexes(engine_workspace(request->engine)->catalog, project_name(request->project), &uses,
                          request->err))
        return false;
    for (size_t i = 0; store && i < store->model->indexes.len; i++) {
        const struct index *index = &store->model->indexes.at[i];
        const struct coverage *coverage = &store->coverage[i];
        const struct index_use *use = map_get(&uses, index->full_name);
        struct map built = {.arena = arena};
        EACH (cuboid, coverage->cuboids)
            map_put(&built, (*cuboid)->batch->record->segment, store);
        PUSH(arena, *states,
             (struct index_state){index, index_state(store, i), (int64_t)built.len, coverage->rows, coverage->bytes,
                                  use ? use->hits : 0, use ? use->last_hit : 0});
    }
    return true;
}
