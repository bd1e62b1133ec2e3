/* One execution of a program. Private to engine/exec/native. */
#pragma once

#include "engine/exec/native/program.h"

/* A constant, as this query has it. */
struct bound_constant {
    struct cell text;
    int128 rank;
};

typedef VEC(struct code_range) code_ranges; /* ascending, and apart */

/* A test of WHERE, resolved against the dictionaries. */
struct filter {
    const struct loaded_column *column; /* of a leaf, which passes these codes: */
    code_ranges ranges;
    uint8_t *passes; /* the same as a table, where there are many ranges */
    bool any;
    VEC(struct filter) parts;
};

struct span {
    size_t start, end;
};
typedef VEC(struct span) spans;

struct merged {
    union {
        int128 exact;
        double real;
        uint32_t code;
        void *sketch;
    };
    bool seen;
};

struct groups {
    size_t count, room;
    uint64_t *keys;        /* their keys' codes, packed */
    struct merged *merged; /* for each group, one for each merge */
    uint32_t *slots;       /* a hash table of groups, each plus one */
    unsigned slot_bits;
    bool failed; /* a sum overflowed, a sketch is damaged, or the scan was stopped */
};

struct scan {
    struct arena *arena;
    const struct program *program;
    const struct query_template *query_template;
    const struct loaded_column **columns;
    const struct cancel *cancel;
    unsigned *shifts; /* of each key in the packed ones, and one past the last */
    struct filter filter;
    spans spans;
    size_t rows, segments_read;
    size_t most_groups; /* past this, DuckDB takes over: it can spill */
};

/* False if this query's literal is not of the kind that the program was made for. */
bool constant_bind(struct arena *arena, const struct query_template *query_template, const struct constant *constant,
                   struct bound_constant *bound);
int code_compare(const struct loaded_column *column, uint32_t code, enum domain domain,
                 const struct bound_constant *constant);

bool scan_bind_filter(struct scan *scan);
void scan_find_spans(struct scan *scan); /* the rows that may pass */
/* Lists the rows of a span within one block that pass, counted from its start. */
size_t filter_select(const struct filter *filter, struct span span, uint16_t selected[BLOCK_ROWS]);

bool scan_group(struct scan *scan, size_t threads, struct groups *groups);
void groups_free(const struct program *program, struct groups *groups);
bool scan_emit(struct scan *scan, struct groups *groups, struct result *result);
