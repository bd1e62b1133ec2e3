/* Grouping the rows that pass, and merging their states. */
#include "engine/exec/native/scan.h"

#include <pthread.h>
#include <string.h>

enum { FIRST_SLOT_BITS = 7, ROWS_FOR_A_THREAD = 250000, SPANS_BETWEEN_CHECKS = 256 };

static uint32_t *slot_for(const struct groups *groups, uint64_t key) {
    size_t mask = ((size_t)1 << groups->slot_bits) - 1,
           i = key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - groups->slot_bits);
    while (groups->slots[i] && groups->keys[groups->slots[i] - 1] != key)
        i = (i + 1) & mask;
    return &groups->slots[i];
}

static void grow(struct groups *groups, size_t merges) {
    groups->slot_bits = groups->slot_bits ? groups->slot_bits + 2 : FIRST_SLOT_BITS;
    groups->room = (size_t)1 << (groups->slot_bits - 1);
    groups->keys = heap_resize(groups->keys, groups->room * sizeof *groups->keys);
    groups->merged = heap_resize(groups->merged, groups->room * merges * sizeof *groups->merged);
    free(groups->slots);
    groups->slots = heap_alloc(2 * groups->room * sizeof *groups->slots);
    for (size_t i = 0; i < groups->count; i++)
        *slot_for(groups, groups->keys[i]) = (uint32_t)i + 1;
}

static uint32_t group_for(struct groups *groups, size_t merges, uint64_t key) {
    if (groups->count == groups->room)
        grow(groups, merges);
    uint32_t *slot = slot_for(groups, key);
    if (!*slot) {
        groups->keys[groups->count] = key;
        memset(groups->merged + groups->count * merges, 0, merges * sizeof *groups->merged);
        *slot = (uint32_t)++groups->count;
    }
    return *slot - 1;
}

/* The rows of one span that passed, and their groups. */
struct batch_of_rows {
    size_t start, count;
    uint16_t selected[BLOCK_ROWS];
    uint32_t groups[BLOCK_ROWS];
};

static void find_groups(const struct scan *scan, struct groups *groups, struct batch_of_rows *batch) {
    uint64_t keys[BLOCK_ROWS];
    memset(keys, 0, batch->count * sizeof *keys);
    for (size_t k = 0; k < scan->program->keys.len; k++) {
        const struct loaded_column column = {.width = scan->columns[scan->program->keys.at[k]]->width,
                                             .data = scan->columns[scan->program->keys.at[k]]->data};
        for (size_t i = 0, shift = scan->shifts[k]; i < batch->count; i++)
            keys[i] |= (uint64_t)column_code(&column, batch->start + batch->selected[i]) << shift;
    }
    for (size_t i = 0; i < batch->count; i++) /* sorted rows come in runs */
        batch->groups[i] =
            i && keys[i] == keys[i - 1] ? batch->groups[i - 1] : group_for(groups, scan->program->merges.len, keys[i]);
}

static void merge_code(const struct merge *merge, struct merged *into, uint32_t code) {
    if (!into->seen || (merge->kind == MERGE_MIN ? code < into->code : code > into->code))
        into->code = code;
    into->seen = true;
}

static bool merge_sketch(const struct merge *merge, struct merged *into, struct cell stored) {
    into->sketch = into->seen ? into->sketch : sketch_new(merge->sketch);
    into->seen = true;
    return sketch_absorb(merge->sketch, into->sketch, stored.text, stored.length);
}

#define EACH_ROW(body)                                                                                                 \
    for (size_t i = 0; i < batch->count; i++) {                                                                        \
        size_t row = batch->start + batch->selected[i];                                                                \
        struct merged *into = first + batch->groups[i] * stride;                                                       \
        body;                                                                                                          \
    }

/* Fewer than 2^32 values of 64 bits cannot overflow. */
static void merge_rows(const struct scan *scan, size_t number, struct groups *groups,
                       const struct batch_of_rows *batch) {
    const struct merge *merge = &scan->program->merges.at[number];
    const struct loaded_column *column = scan->columns[merge->column];
    const void *data = column->data;
    struct merged *first = groups->merged + number;
    size_t stride = scan->program->merges.len;
    const uint8_t *present = column->present;
    if (merge->sketch)
        EACH_ROW(groups->failed |=
                 ((const struct cell *)data)[row].text && !merge_sketch(merge, into, ((const struct cell *)data)[row]))
    else if (merge->kind != MERGE_SUM)
        EACH_ROW(if (column_code(column, row) != column->distinct) merge_code(merge, into, column_code(column, row)))
    else if (scan->program->columns.at[merge->column].kind == COLUMN_REAL)
        EACH_ROW(into->real += ((const double *)data)[row]; into->seen |= !present || present[row])
    else if (column->width == sizeof(int32_t))
        EACH_ROW(into->exact += ((const int32_t *)data)[row]; into->seen |= !present || present[row])
    else if (column->width == sizeof(int64_t))
        EACH_ROW(into->exact += ((const int64_t *)data)[row]; into->seen |= !present || present[row])
    else
        EACH_ROW(groups->failed |= __builtin_add_overflow(into->exact, ((const int128 *)data)[row], &into->exact);
                 into->seen |= !present || present[row])
}

