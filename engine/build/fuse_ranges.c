/* Each build takes in one more range of a stream. Once their cuboids have been merged, neighbours need not be told
 * apart any more, and become one in the catalog. No row is read for that. */
#include "engine/build/builder.h"

#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/source/stream.h"

#include <inttypes.h>

/* Ranges that follow one another, and become one. */
struct run {
    const struct source_file *first, *last;
    int64_t rows;
    struct map by_segment; /* -> the positions of their slices */
};

struct fuser {
    struct arena *arena;
    const struct model_coverage *coverage;
    struct map slices_of; /* a file's version -> the positions of its slices */
    struct buf *batches;  /* for each slice: the ids of the kept batches that have it */
    slice_fusions fusions;
    struct buf times; /* rows of SQL: a fusion's place, and a time that it has */
};

static void add_position(struct map *lists, const char *key, size_t position) {
    if (!map_get(lists, key))
        map_put(lists, key, NEW(lists->arena, positions));
    PUSH(lists->arena, *(positions *)map_get(lists, key), position);
}

static bool is_kept(const struct batch *batch) {
    EACH (cuboid, batch->record->cuboids)
        if (!cuboid->expires_at)
            return true;
    return false;
}

static void index_slices(struct fuser *fuser) {
    const struct model_coverage *coverage = fuser->coverage;
    fuser->batches = NEW_ARRAY(fuser->arena, struct buf, coverage->slices.len);
    for (size_t i = 0; i < coverage->slices.len; i++) {
        fuser->batches[i].arena = fuser->arena;
        if (coverage->slices.at[i].file)
            add_position(&fuser->slices_of, coverage->slices.at[i].file->version, i);
    }
    EACH (batch, coverage->batches)
        for (size_t i = 0; is_kept(batch) && i < batch->slices.len; i++)
            buf_printf(&fuser->batches[batch->slices.at[i]], "%" PRId64 " ", batch->record->id);
}

/* A range joins the run when:
 *  (1) it follows on, and together they are not too large;
 *  (2) in each segment that both have rows in, the same batches have those. */
static bool joins(const struct fuser *fuser, const struct run *run, const struct source_file *file, positions slices) {
    if (!run->first || run->last->stream != file->stream || run->last->extent.end != file->extent.start ||
        run->rows + file->rows > MOST_ROWS_IN_A_RANGE) /* (1) */
        return false;
    EACH (slice, slices) {
        const positions *others = map_get(&run->by_segment, fuser->coverage->slices.at[*slice].record->segment);
        if (others &&
            !text_equal(buf_text(&fuser->batches[others->at[0]]), buf_text(&fuser->batches[*slice]))) /* (2) */
            return false;
    }
    return true;
}

static void add_fusion(struct fuser *fuser, const char *key, positions slices) {
    struct arena *arena = fuser->arena;
    struct slice_fusion fusion = {.fused = *fuser->coverage->slices.at[slices.at[0]].record};
    fusion.fused.file_key = key;
    fusion.fused.rows = 0;
    EACH (slice, slices) {
        const struct slice_record *part = fuser->coverage->slices.at[*slice].record;
        fusion.fused.rows += part->rows;
        fusion.fused.has_null |= part->has_null;
        PUSH(arena, fusion.parts, part->id);
        buf_separate(&fuser->times, ", ");
        buf_printf(&fuser->times, "(%zu, %s, %s)", fuser->fusions.len, sql_text(arena, part->earliest),
                   sql_text(arena, part->latest));
    }
    PUSH(arena, fuser->fusions, fusion);
}

static void end_run(struct fuser *fuser, const struct run *run) {
    const struct model *model = fuser->coverage->model;
    const struct table *table = model->relations.at[0].table;
    const struct source_file *range = NULL;
    for (size_t i = 0; run->first != run->last && i < table->files.len; i++)
        if (table->files.at[i]->stream == run->first->stream)
            range = stream_range(fuser->arena, table->def, table->files.at[i],
                                 (struct extent){run->first->extent.start, run->last->extent.end});
    size_t cursor = 0;
    for (const positions *slices; range && (slices = map_next(&run->by_segment, &cursor));)
        add_fusion(fuser, slice_file_key(fuser->arena, model, range), *slices);
}

static void find_fusions(struct fuser *fuser) {
    struct run run = {0};
    EACH (each, fuser->coverage->files) {
        const struct source_file *file = *each;
        const positions *slices = file->stream ? map_get(&fuser->slices_of, file->version) : NULL;
        if (!slices)
            continue;
        if (!joins(fuser, &run, file, *slices)) {
            end_run(fuser, &run);
            run = (struct run){.first = file, .by_segment.arena = fuser->arena};
        }
        run.last = file;
        run.rows += file->rows;
        EACH (slice, *slices)
            add_position(&run.by_segment, fuser->coverage->slices.at[*slice].record->segment, *slice);
    }
    end_run(fuser, &run);
}

static bool find_times(struct builder *builder, struct fuser *fuser) {
    const char *type = builder->coverage->model->segmenting.time_type;
    grid found = {0};
    if (type && !db_query(builder->call,
                          arena_printf(fuser->arena,
                                       "SELECT place, min(CAST(earliest AS %s)), max(CAST(latest AS %s))"
                                       " FROM (VALUES %s) AS times(place, earliest, latest) GROUP BY place",
                                       type, type, fuser->times.bytes),
                          &found))
        return false;
    EACH (row, found) {
        struct slice_record *fused = &fuser->fusions.at[cell_integer((*row)[0])].fused;
        fused->earliest = (*row)[1];
        fused->latest = (*row)[2];
    }
    return true;
}

bool builder_fuse_ranges(struct builder *builder) {
    struct fuser fuser = {.arena = builder->call.arena,
                          .coverage = builder->coverage,
                          .slices_of.arena = builder->call.arena,
                          .times.arena = builder->call.arena};
    index_slices(&fuser);
    find_fusions(&fuser);
    return !fuser.fusions.len ||
           (find_times(builder, &fuser) && cuboids_fuse_slices(builder->job->key, fuser.fusions, builder->call.err));
}
