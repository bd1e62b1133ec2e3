/* A planned statement as it runs natively: cuboid scans, and the stages that finish it.
 * Its constants may stand for literals of the query's text, so that one program serves every query of a template. */
#pragma once

#include "engine/exec/native/column.h"
#include "engine/exec/stages/stage.h"
#include "engine/plan/cuboid_scan.h"
#include "engine/sql/dialect.h"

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

/* NOT has been pushed to the leaves, so a row passes a test or it does not: there is no unknown. */
struct test {
    enum { TEST_LEAF, TEST_ALL, TEST_ANY } kind;
    VEC(struct test) parts;
    size_t operand;           /* a column */
    unsigned passes;          /* how the operand may stand to the constant */
    struct constant constant; /* without a value, where the test is only about NULL */
};

struct merge {
    enum { MERGE_SUM, MERGE_MIN, MERGE_MAX, MERGE_SKETCH } kind;
    size_t column;
    const struct sketch_kind *sketch;
};

/* Some rows of a table: a range of a stream, or a whole file as the range from 0 to 1. */
struct portion {
    const char *source; /* the stream's lineage, or the file's version */
    struct extent extent;
    bool is_surveyed;
};
typedef VEC(struct portion) portions;
struct portion portion_of(const struct source_file *file); /* it borrows the name */

/* The rows that a scan takes from the source. It names their files and holds none, since it may outlast them. */
struct fresh_program {
    portions portions; /* none for a scan of cuboids alone */
    positions tables;  /* by their places in project.json: the fact table, and the lookups that it joins */
    const char *key;   /* equal for scans that group them alike */
    const char *before, *after;
    VEC(struct column_spec) columns; /* of those groups */
    strings merges;                  /* for each: the function that merges it, or NULL for a key */
};

struct scan_program {
    const char *index;
    struct cuboid_table table;
    struct fresh_program fresh;
    size_t stored_bytes, segment_count;
    bool has_bitmaps; /* among its columns */
    VEC(struct column_spec) columns;
    size_t needed;                      /* of those; the others are the rest of a small index, to be loaded ahead */
    positions sorted_by, keys, helpers; /* columns */
    struct test where;
    bool hides_rows; /* from its reader */
    VEC(struct merge) merges;
};

struct program {
    struct arena *arena;         /* shared by its references; it is immutable */
    struct program *alternative; /* an earlier one for the same template, with other fixed literals; or NULL */
    strings fixed;               /* for each of the template's literals: its text, or NULL if it may vary */

    VEC(struct scan_program) scans;
    VEC(struct constant) constants; /* the stages' comparands */
    stages stages;

    columns result_columns;
    struct plan_summary plan; /* without its counts of segments, and its SQL */
    bool hides_sql;
    strings sql;     /* the rewritten query, in pieces */
    positions holes; /* the literal that follows each piece but the last */
};

struct compilation {
    const struct bound_project *bound;
    const struct plan *plan;
    struct query *statement; /* as it was rewritten */
    columns columns;
    bool has_own_types; /* the columns' are not those of the rewritten statement */
    const struct tokens *tokens;
    const struct query_template *query_template;
    const struct translation *translation; /* NULL if the tree's offsets are not in its text */
};
/* Each works in `arena`, where a refusal lives too; the program has its own. The second has one scan, and no stages. */
struct program *program_compile(struct arena *arena, const struct compilation *source, enum scan_style style,
                                const char **refusal);
struct program *program_of_scan(struct arena *arena, const struct cuboid_scan *scan, const char **refusal);
void program_retain(void *program);
void program_release(void *program); /* accepts NULL */
