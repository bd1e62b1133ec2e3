/* Private to the compile_* files. Whatever gives NULL or false has set the host's refusal. */
#pragma once

#include "base/map.h"
#include "engine/exec/stages/stage.h"

struct compiler {
    struct stage_host *host;
    stages *compiled;
    struct map numbers;  /* a query's address -> its stage's, as a size_t */
    size_t begun, depth; /* of queries; of the expression at hand */
};

/* What the expressions of one clause see. */
struct clause {
    struct compiler *compiler;
    struct stage *stage;
    const struct query *query;
    columns input;
    bool is_grouped;
    bool is_condition; /* so that no column is named after its literals */
    strings *group_keys, *aggregate_keys;
    formulas *windows; /* the columns that stand for them */
};

void *stage_refuse(const struct compiler *compiler, const char *format, ...) PRINTF_LIKE(2, 3);
bool compile_query(struct compiler *compiler, struct query *query, size_t *number); /* compile_stages.c */

/* compile_formulas.c */
const struct formula *compile_formula(struct clause clause, struct expr *expr);
const struct formula *compile_condition(struct clause clause, struct expr *expr);
struct formula *formula_new(const struct compiler *compiler, evaluator *evaluate, const char *type, formulas args);
struct formula *formula_column(const struct compiler *compiler, size_t position, const char *type);
formulas formulas_of(const struct compiler *compiler, const struct formula *first, const struct formula *second);
const struct formula *formula_as(const struct compiler *compiler, const struct formula *formula,
                                 const char *type); /* accepts NULL */
const struct formula *formula_decoded(const struct compiler *compiler, const struct formula *formula);
/* Of the node, if its operands have these formulas; one that is NULL stays as it is written. */
const char *type_with(const struct compiler *compiler, const struct expr *node, const struct formula *const *operands);

/* compile_calls.c. The first is for a node whose operands have been compiled. */
const struct formula *compile_operation(struct clause clause, struct expr *node, formulas operands);
const struct formula *compile_comparison(struct clause clause, struct expr *left, const char *symbol,
                                         struct expr *right);

/* compile_aggregates.c */
const struct formula *compile_aggregate(struct clause clause, struct expr *call);
const struct formula *compile_grouping(struct clause clause, const struct expr *call);
const struct formula *compile_window(struct clause clause, struct expr *expr);
