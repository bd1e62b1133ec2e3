/* Private to the compile* files. */
#pragma once

#include "engine/exec/native/program.h"

enum { MOST_ROWS_TO_LOAD_AHEAD = 300000 };

struct compiler {
    struct arena *arena;
    const struct compilation *source; /* NULL if no literal may vary */
    struct program *program;
    enum scan_style style;
    const char *refusal;

    struct map uses; /* a literal's offset -> its struct literal_use */
    exprs varying;   /* for each of the template's literals: its node in the statement if it may vary, else NULL */
    bool truncates_oddly;

    /* Of the scan at hand. */
    const struct cuboid_scan *cuboid_scan;
    struct scan_program *scan;
    const char *table_key, *lookups_key;
};

/* compile_scan.c. Each fails with a refusal; a column is a position, or -1. */
bool compile_scan(struct compiler *compiler, const struct cuboid_scan *cuboid_scan);
const char *compiler_type(const struct compiler *compiler, struct expr *expr);
ptrdiff_t compile_column(struct compiler *compiler, struct expr *expr, enum column_kind kind);
bool type_has_codes(const char *type);
bool compile_fresh_rows(struct compiler *compiler);      /* compile_fresh.c; after the scan's columns */
bool scan_is_general(const struct candidate *candidate); /* its plan holds for any constants */

bool compile_test(struct compiler *compiler, struct expr *condition, bool negated,
                  struct test *into); /* compile_tests.c */

/* compile_constants.c */
void compile_count_literals(struct compiler *compiler);
/* The literal, if we compare such a constant with such a value exactly as DuckDB does. */
struct expr *comparable_literal(struct expr *constant, const char *type);
struct constant constant_from(struct compiler *compiler, const struct expr *literal, const char *type);
void compile_keep_sql(struct compiler *compiler);
