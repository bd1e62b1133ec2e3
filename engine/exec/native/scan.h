/* One execution of a cuboid scan. Private to engine/exec/native. */
#pragma once

#include "engine/exec/native/program.h"

typedef VEC(struct code_range) code_ranges; /* ascending, and apart */

/* A test, resolved against the dictionaries. */
struct filter {
    const struct loaded_column *column; /* of a leaf, which passes these codes: */
    code_ranges ranges;
    uint8_t *passes; /* the same as a table, where there are many ranges */
    bool any;
    VEC(struct filter) parts;
};

struct span {
    size_t start, end, segment;
    bool has_passed; /* some row of it */
};
typedef VEC(struct span) spans;

struct scan {
    struct arena *arena;
    const struct scan_program *program;
    const struct query_template *query_template;
    const struct loaded_column **columns;
    const struct cancel *cancel;
    size_t threads, most_groups; /* past this, DuckDB takes over: it can spill */

    unsigned *shifts; /* of each key in the packed ones, and one past the last */
    struct filter filter;
    spans spans;
    size_t rows, segments_read;
};

/* False if this query's literal is not of the kind that the program was made for. */
bool constant_bind(struct arena *arena, const struct query_template *query_template, const struct constant *constant,
                   struct comparand *bound);

bool scan_bind_filter(struct scan *scan);
void scan_find_spans(struct scan *scan); /* the rows that may pass */
/* Lists the rows of a span within one block that pass, counted from its start; unless all do. */
size_t filter_select(const struct filter *filter, struct span span, uint16_t selected[BLOCK_ROWS]);

/* All the steps. The rows live in the arena, and borrow the columns. Gives a refusal, or NULL. */
const char *scan_run(struct scan *scan, frame *rows);
/* Merges the rows of several scans by one program, in place. Likewise. */
const char *scan_unite(struct db_call call, const struct scan_program *program, frame *rows);
