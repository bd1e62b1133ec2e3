/* Window functions. */
#include "engine/exec/stages/steps.h"

#include <string.h>

enum { MOST_STEPS = 20000000 }; /* of a frame that slides; DuckDB has trees for that */

/* One partition in its order. Each of the `keyed` has its keys, then the function's value, then its row's number. */
struct partition {
    struct evaluation *evaluation;
    const struct window_step *window;
    struct datum **keyed;
    size_t count;
    frame rows;
    size_t position; /* of the result in a row */
    struct peers {
        size_t start, end, number;
    } * peers; /* for each row: those that tie with it */
};

static struct datum value_at(const struct partition *partition, size_t i) {
    return partition->keyed[i][partition->window->keys.len];
}

static struct datum *row_at(const struct partition *partition, size_t i) {
    return partition->rows.at[(size_t)partition->keyed[i][partition->window->keys.len + 1].exact];
}

/* The first row of row i's frame; or, for its end, the one after the last. */
static size_t edge_of(const struct partition *partition, size_t i, bool is_end) {
    struct row_bound bound = is_end ? partition->window->end : partition->window->start;
    if (bound.edge == EDGE_FIRST || bound.edge == EDGE_LAST)
        return bound.edge == EDGE_FIRST ? 0 : partition->count;
    if (!partition->window->by_rows)
        return is_end ? partition->peers[i].end : partition->peers[i].start;
    return (size_t)MIN(MAX((ptrdiff_t)i + bound.distance + is_end, 0), (ptrdiff_t)partition->count);
}

/* A frame that only grows, forwards or backwards, keeps its accumulator. */
static void aggregate_frames(const struct partition *partition) {
    const struct window_step *window = partition->window;
    bool goes_back = window->start.edge != EDGE_FIRST && window->end.edge == EDGE_LAST;
    struct accumulator accumulator = {0};
    size_t start = 0, end = 0, steps = 0;
    for (size_t n = 0; n < partition->count && !partition->evaluation->failed; n++) {
        size_t i = goes_back ? partition->count - 1 - n : n, first = edge_of(partition, i, false),
               last = MAX(edge_of(partition, i, true), first);
        if (!n || first > start || last < end) {
            accumulator = (struct accumulator){0};
            start = end = first;
        }
        steps += start - first + last - end;
        while (start > first)
            accumulate(partition->evaluation, &window->aggregate, &accumulator, value_at(partition, --start));
        while (end < last)
            accumulate(partition->evaluation, &window->aggregate, &accumulator, value_at(partition, end++));
        row_at(partition, i)[partition->position] =
            accumulated(partition->evaluation, &window->aggregate, &accumulator);
        partition->evaluation->failed |= steps > MOST_STEPS;
    }
}

/* The first tiles take the rows that are left over. */
static size_t tile_of(size_t i, size_t count, size_t tiles) {
    size_t size = count / MIN(tiles, count), in_larger = count % MIN(tiles, count) * (size + 1);
    return 1 + (i < in_larger ? i / (size + 1) : in_larger / (size + 1) + (i - in_larger) / size);
}

static struct datum compute_row(const struct partition *partition, size_t i) {
    const struct window_step *window = partition->window;
    struct peers peers = partition->peers[i];
    size_t count = partition->count, other = window->kind == WINDOW_LAG ? i - window->count : i + window->count;
    switch (window->kind) {
    case WINDOW_ROW_NUMBER:
        return EXACT_DATUM(i + 1);
    case WINDOW_RANK:
        return EXACT_DATUM(peers.start + 1);
    case WINDOW_DENSE_RANK:
        return EXACT_DATUM(peers.number);
    case WINDOW_PERCENT_RANK:
        return REAL_DATUM(count > 1 ? (double)peers.start / (double)(count - 1) : 0);
    case WINDOW_CUME_DIST:
        return REAL_DATUM((double)peers.end / (double)count);
    case WINDOW_NTILE:
        return EXACT_DATUM(tile_of(i, count, window->count));
    case WINDOW_LAG:
    case WINDOW_LEAD:
        if (other < count)
            return value_at(partition, other);
        return window->fallback ? formula_plain(partition->evaluation, window->fallback, row_at(partition, i))
                                : NULL_DATUM;
    default: {
        size_t first = edge_of(partition, i, false), last = edge_of(partition, i, true);
        return first < last ? value_at(partition, window->kind == WINDOW_FIRST_VALUE ? first : last - 1) : NULL_DATUM;
    }
    }
}

static size_t end_of_ties(struct datum **keyed, size_t start, size_t count, sort_keys order) {
    size_t end = start + 1;
    while (end < count && rows_compare(keyed[start], keyed[end], order) == 0)
        end++;
    return end;
}

static void compute_partition(const struct partition *partition) {
    for (struct peers peers = {.number = 1}; peers.start < partition->count; peers.start = peers.end, peers.number++) {
        peers.end = end_of_ties(partition->keyed, peers.start, partition->count, partition->window->order);
        for (size_t i = peers.start; i < peers.end; i++)
            partition->peers[i] = peers;
    }
    if (partition->window->kind == WINDOW_AGGREGATE)
        aggregate_frames(partition);
    for (size_t i = 0; partition->window->kind != WINDOW_AGGREGATE && i < partition->count; i++)
        row_at(partition, i)[partition->position] = compute_row(partition, i);
}

/* Gives the rows in the window's order. */
static frame compute_window(struct stage_run *run, const struct window_step *window, frame rows, size_t position) {
    struct evaluation *evaluation = &run->evaluation;
    frame keyed = frame_compute(run, rows, window->keys, window->keys.len + 2);
    for (size_t i = 0; i < keyed.len; i++) {
        struct datum *value = &keyed.at[i][window->keys.len];
        if (window->kind == WINDOW_AGGREGATE)
            *value = aggregate_input(evaluation, &window->aggregate, rows.at[i]);
        else if (window->value)
            *value = formula_raw(evaluation, window->value, rows.at[i]);
        value[1] = EXACT_DATUM(i);
    }
    frame_sort(evaluation->arena, keyed, window->order);
    struct partition partition = {.evaluation = evaluation,
                                  .window = window,
                                  .rows = rows,
                                  .position = position,
                                  .peers = heap_alloc(keyed.len * sizeof(struct peers))};
    sort_keys partitions = {.at = window->order.at, .len = window->partition_count};
    for (size_t start = 0; start < keyed.len; start += partition.count) {
        partition.keyed = keyed.at + start;
        partition.count = end_of_ties(keyed.at, start, keyed.len, partitions) - start;
        compute_partition(&partition);
    }
    free(partition.peers);
    partition.keyed = keyed.at;
    for (size_t i = 0; i < keyed.len; i++)
        keyed.at[i] = row_at(&partition, i);
    return keyed;
}

frame frame_add_windows(struct stage_run *run, const struct stage *stage, frame rows) {
    frame wider = frame_new(run, rows.len, stage->width + stage->windows.len), ordered = wider;
    for (size_t i = 0; i < wider.len; i++)
        memcpy(wider.at[i], rows.at[i], stage->width * sizeof(struct datum));
    for (size_t i = stage->windows.len; i-- && run_goes_on(run);)
        ordered = compute_window(run, &stage->windows.at[i], wider, stage->width + i);
    return ordered;
}
