#include "engine/project/coverage.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/model/corrections.h"

#include <assert.h>
#include <stdlib.h>

static void match_slices(struct arena *arena, struct model_coverage *coverage) {
    struct fact_files facts = fact_files_divide(arena, coverage->model, coverage->records.slices);
    source_files files = coverage->files = facts.files;
    struct map by_key = {.arena = arena};
    bool *surveyed = NEW_ARRAY(arena, bool, files.len);
    for (size_t i = 0; i < files.len; i++)
        map_put(&by_key, facts.keys.at[i], &files.at[i]);
    EACH (record, coverage->records.slices) {
        const struct source_file **file = map_get(&by_key, record->file_key);
        PUSH(arena, coverage->slices, (struct slice){.record = record, .file = file ? *file : NULL});
        if (file)
            surveyed[file - files.at] = true;
    }
    for (size_t i = 0; i < files.len; i++)
        if (!surveyed[i])
            PUSH(arena, coverage->unsurveyed, files.at[i]);
}

static int compare_slice_id(const void *id, const void *record) {
    int64_t a = *(const int64_t *)id, b = ((const struct slice_record *)record)->id;
    return (a > b) - (a < b);
}

static void match_join(const struct model *model, const struct join_record *join, struct batch *batch) {
    size_t n = 1;
    while (n < model->relations.len && !text_equal(model->relations.at[n].signature, join->signature))
        n++;
    if (n == model->relations.len) {
        batch->comparable &= !join->multiplied;
        return;
    }
    batch->named |= RELATION(n);
    batch->known |= text_equal(model->relations.at[n].version, join->version) ? RELATION(n) : 0;
    batch->unmatched |= join->unmatched ? RELATION(n) : 0;
    batch->multiplied |= join->multiplied ? RELATION(n) : 0;
}

static struct batch match_batch(struct arena *arena, const struct model_coverage *coverage,
                                const struct batch_record *record) {
    const struct model *model = coverage->model;
    slice_records slices = coverage->records.slices;
    struct batch batch = {.record = record,
                          .named = FACT,
                          .known = FACT,
                          .current = true,
                          .comparable = text_equal(record->segmentation, model->segmenting.signature)};
    EACH (id, record->slice_ids) {
        const struct slice_record *slice = bsearch(id, slices.at, slices.len, sizeof *slices.at, compare_slice_id);
        batch.comparable &= slice != NULL;
        batch.current &= slice && coverage->slices.at[slice - slices.at].file;
        if (slice)
            PUSH(arena, batch.slices, (size_t)(slice - slices.at));
    }
    EACH (join, record->joins)
        match_join(model, join, &batch);
    for (size_t n = 1; n < model->relations.len; n++) /* a join is only as fresh as those that it goes through */
        if (model->relations.at[n].needs & ~batch.known)
            batch.known &= ~RELATION(n);
    batch.current &= batch.comparable && !(batch.multiplied & ~batch.known);
    return batch;
}

static bool find_files(struct arena *arena, const char *store_folder, bool is_fetched, struct cuboid *cuboid) {
    EACH (file, cuboid->record->files) {
        const char *path = path_join(arena, store_folder, file->path);
        if (!is_fetched && !cuboid_file_is_intact(path, file))
            return false;
        PUSH(arena, cuboid->paths, path);
    }
    return true;
}

struct opener {
    struct arena *arena;
    struct model_coverage *coverage;
    const char *folder;
    struct map by_keys; /* -> a list of cuboids that are yet to be examined */
    size_t built_segment_count;
};

static bool was_built_wrongly(const struct opener *opener, const struct index *index, const struct cuboid *cuboid) {
    const struct model *model = opener->coverage->model;
    source_files files = {0};
    if (name_listed(BUILT_AFTER_0_1, cuboid->record->states))
        return false;
    EACH (slice, cuboid->batch->slices)
        if (model->relations.at[0].table->misread_columns.len && opener->coverage->slices.at[*slice].file)
            PUSH(opener->arena, files, opener->coverage->slices.at[*slice].file);
    return index_was_wrong(model, index, files);
}

