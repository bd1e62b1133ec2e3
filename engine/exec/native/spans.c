/* Finding the rows that may pass without reading them: by binary search on the sort keys, and by blocks' ranges. */
#include "engine/exec/native/scan.h"

/* Below this, testing rows costs less than searching them. */
enum { FEWEST_ROWS_TO_SEARCH = 1024 };

static bool overlaps(code_ranges ranges, struct code_range other) {
    size_t low = 0;
    for (size_t high = ranges.len; low < high;) {
        size_t middle = (low + high) / 2;
        if (ranges.at[middle].last < other.first)
            low = middle + 1;
        else
            high = middle;
    }
    return low < ranges.len && ranges.at[low].first <= other.last;
}

static bool filter_may_pass(const struct filter *filter, struct span span) {
    if (filter->column)
        return overlaps(filter->ranges, filter->column->blocks[span.start / BLOCK_ROWS]);
    EACH (part, filter->parts)
        if (filter_may_pass(part, span) == filter->any)
            return filter->any;
    return !filter->any;
}

/* The codes that every passing row has in a column; NULL if the filter does not say. */
static const code_ranges *required_of(const struct filter *filter, const struct loaded_column *column) {
    if (filter->column == column)
        return &filter->ranges;
    for (size_t i = 0; !filter->any && i < filter->parts.len; i++)
        if (filter->parts.at[i].column == column)
            return &filter->parts.at[i].ranges;
    return NULL;
}

static size_t first_row_from(const struct loaded_column *column, struct span span, uint32_t code) {
    while (span.start < span.end) {
        size_t middle = (span.start + span.end) / 2;
        if (column_code(column, middle) < code)
            span.start = middle + 1;
        else
            span.end = middle;
    }
    return span.start;
}

static void add_span(struct scan *scan, struct span span) {
    while (span.start < span.end) {
        struct span part = {.start = span.start, .end = MIN(span.end, (span.start / BLOCK_ROWS + 1) * BLOCK_ROWS)};
        if (filter_may_pass(&scan->filter, part)) {
            PUSH(scan->arena, scan->spans, part);
            scan->rows += part.end - part.start;
        }
        span.start = part.end;
    }
}

static void search(struct scan *scan, struct span span, size_t depth);

/* The next key is sorted only among rows with one value of this one. */
static void search_each_value(struct scan *scan, struct span span, size_t depth) {
    const struct loaded_column *column = scan->columns[scan->program->sorted_by.at[depth]];
    size_t values = span.start < span.end ? column_code(column, span.end - 1) - column_code(column, span.start) + 1 : 0;
    if (depth + 1 == scan->program->sorted_by.len || span.end - span.start < values * FEWEST_ROWS_TO_SEARCH) {
        add_span(scan, span);
        return;
    }
    while (span.start < span.end) {
        size_t end = first_row_from(column, span, column_code(column, span.start) + 1);
        search(scan, (struct span){.start = span.start, .end = end}, depth + 1);
        span.start = end;
    }
}

static void search(struct scan *scan, struct span span, size_t depth) {
    const struct loaded_column *column = scan->columns[scan->program->sorted_by.at[depth]];
    const code_ranges *required = required_of(&scan->filter, column);
    if (!required)
        search_each_value(scan, span, depth);
    for (size_t i = 0; required && i < required->len && span.start < span.end; i++) {
        span.start = first_row_from(column, span, required->at[i].first);
        size_t end = first_row_from(column, span, required->at[i].last + 1);
        search_each_value(scan, (struct span){.start = span.start, .end = end}, depth);
        span.start = end;
    }
}

void scan_find_spans(struct scan *scan) {
    const struct scan_program *program = scan->program;
    EACH (stretch, program->table.stretches) {
        size_t first = scan->spans.len;
        if (stretch->read && program->sorted_by.len)
            search(scan, (struct span){.start = stretch->start, .end = stretch->end}, 0);
        else if (stretch->read)
            add_span(scan, (struct span){.start = stretch->start, .end = stretch->end});
        for (size_t i = first; i < scan->spans.len; i++)
            scan->spans.at[i].segment = stretch->segment;
    }
}