struct share {
    const struct scan *scan;
    size_t first_span, end_span;
    struct groups groups;
    pthread_t thread;
    bool on_thread;
};

static void *group_share(void *context) {
    struct share *share = context;
    const struct scan *scan = share->scan;
    struct batch_of_rows batch;
    for (size_t i = share->first_span; i < share->end_span && !share->groups.failed; i++) {
        batch.start = scan->spans.at[i].start;
        batch.count = filter_select(&scan->filter, scan->spans.at[i], batch.selected);
        find_groups(scan, &share->groups, &batch);
        for (size_t merge = 0; batch.count && merge < scan->program->merges.len; merge++)
            merge_rows(scan, merge, &share->groups, &batch);
        share->groups.failed |= i % SPANS_BETWEEN_CHECKS == SPANS_BETWEEN_CHECKS - 1 && cancel_fired(scan->cancel);
        share->groups.failed |= share->groups.count > scan->most_groups;
    }
    return NULL;
}

static bool absorb(const struct program *program, const struct merge *merge, struct merged *into,
                   struct merged *other) {
    struct buf stored = {0};
    bool ok = true;
    if (merge->sketch) {
        sketch_store(merge->sketch, other->sketch, &stored);
        ok = merge_sketch(merge, into, (struct cell){stored.bytes, stored.len});
        buf_free(&stored);
    } else if (merge->kind != MERGE_SUM) {
        merge_code(merge, into, other->code);
    } else if (program->columns.at[merge->column].kind == COLUMN_REAL) {
        into->real += other->real;
    } else {
        ok = !__builtin_add_overflow(into->exact, other->exact, &into->exact);
    }
    into->seen = true;
    return ok;
}

static void absorb_groups(const struct program *program, struct groups *into, struct groups *other) {
    size_t merges = program->merges.len;
    into->failed |= other->failed;
    for (size_t i = 0; !into->failed && i < other->count; i++) {
        size_t group = group_for(into, merges, other->keys[i]);
        for (size_t m = 0; m < merges; m++)
            into->failed |= other->merged[i * merges + m].seen &&
                            !absorb(program, &program->merges.at[m], &into->merged[group * merges + m],
                                    &other->merged[i * merges + m]);
    }
    groups_free(program, other);
}

static bool pack_keys(struct scan *scan) {
    positions keys = scan->program->keys;
    scan->shifts = NEW_ARRAY(scan->arena, unsigned, keys.len + 1);
    for (size_t k = 0; k < keys.len; k++)
        scan->shifts[k + 1] = scan->shifts[k] + 32 - (unsigned)__builtin_clz(scan->columns[keys.at[k]]->distinct | 1);
    return scan->shifts[keys.len] <= 64;
}

bool scan_group(struct scan *scan, size_t threads, struct groups *groups) {
    if (!pack_keys(scan))
        return false;
    size_t count = MAX(MIN(threads, scan->rows / ROWS_FOR_A_THREAD), 1);
    struct share *shares = NEW_ARRAY(scan->arena, struct share, count);
    for (size_t i = 0; i < count; i++) {
        shares[i] = (struct share){.scan = scan,
                                   .first_span = scan->spans.len * i / count,
                                   .end_span = scan->spans.len * (i + 1) / count,
                                   .on_thread = false};
        shares[i].on_thread = i && pthread_create(&shares[i].thread, NULL, group_share, &shares[i]) == 0;
    }
    for (size_t i = 0; i < count; i++) {
        if (shares[i].on_thread)
            pthread_join(shares[i].thread, NULL);
        else
            group_share(&shares[i]);
        if (i)
            absorb_groups(scan->program, &shares[0].groups, &shares[i].groups);
    }
    *groups = shares[0].groups;
    if (!scan->program->keys.len) /* it has a row even over none */
        group_for(groups, scan->program->merges.len, 0);
    return !groups->failed;
}

void groups_free(const struct program *program, struct groups *groups) {
    for (size_t m = 0; m < program->merges.len; m++)
        for (size_t i = 0; program->merges.at[m].sketch && i < groups->count; i++)
            sketch_free(program->merges.at[m].sketch, groups->merged[i * program->merges.len + m].sketch);
    free(groups->keys);
    free(groups->merged);
    free(groups->slots);
}
