/* Private to the compile_* files. */
#pragma once

#include "engine/exec/native/program.h"
#include "engine/plan/match.h"

struct compiler {
    struct arena *arena;
    const struct compilation *source;
    const struct candidate *candidate;
    struct program *program;
    const char *table_key;
    exprs groups;
    bool general;    /* the plan holds for any constants, so literals may vary */
    struct map uses; /* a literal's offset -> how often the block has it */
    exprs varying;   /* for each of the template's literals: its node if it may vary, else NULL */
};

const char *compiler_type(const struct compiler *compiler, struct expr *expr);
/* These give a position in the program, or -1. */
ptrdiff_t compile_column(struct compiler *compiler, struct expr *expr, enum column_kind kind);
ptrdiff_t compile_value(struct compiler *compiler, struct expr *expr);

void compile_count_literals(struct compiler *compiler);
bool compile_where(struct compiler *compiler, struct expr *condition, struct test *into);
bool compile_having(struct compiler *compiler, struct expr *condition, struct test *into);
bool compile_row_count(struct compiler *compiler, struct expr *count, struct constant *into); /* of LIMIT or OFFSET */
