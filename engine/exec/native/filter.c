/* Constants become ranges of codes, once for each query. */
#include "engine/exec/native/scan.h"

#include <string.h>

enum { MOST_RANGES_TO_TEST = 6, MOST_LITERAL_DIGITS = 18 };

bool constant_bind(struct arena *arena, const struct query_template *query_template, const struct constant *constant,
                   struct comparand *bound) {
    const char *value = constant->literal < 0
                            ? constant->value
                            : query_template_literal(arena, query_template, (size_t)constant->literal);
    bound->text = (struct cell){value, strlen(value)};
    if (constant->domain == DOMAIN_TEXT)
        return true;
    return rank_read(constant->domain, bound->text, &bound->rank) &&
           (constant->domain == DOMAIN_NUMBER ? bound->text.length <= MOST_LITERAL_DIGITS
                                              : period_started_by(value) >= constant->starts);
}

static int code_compare(const struct loaded_column *column, uint32_t code, enum domain domain,
                        const struct comparand *constant) {
    const struct dictionary *dictionary = &column->dictionary;
    if (domain == DOMAIN_TEXT)
        return cell_compare(dictionary->texts[code], constant->text);
    return (dictionary->ranks[code] > constant->rank) - (dictionary->ranks[code] < constant->rank);
}

/* Takes [first, end), which must not start before the last range does. */
static void add_range(struct arena *arena, code_ranges *ranges, uint32_t first, uint32_t end) {
    struct code_range *last = ranges->len ? &ranges->at[ranges->len - 1] : NULL;
    if (first < end && last && first <= last->last + 1)
        last->last = MAX(last->last, end - 1);
    else if (first < end)
        PUSH(arena, *ranges, (struct code_range){first, end - 1});
}

static bool bind_leaf(struct scan *scan, const struct test *test, struct filter *filter) {
    const struct loaded_column *column = filter->column = scan->columns[test->operand];
    struct comparand constant;
    uint32_t equal_from = 0, greater_from = 0;
    if (test->constant.value) {
        if ((test->constant.domain != DOMAIN_TEXT && !column->dictionary.ranks) ||
            !constant_bind(scan->arena, scan->query_template, &test->constant, &constant))
            return false;
        for (uint32_t end = column->dictionary.distinct; equal_from < end;) {
            uint32_t middle = equal_from + (end - equal_from) / 2;
            if (code_compare(column, middle, test->constant.domain, &constant) < 0)
                equal_from = middle + 1;
            else
                end = middle;
        }
        greater_from = equal_from + (equal_from < column->dictionary.distinct &&
                                     code_compare(column, equal_from, test->constant.domain, &constant) == 0);
    }
    uint32_t edges[] = {0, equal_from, greater_from, column->dictionary.distinct, column->dictionary.distinct + 1};
    for (unsigned i = 0; i + 1 < COUNT_OF(edges); i++)
        if (test->passes & 1U << i)
            add_range(scan->arena, &filter->ranges, edges[i], edges[i + 1]);
    return true;
}

static code_ranges complement(struct arena *arena, code_ranges ranges, const struct loaded_column *column) {
    code_ranges others = {0};
    uint32_t next = 0;
    EACH (range, ranges) {
        add_range(arena, &others, next, range->first);
        next = range->last + 1;
    }
    add_range(arena, &others, next, column->dictionary.distinct + 1);
    return others;
}

static int compare_firsts(const void *a, const void *b) {
    uint32_t x = ((const struct code_range *)a)->first, y = ((const struct code_range *)b)->first;
    return (x > y) - (x < y);
}

/* Leaves on one column become one. An intersection is kept as the union of the complements until the end. */
static void add_part(struct arena *arena, struct filter *whole, struct filter part) {
    if (!part.column && part.any == whole->any) {
        EACH (inner, part.parts)
            add_part(arena, whole, *inner);
        return;
    }
    if (part.column && !whole->any)
        part.ranges = complement(arena, part.ranges, part.column);
    EACH (earlier, whole->parts) {
        if (part.column && earlier->column == part.column) {
            EACH (range, part.ranges)
                PUSH(arena, earlier->ranges, *range);
            return;
        }
    }
    PUSH(arena, whole->parts, part);
}

static void settle_leaf(struct arena *arena, struct filter *leaf, bool of_any) {
    code_ranges united = {0};
    if (leaf->ranges.len > 1)
        qsort(leaf->ranges.at, leaf->ranges.len, sizeof *leaf->ranges.at, compare_firsts);
    EACH (range, leaf->ranges)
        add_range(arena, &united, range->first, range->last + 1);
    leaf->ranges = of_any ? united : complement(arena, united, leaf->column);
    leaf->passes =
        leaf->ranges.len > MOST_RANGES_TO_TEST ? arena_alloc(arena, leaf->column->dictionary.distinct + 1) : NULL;
    for (size_t i = 0; leaf->passes && i < leaf->ranges.len; i++)
        memset(leaf->passes + leaf->ranges.at[i].first, 1, leaf->ranges.at[i].last - leaf->ranges.at[i].first + 1);
}

static bool bind_test(struct scan *scan, const struct test *test, struct filter *filter) {
    *filter = (struct filter){.any = test->kind == TEST_ANY};
    if (test->kind == TEST_LEAF)
        return bind_leaf(scan, test, filter);
    EACH (each, test->parts) {
        struct filter part;
        if (!bind_test(scan, each, &part))
            return false;
        add_part(scan->arena, filter, part);
    }
    EACH (part, filter->parts)
        if (part->column)
            settle_leaf(scan->arena, part, filter->any);
    if (filter->parts.len == 1)
        *filter = filter->parts.at[0];
    return true;
}

bool scan_bind_filter(struct scan *scan) {
    return bind_test(scan, &scan->program->where, &scan->filter);
}
