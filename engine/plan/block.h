/* One SELECT in a normal form: a flat list of inputs, one list of conditions, and every name resolved.
 * Subqueries that only select, project and join are dissolved into it. Private to engine/plan. */
#pragma once

#include "engine/plan/plan.h"

/* Relation numbers: a model's are below CUBE, and a block's input i is FIRST_INPUT + i. */
enum { CUBE = 63, FIRST_INPUT = 64 };

struct input {
    const struct table *table; /* NULL for a subquery, a function or VALUES */
    const struct from *from;   /* NULL for one that has left the block; the others keep their numbers */
    columns columns;
    bool left; /* it is the right side of a LEFT JOIN, on these: */
    exprs on;
};

typedef VEC(struct input) inputs;

struct block {
    struct db_call call;
    const struct bound_project *bound;
    inputs inputs;
    exprs conjuncts;      /* of WHERE and the inner joins */
    struct query clauses; /* all but FROM and WHERE. An ordinal stays one in ORDER BY and DISTINCT ON */
    bool is_strict; /* it is not known to bind: subqueries stay inputs, and what DuckDB might not take is refused */
    bool aggregates;
    bool is_aggregated_early; /* it is a part of a split block, whose source rows would not be grouped like this */
    struct refusal refusal;   /* why it has no normal form */
};

/* Gives each subquery of the statement its arguments, where they can be told. Blocks are read after this. */
void correlate_subqueries(struct db_call call, const struct bound_project *bound, struct query *statement);
/* Of a group, DuckDB hands a subquery nothing but plain columns. True of any other node. */
bool subquery_takes_columns(const struct expr *subquery);
/* The names of its items only matter if another query reads them. */
bool block_read(struct block *block, struct query *query, bool names_matter);
bool block_ignores_repeats(const struct block *block); /* of the rows of its FROM, though it has no aggregate */

/* describe.c: the columns of a leaf of FROM that is a subquery or a CTE. False says nothing. */
bool describe_leaf_plainly(struct db_call call, const struct bound_project *bound, const struct from *leaf,
                           columns *described);

/* The block as SQL, over its own inputs. */
struct query block_query(const struct block *block);
/* `first`, which may be NULL, joined to the inputs: the inner ones, then the left ones in their order. */
struct from *inputs_joined(struct arena *arena, struct from *first, inputs list);

/* What a FROM clause offers to the expressions over it. */
struct visible {
    const char *qualifier, *name;
    struct expr *expr;
    bool merged; /* by USING, into an earlier one: only its qualified name finds it */
};
typedef VEC(struct visible) scope;

bool block_refuse(struct block *block, const char *format, ...) PRINTF_LIKE(2, 3);
bool block_add_from(struct block *block, const struct from *from, scope *visible);
bool block_add_leaves(struct block *block, const struct query *query, scope *visible); /* as they are, not joined */
/* Adds a query's FROM and WHERE to the block, and resolves its other clauses. */
bool block_add_query(struct block *block, struct query *query, bool names_matter, struct query *clauses);
void block_factor_alternatives(struct block *block); /* takes the joins that all its branches make out of an OR */
bool block_conditions_repeat(struct block *block);   /* none is drawn anew for each row */
struct expr *block_resolve_condition(struct block *block, scope visible, struct expr *condition);
/* NULL unless just one column has the name; *ambiguous says if several do. */
struct expr *scope_find(struct arena *arena, scope visible, strings names, bool *ambiguous);
bool query_keeps_rows_apart(struct arena *arena, struct query *query); /* so that it can be dissolved */
bool query_aggregates(struct arena *arena, struct query *query);
bool expr_sees_row_order(void *unused, const struct expr *expr); /* of this node; a test for expr_find() */