static struct cuboid *examine(struct opener *opener, const struct index *index, const struct cuboid *listed,
                              relation_set joins) {
    const struct model *model = opener->coverage->model;
    struct cuboid cuboid = *listed;
    EACH (state, index->states)
        if (!name_listed((*state)->stored, cuboid.record->states))
            return NULL;
    cuboid.joins = FACT;
    for (size_t n = 1; n < model->relations.len; n++)
        cuboid.joins |=
            name_listed(model->relations.at[n].matched->stored, cuboid.record->states) ? joins & RELATION(n) : 0;
    bool usable = !(index->relations & ~cuboid.joins) && !was_built_wrongly(opener, index, &cuboid) &&
                  find_files(opener->arena, opener->folder, opener->coverage->is_fetched, &cuboid);
    return usable ? arena_copy(opener->arena, &cuboid, sizeof cuboid) : NULL;
}

static int compare_merit(const void *left, const void *right) {
    const struct cuboid *a = *(const struct cuboid *const *)left, *b = *(const struct cuboid *const *)right;
    int more_joins = __builtin_popcountll(b->joins) - __builtin_popcountll(a->joins);
    if (more_joins)
        return more_joins;
    if (a->batch->slices.len != b->batch->slices.len)
        return a->batch->slices.len > b->batch->slices.len ? -1 : 1;
    return (a->record->id < b->record->id) - (a->record->id > b->record->id);
}

static void choose(struct arena *arena, struct index_coverage *index_coverage, const struct cuboid *cuboid,
                   bits *covered) {
    EACH (slice, cuboid->batch->slices)
        if (bits_have(*covered, *slice))
            return;
    assert(cuboid->paths.len == cuboid->record->files.len);
    EACH (slice, cuboid->batch->slices)
        bits_add(arena, covered, *slice);
    PUSH(arena, index_coverage->cuboids, cuboid);
    index_coverage->rows += cuboid->record->rows;
    EACH (file, cuboid->record->files)
        index_coverage->bytes += file->bytes;
}

static struct index_coverage cover_exactly(struct opener *opener, const struct index *index, cuboid_list listed) {
    struct index_coverage index_coverage = {0};
    EACH (each, listed) {
        const struct cuboid *cuboid =
            (*each)->batch->current ? examine(opener, index, *each, (*each)->batch->known) : NULL;
        if (cuboid)
            PUSH(opener->arena, index_coverage.candidates, cuboid);
    }
    if (index_coverage.candidates.len)
        qsort(index_coverage.candidates.at, index_coverage.candidates.len, sizeof(void *), compare_merit);
    bits covered = {0};
    EACH (cuboid, index_coverage.candidates)
        choose(opener->arena, &index_coverage, *cuboid, &covered);
    index_coverage.exact = index_coverage.cuboids;
    for (size_t i = 0; i < opener->coverage->slices.len; i++)
        if (slice_is_live(&opener->coverage->slices.at[i]) && !bits_have(covered, i))
            PUSH(opener->arena, index_coverage.missing, i);
    return index_coverage;
}

static void note_segments(const struct model_coverage *coverage, const struct batch *batch, struct map *segments) {
    EACH (slice, batch->slices)
        map_put(segments, coverage->slices.at[*slice].record->segment, batch);
}

/* Only an index that the last build left whole will do: the source cannot fill its gaps. */
static void cover_as_built(struct opener *opener, const struct index *index, cuboid_list listed,
                           struct index_coverage *exact) {
    struct index_coverage index_coverage = {.exact = exact->exact, .candidates = exact->candidates, .as_built = true};
    struct map segments = {.arena = opener->arena};
    bits covered = {0};
    EACH (each, listed) {
        if ((*each)->record->expires_at || !(*each)->batch->comparable)
            continue;
        const struct cuboid *cuboid = examine(opener, index, *each, (*each)->batch->named);
        if (!cuboid)
            return;
        choose(opener->arena, &index_coverage, cuboid, &covered);
        note_segments(opener->coverage, cuboid->batch, &segments);
    }
    if (segments.len && segments.len == opener->built_segment_count)
        *exact = index_coverage;
}

