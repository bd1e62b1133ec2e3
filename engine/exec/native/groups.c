/* Grouping the rows that pass, and merging their states. */
#include "engine/exec/native/scan.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_SLOT_BITS = 7, MOST_DIRECT_BITS = 20, ROWS_FOR_A_THREAD = 150000, SPANS_BETWEEN_CHECKS = 256 };

struct merged {
    union {
        packed_int128 exact;
        double real;
        uint32_t code;
        void *sketch;
    };
    bool seen; /* a sum of a column without NULLs does not keep this */
};

struct groups {
    size_t count, room, merges;
    uint64_t *keys;        /* their keys' codes, packed */
    struct merged *merged; /* for each group, one for each merge */
    uint32_t *slots;       /* a table of groups, each plus one */
    unsigned slot_bits;
    bool is_direct; /* a key is its own slot */
    const char *refusal;
};

static uint32_t *slot_for(const struct groups *groups, uint64_t key) {
    if (groups->is_direct)
        return &groups->slots[key];
    size_t mask = ((size_t)1 << groups->slot_bits) - 1,
           i = key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - groups->slot_bits);
    while (groups->slots[i] && groups->keys[groups->slots[i] - 1] != key)
        i = (i + 1) & mask;
    return &groups->slots[i];
}

static void grow(struct groups *groups) {
    groups->slot_bits = groups->slot_bits ? groups->slot_bits + 2 : FIRST_SLOT_BITS;
    groups->room = (size_t)1 << (groups->slot_bits - 1);
    groups->keys = heap_resize(groups->keys, groups->room * sizeof *groups->keys);
    groups->merged = heap_resize(groups->merged, groups->room * groups->merges * sizeof *groups->merged);
    if (groups->is_direct)
        return;
    free(groups->slots);
    groups->slots = heap_alloc(2 * groups->room * sizeof *groups->slots);
    for (size_t i = 0; i < groups->count; i++)
        *slot_for(groups, groups->keys[i]) = (uint32_t)i + 1;
}

static uint32_t add_group(struct groups *groups, uint64_t key) {
    if (groups->count == groups->room)
        grow(groups);
    groups->keys[groups->count] = key;
    for (size_t m = 0; m < groups->merges; m++)
        groups->merged[groups->count * groups->merges + m] = (struct merged){0};
    return *slot_for(groups, key) = (uint32_t)++groups->count;
}

static inline uint32_t group_for(struct groups *groups, uint64_t key) {
    uint32_t slot = *slot_for(groups, key);
    return (slot ? slot : add_group(groups, key)) - 1;
}

static struct groups groups_new(const struct scan *scan) {
    unsigned width = scan->shifts[scan->program->keys.len];
    struct groups groups = {.merges = scan->program->merges.len,
                            .is_direct = width <= MOST_DIRECT_BITS && (size_t)1 << width <= 8 * scan->rows};
    if (groups.is_direct)
        groups.slots = heap_alloc(sizeof *groups.slots << width);
    grow(&groups);
    return groups;
}

/* The rows of one span that passed, and their groups. */
struct batch_of_rows {
    size_t start, count;
    bool is_whole, is_one_group;
    uint16_t selected[BLOCK_ROWS]; /* unless it is whole */
    uint32_t groups[BLOCK_ROWS];   /* only the first, if there is one */
};

/* The body sees `row`, counted from the batch's start, and its place `i` in the batch. */
#define EACH_ROW(batch, body)                                                                                          \
    if ((batch)->is_whole)                                                                                             \
        for (size_t i = 0, row = 0, count = (batch)->count; i < count; i++, row++) {                                   \
            body;                                                                                                      \
        }                                                                                                              \
    else                                                                                                               \
        for (size_t i = 0, row, count = (batch)->count; i < count; i++) {                                              \
            row = (batch)->selected[i];                                                                                \
            body;                                                                                                      \
        }

