/* Testing codes, 32 rows at a time. The kernel is written once with the compiler's vector types, and built twice:
 * for AVX2, and for any processor. */
#include "engine/exec/native/scan.h"

#include <string.h>

enum { LANES = 32 };
typedef int8_t lanes __attribute__((vector_size(LANES))); /* all ones where a row passes */

#define MARK_RANGE(type)                                                                                               \
    for (size_t i = 0; i < vectors; i++) {                                                                             \
        type __attribute__((vector_size(LANES * sizeof(type)))) codes;                                                 \
        memcpy(&codes, (const type *)column->data + start + i * LANES, sizeof codes);                                  \
        marks[i] |= __builtin_convertvector(codes - (type)range.first <= (type)(range.last - range.first), lanes);     \
    }

static inline __attribute__((always_inline)) void mark_range(const struct loaded_column *column, size_t start,
                                                             size_t vectors, struct code_range range, lanes *marks) {
    if (column->width == 1)
        MARK_RANGE(uint8_t)
    else if (column->width == 2)
        MARK_RANGE(uint16_t)
    else
        MARK_RANGE(uint32_t)
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static void mark_range_avx2(const struct loaded_column *column, size_t start,
                                                            size_t vectors, struct code_range range, lanes *marks) {
    mark_range(column, start, vectors, range, marks);
}
#endif

static void mark_leaf(const struct filter *leaf, struct span span, size_t vectors, lanes *marks) {
    for (size_t row = span.start; leaf->passes && row < span.end; row++)
        ((int8_t *)marks)[row - span.start] = (int8_t)-leaf->passes[column_code(leaf->column, row)];
    for (size_t i = 0; !leaf->passes && i < leaf->ranges.len; i++) {
#ifdef __x86_64__
        if (__builtin_cpu_supports("avx2")) {
            mark_range_avx2(leaf->column, span.start, vectors, leaf->ranges.at[i], marks);
            continue;
        }
#endif
        mark_range(leaf->column, span.start, vectors, leaf->ranges.at[i], marks);
    }
}

static void mark(const struct filter *filter, struct span span, size_t vectors, lanes *marks) {
    memset(marks, filter->column || filter->any ? 0 : -1, vectors * sizeof *marks);
    if (filter->column)
        mark_leaf(filter, span, vectors, marks);
    EACH (part, filter->parts) {
        lanes own[BLOCK_ROWS / LANES];
        mark(part, span, vectors, own);
        for (size_t i = 0; i < vectors; i++)
            marks[i] = filter->any ? marks[i] | own[i] : marks[i] & own[i];
    }
}

size_t filter_select(const struct filter *filter, struct span span, uint16_t selected[BLOCK_ROWS]) {
    lanes marks[BLOCK_ROWS / LANES];
    size_t rows = span.end - span.start, count = 0;
    const int8_t *bytes = (const int8_t *)marks;
    mark(filter, span, (rows + LANES - 1) / LANES, marks);
    if (!memchr(bytes, 0, rows))
        return rows;
    memset((int8_t *)marks + rows, 0, -rows % LANES);
    for (size_t start = 0; start < rows; start += sizeof(uint64_t)) {
        uint64_t eight;
        memcpy(&eight, bytes + start, sizeof eight);
        if (!eight)
            continue;
        for (size_t row = start; row < start + sizeof eight; row++) {
            selected[count] = (uint16_t)row;
            count += bytes[row] & 1;
        }
    }
    return count;
}
