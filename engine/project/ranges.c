#include "engine/project/ranges.h"

#include "base/text.h"
#include "engine/model/corrections.h"
#include "engine/source/stream.h"
#include "meta/cuboids.h"

#include <inttypes.h>
#include <stdlib.h>

/* A range's key is a digest, then "@STREAM:START:END". */
const char *slice_file_key(struct arena *arena, const struct model *model, const struct source_file *file) {
    const struct segmenting *segmenting = &model->segmenting;
    source_files own = {&file, 1, 1};
    bool was_cut_wrongly = expr_was_wrong(model, segmenting->day, own) || expr_was_wrong(model, segmenting->by, own);
    const char *key = CONCAT(arena, file->version, " ", model->relations.at[0].signature, " ", segmenting->signature,
                             was_cut_wrongly && !file->stream ? BUILT_AFTER_0_1 : "");
    for (size_t n = 1; n < model->relations.len; n++)
        key = segmenting->relations & RELATION(n) ? CONCAT(arena, key, " ", model->relations.at[n].version) : key;
    key = digest_of(arena, key);
    return file->stream ? arena_printf(arena, "%s@%s:%" PRId64 ":%" PRId64, key, file->stream->name, file->extent.start,
                                       file->extent.end)
                        : key;
}

struct recorded_range {
    const char *key;
    struct extent extent;
};
typedef VEC(struct recorded_range) recorded_ranges;

/* A stream's name -> its ranges. */
static struct map find_ranges(struct arena *arena, slice_records slices) {
    struct map by_stream = {.arena = arena};
    const char *last = NULL;
    EACH (slice, slices) {
        const char *at = strchr(slice->file_key, '@'), *colon = at ? strchr(at, ':') : NULL;
        if (!colon || text_equal(slice->file_key, last))
            continue;
        const char *name = arena_slice(arena, at + 1, (size_t)(colon - at - 1));
        struct recorded_range range = {.key = last = slice->file_key};
        char *end;
        range.extent.start = strtoll(colon + 1, &end, 10);
        range.extent.end = strtoll(end + (*end == ':'), NULL, 10);
        if (!map_get(&by_stream, name))
            map_put(&by_stream, name, NEW(arena, recorded_ranges));
        PUSH(arena, *(recorded_ranges *)map_get(&by_stream, name), range);
    }
    return by_stream;
}

/* Of two with one start, the longer has taken the other's place. */
static int compare_ranges(const void *left, const void *right) {
    struct extent a = ((const struct recorded_range *)left)->extent, b = ((const struct recorded_range *)right)->extent;
    return a.start != b.start ? (a.start > b.start) - (a.start < b.start) : (a.end < b.end) - (a.end > b.end);
}

struct divider {
    struct arena *arena;
    const struct model *model;
    const struct table_def *def;
    struct fact_files found;
};

static void add(struct divider *divider, const struct source_file *file, const char *key) {
    PUSH(divider->arena, divider->found.files, file);
    PUSH(divider->arena, divider->found.keys, key ? key : slice_file_key(divider->arena, divider->model, file));
}

/* False if the stream has changed since the table was opened. */
static bool add_unrecorded(struct divider *divider, const struct source_file *file, struct extent rest) {
    for (struct extent next = {.end = rest.start}; (rest.start = next.end) < rest.end;) {
        next = (struct extent){rest.start, file->stream->kind->cut(file->stream, rest, MOST_ROWS_IN_A_RANGE)};
        const struct source_file *range = stream_range(divider->arena, divider->def, file, next);
        if (!range)
            return false;
        add(divider, range, NULL);
    }
    return true;
}

static bool divide_stream(struct divider *divider, const struct source_file *file, recorded_ranges recorded) {
    int64_t reached = file->extent.start;
    if (recorded.len)
        qsort(recorded.at, recorded.len, sizeof *recorded.at, compare_ranges);
    EACH (each, recorded) {
        const struct source_file *range =
            each->extent.start >= reached ? stream_range(divider->arena, divider->def, file, each->extent) : NULL;
        if (!range || !text_equal(slice_file_key(divider->arena, divider->model, range), each->key))
            continue;
        if (!add_unrecorded(divider, file, (struct extent){reached, each->extent.start}))
            return false;
        add(divider, range, each->key);
        reached = each->extent.end;
    }
    return add_unrecorded(divider, file, (struct extent){reached, file->extent.end});
}

struct fact_files fact_files_divide(struct arena *arena, const struct model *model, slice_records slices) {
    const struct table *table = model->relations.at[0].table;
    struct divider divider = {.arena = arena, .model = model, .def = table->def};
    struct map by_stream = find_ranges(arena, table_def_grows(table->def) ? slices : (slice_records){0});
    EACH (each, table->files) {
        const struct source_file *file = *each;
        const recorded_ranges *recorded = file->stream ? map_get(&by_stream, file->stream->name) : NULL;
        size_t before = divider.found.files.len;
        if (file->stream && divide_stream(&divider, file, recorded ? *recorded : (recorded_ranges){0}))
            continue;
        divider.found.files.len = divider.found.keys.len = before;
        add(&divider, file, NULL);
    }
    return divider.found;
}