#define ADD_CODES(type)                                                                                                \
    do {                                                                                                               \
        const type *restrict codes = (const type *)column->data + batch->start;                                        \
        EACH_ROW(batch, keys[i] |= (uint64_t)codes[row] << shift)                                                      \
    } while (0)

/* A key that is the same all through the block is not read. */
static void find_groups(const struct scan *scan, struct groups *groups, struct batch_of_rows *batch) {
    uint64_t keys[BLOCK_ROWS], common = 0;
    batch->is_one_group = true;
    for (size_t k = 0; k < scan->program->keys.len; k++) {
        const struct loaded_column *column = scan->columns[scan->program->keys.at[k]];
        struct code_range range = column->blocks[batch->start / BLOCK_ROWS];
        unsigned shift = scan->shifts[k];
        if (range.first == range.last) {
            common |= (uint64_t)range.first << shift;
            continue;
        }
        if (batch->is_one_group)
            memset(keys, 0, batch->count * sizeof *keys);
        batch->is_one_group = false;
        if (column->width == 1)
            ADD_CODES(uint8_t);
        else if (column->width == 2)
            ADD_CODES(uint16_t);
        else
            ADD_CODES(uint32_t);
    }
    if (batch->is_one_group) {
        batch->groups[0] = group_for(groups, common);
    } else if (groups->is_direct) {
        const uint32_t *slots = groups->slots;
        for (size_t i = 0, count = batch->count; i < count; i++)
            batch->groups[i] =
                (slots[keys[i] | common] ? slots[keys[i] | common] : add_group(groups, keys[i] | common)) - 1;
    } else {
        for (size_t i = 0; i < batch->count; i++) /* sorted rows come in runs */
            batch->groups[i] = i && keys[i] == keys[i - 1] ? batch->groups[i - 1] : group_for(groups, keys[i] | common);
    }
}

static void merge_code(const struct merge *merge, struct merged *into, uint32_t code) {
    if (!into->seen || (merge->kind == MERGE_MIN ? code < into->code : code > into->code))
        into->code = code;
    into->seen = true;
}

static void *sketch_in(const struct merge *merge, struct merged *merged) {
    merged->sketch = merged->seen ? merged->sketch : sketch_new(merge->sketch);
    merged->seen = true;
    return merged->sketch;
}

#define GROUP_OF(i) (first + batch->groups[batch->is_one_group ? 0 : (i)] * stride)
#define ADD_UP(type, sum_type, member)                                                                                 \
    do {                                                                                                               \
        const type *restrict values = (const type *)column->data + batch->start;                                       \
        sum_type sum = 0;                                                                                              \
        if (batch->is_one_group) {                                                                                     \
            EACH_ROW(batch, sum += values[row])                                                                        \
            GROUP_OF(0)->member += sum;                                                                                \
        } else {                                                                                                       \
            EACH_ROW(batch, first[batch->groups[i] * stride].member += values[row])                                    \
        }                                                                                                              \
    } while (0)

/* Fewer than 2^32 values of 64 bits cannot overflow. */
static bool add_up(const struct loaded_column *column, bool is_real, struct merged *first, size_t stride,
                   const struct batch_of_rows *batch) {
    const int128 *wide = (const int128 *)column->data;
    bool overflows = false;
    if (is_real) {
        ADD_UP(double, double, real);
    } else if (column->width == sizeof(int32_t)) {
        ADD_UP(int32_t, int64_t, exact);
    } else if (column->width == sizeof(int64_t)) {
        ADD_UP(int64_t, int128, exact);
    } else {
        int128 sum;
        EACH_ROW(batch, overflows |= __builtin_add_overflow((int128)GROUP_OF(i)->exact, wide[batch->start + row], &sum);
                 GROUP_OF(i)->exact = sum)
    }
    if (column->present) {
        EACH_ROW(batch, GROUP_OF(i)->seen |= column->present[batch->start + row])
    }
    return !overflows;
}

