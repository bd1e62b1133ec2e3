/* A rewritten query as the native scan runs it: filter, group, merge, HAVING, ORDER BY, LIMIT.
 * Its constants may stand for literals of the query's text, so that one program serves every query of a template. */
#pragma once

#include "engine/exec/native/column.h"
#include "engine/measure/sketch.h"
#include "engine/plan/plan.h"
#include "engine/sql/dialect.h"
#include <stdatomic.h>

/* A query's text without its numbers and strings, and those in order. */
struct query_template {
    const char *key;
    VEC(const struct token *) literals;
};
struct query_template query_template_of(struct arena *arena, const struct tokens *tokens);
const char *query_template_literal(struct arena *arena, const struct query_template *query_template, size_t i);

struct constant {
    const char *value;
    ptrdiff_t literal; /* which of the template's it is, or -1 if it never changes */
    enum domain domain;
    enum grain starts; /* a time must start such a period, as the one that was planned for did */
};

enum { LESS = 1, EQUAL = 2, GREATER = 4, IS_NULL = 8 };

/* NOT has been pushed to the leaves, so a row passes a test or it does not: there is no unknown. */
struct test {
    enum { TEST_LEAF, TEST_ALL, TEST_ANY } kind;
    VEC(struct test) parts;
    size_t operand;           /* a column in WHERE, a value in HAVING */
    unsigned passes;          /* how the operand may stand to the constant */
    struct constant constant; /* without a value, where the test is only about NULL */
};

struct merge {
    enum { MERGE_SUM, MERGE_MIN, MERGE_MAX, MERGE_SKETCH } kind;
    size_t column;
    const struct sketch_kind *sketch;
};

/* Something computed for each group. */
struct value {
    enum { VALUE_KEY, VALUE_MERGED, VALUE_COUNT, VALUE_AVERAGE, VALUE_READING, VALUE_QUOTIENT } kind;
    size_t of, by; /* a key's position, or merges, or for a quotient values */
    const struct sketch_reading *reading;
    bool root;
    const char *type;
};

struct sort_key {
    size_t value;
    bool descending, nulls_first;
};

struct program {
    struct arena *arena;         /* shared by its references */
    atomic_bool was_repeated;    /* all else is immutable */
    struct program *alternative; /* an earlier one for the same template, with other fixed literals; or NULL */
    strings fixed;               /* for each of the template's literals: its text, or NULL if it may vary */

    struct cuboid_table table;
    size_t stored_bytes, segment_count;
    VEC(struct column_spec) columns;
    positions sorted_by, keys; /* columns */
    struct test where, having;
    VEC(struct merge) merges;
    VEC(struct value) values;
    positions items; /* values */
    VEC(struct sort_key) order;
    struct constant limit, offset;

    columns result_columns;
    struct plan_summary plan; /* without its counts of segments, and its SQL */
    bool hides_sql;
    strings sql;     /* the rewritten query, in pieces */
    positions holes; /* the literal that follows each piece but the last */
};

struct compilation {
    const struct plan *plan;
    struct query *statement; /* as it was rewritten */
    columns columns;
    const struct tokens *tokens;
    const struct query_template *query_template;
    const struct translation *translation; /* NULL if the tree's offsets are not in its text */
};
/* NULL if the query has another form. Works in `arena`; the program has its own. */
struct program *program_compile(struct arena *arena, const struct compilation *source);
void program_retain(void *program);
void program_release(void *program); /* accepts NULL */