static void list_cuboids(struct opener *opener) {
    struct arena *arena = opener->arena;
    struct map built_segments = {.arena = arena};
    EACH (batch, opener->coverage->batches) {
        EACH (record, batch->record->cuboids) {
            cuboid_list *list = map_get(&opener->by_keys, record->keys_digest);
            if (!list)
                map_put(&opener->by_keys, record->keys_digest, list = NEW(arena, cuboid_list));
            PUSH(arena, *list,
                 arena_copy(arena, &(struct cuboid){.record = record, .batch = batch}, sizeof(struct cuboid)));
            if (!record->expires_at && batch->comparable)
                note_segments(opener->coverage, batch, &built_segments);
        }
    }
    opener->built_segment_count = built_segments.len;
}

bool cuboid_is_complete(const struct cuboid *cuboid, const struct model *model, const struct index *index) {
    return cuboid->batch->known == model_all_relations(model) && !(index->joins & ~cuboid->joins);
}

static bool is_whole(const struct model_coverage *coverage, size_t index) {
    const struct index_coverage *index_coverage = &coverage->indexes[index];
    EACH (cuboid, index_coverage->cuboids)
        if (!cuboid_is_complete(*cuboid, coverage->model, &coverage->model->indexes.at[index]))
            return false;
    return !index_coverage->missing.len && !coverage->unsurveyed.len &&
           !coverage->model->relations.at[0].table->problem;
}

struct model_coverage *coverage_make(struct arena *arena, const struct catalog *catalog, const struct model *model,
                                     struct model_records records) {
    struct model_coverage *coverage = NEW(arena, struct model_coverage);
    coverage->model = model;
    coverage->records = records;
    coverage->is_fetched = catalog_is_shared(catalog);
    match_slices(arena, coverage);
    EACH (record, coverage->records.batches)
        PUSH(arena, coverage->batches, match_batch(arena, coverage, record));
    struct opener opener = {.arena = arena,
                            .coverage = coverage,
                            .folder = catalog_folder(catalog),
                            .by_keys.arena = arena,
                            .built_segment_count = 0};
    list_cuboids(&opener);
    coverage->indexes = NEW_ARRAY(arena, struct index_coverage, model->indexes.len);
    for (size_t i = 0; i < model->indexes.len; i++) {
        const cuboid_list *found = map_get(&opener.by_keys, model->indexes.at[i].keys_digest);
        cuboid_list listed = found ? *found : (cuboid_list){0};
        coverage->indexes[i] = cover_exactly(&opener, &model->indexes.at[i], listed);
        if (model->def->serves_built && !is_whole(coverage, i))
            cover_as_built(&opener, &model->indexes.at[i], listed, &coverage->indexes[i]);
    }
    return coverage;
}

struct model_coverage *coverage_load(struct arena *arena, struct model_key key, const struct model *model,
                                     struct error *err) {
    struct model_records records = {0};
    return cuboids_load(key, arena, &records, err) ? coverage_make(arena, key.catalog, model, records) : NULL;
}

bool coverage_is_intact(const struct model_coverage *coverage) {
    for (size_t i = 0; !coverage->is_fetched && i < coverage->model->indexes.len; i++) {
        EACH (cuboid, coverage->indexes[i].cuboids) {
            for (size_t shard = 0; shard < (*cuboid)->paths.len; shard++) {
                const struct cuboid_file *file = &(*cuboid)->record->files.at[shard];
                if (!cuboid_file_is_intact((*cuboid)->paths.at[shard], file))
                    return false;
            }
        }
    }
    return true;
}

void cuboids_add_files(struct arena *arena, cuboid_list list, cuboid_files *files) {
    EACH (cuboid, list)
        EACH (file, (*cuboid)->record->files)
            PUSH(arena, *files, *file);
}