static void merge_rows(const struct scan *scan, size_t number, struct groups *groups,
                       const struct batch_of_rows *batch) {
    const struct merge *merge = &scan->program->merges.at[number];
    const struct loaded_column *column = scan->columns[merge->column];
    struct merged *first = groups->merged + number;
    size_t stride = groups->merges;
    if (merge->kind == MERGE_SUM) {
        if (!add_up(column, scan->program->columns.at[merge->column].kind == COLUMN_REAL, first, stride, batch))
            groups->refusal = "a sum is too large";
        return;
    }
    for (size_t i = 0; i < batch->count; i++) {
        size_t row = batch->start + (batch->is_whole ? i : batch->selected[i]);
        if (!merge->sketch) {
            if (column_code(column, row) != column->dictionary.distinct)
                merge_code(merge, GROUP_OF(i), column_code(column, row));
            continue;
        }
        const struct cell *stored = (const struct cell *)column->data + row;
        if (stored->text && !sketch_absorb(merge->sketch, sketch_in(merge, GROUP_OF(i)), stored->text, stored->length))
            groups->refusal = "a stored measure is damaged";
    }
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
    struct groups groups = groups_new(scan);
    struct batch_of_rows batch;
    for (size_t i = share->first_span; i < share->end_span && !groups.refusal; i++) {
        struct span *span = &scan->spans.at[i];
        batch.start = span->start;
        batch.count = filter_select(&scan->filter, *span, batch.selected);
        batch.is_whole = batch.count == span->end - span->start;
        span->has_passed = batch.count;
        if (batch.count)
            find_groups(scan, &groups, &batch);
        for (size_t merge = 0; batch.count && merge < groups.merges; merge++)
            merge_rows(scan, merge, &groups, &batch);
        if (i % SPANS_BETWEEN_CHECKS == SPANS_BETWEEN_CHECKS - 1 && cancel_fired(scan->cancel))
            groups.refusal = "it was stopped";
        if (groups.count > scan->most_groups)
            groups.refusal = "there are too many groups";
    }
    share->groups = groups;
    return NULL;
}

static bool absorb(const struct scan_program *program, const struct merge *merge, struct merged *into,
                   struct merged *other) {
    int128 sum = 0;
    bool ok = true;
    if (merge->kind != MERGE_SUM && !other->seen)
        return true;
    if (merge->sketch) {
        ok = sketch_merge(merge->sketch, sketch_in(merge, into), other->sketch);
    } else if (merge->kind != MERGE_SUM) {
        merge_code(merge, into, other->code);
    } else if (program->columns.at[merge->column].kind == COLUMN_REAL) {
        into->real += other->real;
    } else {
        ok = !__builtin_add_overflow((int128)into->exact, (int128)other->exact, &sum);
        into->exact = sum;
    }
    into->seen |= other->seen;
    return ok;
}

struct owned_groups {
    const struct scan_program *program;
    struct groups groups;
};

static void free_groups(void *context) {
    const struct owned_groups *owned = context;
    const struct groups *groups = &owned->groups;
    for (size_t m = 0; m < groups->merges; m++)
        for (size_t i = 0; owned->program->merges.at[m].sketch && i < groups->count; i++)
            sketch_free(owned->program->merges.at[m].sketch, groups->merged[i * groups->merges + m].sketch);
    free(groups->keys);
    free(groups->merged);
    free(groups->slots);
}

static void absorb_groups(const struct scan_program *program, struct groups *into, struct groups *other) {
    size_t merges = into->merges;
    into->refusal = into->refusal ? into->refusal : other->refusal;
    for (size_t i = 0; !into->refusal && i < other->count; i++) {
        size_t group = group_for(into, other->keys[i]);
        for (size_t m = 0; m < merges; m++)
            if (!absorb(program, &program->merges.at[m], &into->merged[group * merges + m],
                        &other->merged[i * merges + m]))
                into->refusal = "a sum is too large";
    }
    free_groups(&(struct owned_groups){.program = program, .groups = *other});
}

static bool pack_keys(struct scan *scan) {
    positions keys = scan->program->keys;
    scan->shifts = NEW_ARRAY(scan->arena, unsigned, keys.len + 1);
    for (size_t k = 0; k < keys.len; k++)
        scan->shifts[k + 1] =
            scan->shifts[k] + 32 - (unsigned)__builtin_clz(scan->columns[keys.at[k]]->dictionary.distinct | 1);
    return scan->shifts[keys.len] <= 64;
}

static const struct groups *group_all(struct scan *scan) {
    size_t count = MAX(MIN(scan->threads, scan->rows / ROWS_FOR_A_THREAD), 1);
    struct share *shares = NEW_ARRAY(scan->arena, struct share, count);
    for (size_t i = 0; i < count; i++) {
        shares[i] = (struct share){
            .scan = scan, .first_span = scan->spans.len * i / count, .end_span = scan->spans.len * (i + 1) / count};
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
    struct owned_groups *owned = NEW(scan->arena, struct owned_groups);
    *owned = (struct owned_groups){.program = scan->program, .groups = shares[0].groups};
    arena_defer(scan->arena, free_groups, owned);
    return &owned->groups;
}

static struct datum code_in(const struct loaded_column *column, uint32_t code) {
    return (struct datum){.kind = code == column->dictionary.distinct ? DATUM_NULL : DATUM_CODE,
                          .dictionary = &column->dictionary,
                          .code = code};
}

static struct datum value_of(const struct scan *scan, const struct merge *merge, const struct merged *merged) {
    const struct loaded_column *column = scan->columns[merge->column];
    if (!merged->seen && (merge->kind != MERGE_SUM || column->present))
        return NULL_DATUM;
    if (merge->sketch)
        return (struct datum){.kind = DATUM_SKETCH, .sketch_kind = merge->sketch, .sketch = merged->sketch};
    if (merge->kind != MERGE_SUM)
        return code_in(column, merged->code);
    return scan->program->columns.at[merge->column].kind == COLUMN_REAL ? REAL_DATUM(merged->real)
                                                                        : EXACT_DATUM(merged->exact);
}

static const char *make_rows(const struct scan *scan, const struct groups *groups, frame *rows) {
    const struct scan_program *program = scan->program;
    struct datum *next = NEW_ARRAY(scan->arena, struct datum, (groups->count * (program->keys.len + groups->merges)));
    int128 most = power_of_ten(38);
    *rows = (frame){.at = NEW_ARRAY(scan->arena, struct datum *, groups->count), .len = groups->count};
    for (size_t group = 0; group < groups->count; group++) {
        rows->at[group] = next;
        for (size_t k = 0; k < program->keys.len; k++) {
            uint64_t mask = (UINT64_C(1) << (scan->shifts[k + 1] - scan->shifts[k])) - 1;
            *next++ =
                code_in(scan->columns[program->keys.at[k]], (uint32_t)(groups->keys[group] >> scan->shifts[k] & mask));
        }
        for (size_t m = 0; m < groups->merges; m++, next++) {
            *next = value_of(scan, &program->merges.at[m], &groups->merged[group * groups->merges + m]);
            if (next->kind == DATUM_EXACT && (next->exact >= most || next->exact <= -most))
                return "a sum is too large";
        }
    }
    return NULL;
}

/* Where a block may pass and no row does, that may be for the sake of hidden rows. */
static void count_segments(struct scan *scan) {
    bool *read = NEW_ARRAY(scan->arena, bool, scan->program->segment_count);
    EACH (span, scan->spans) {
        bool counts = span->has_passed || !scan->program->hides_rows;
        scan->segments_read += counts && !read[span->segment];
        read[span->segment] |= counts;
    }
}

const char *scan_run(struct scan *scan, frame *rows) {
    if (!pack_keys(scan))
        return "the keys of a group take more than 64 bits";
    if (!scan_bind_filter(scan))
        return "a constant or a value is unusual";
    scan_find_spans(scan);
    const struct groups *groups = group_all(scan);
    count_segments(scan);
    return groups->refusal ? groups->refusal : make_rows(scan, groups, rows);
}
