/* What DuckDB's functions and ours do, as far as planning and access care. Learned once for the process. */
#pragma once

#include "engine/duck/db.h"
#include "engine/sql/tree.h"

enum function_trait {
    FUNCTION_AGGREGATE = 1, /* or a macro that holds one */
    FUNCTION_VOLATILE = 2,  /* may differ from row to row */
    FUNCTION_CLOCK = 4,     /* the same all through a query, but not the next */
    FUNCTION_UNNESTS = 8,
    FUNCTION_TAKES_LAMBDA = 16,
    FUNCTION_PRIVATE = 32, /* reaches beyond the project's tables */
    FUNCTION_TABLE = 64,
};

/* The call's instance must have our own functions. The others need this to have succeeded once. */
bool functions_learn(struct db_call call);
unsigned function_traits(const char *name);    /* of all its overloads; 0 if unknown */
unsigned call_traits(const struct expr *expr); /* of this node alone, which need not be a call */
struct expr *expr_find_trait(const struct expr *expr, unsigned traits);
enum keyword { KEYWORD_NONE, KEYWORD_UNRESERVED, KEYWORD_RESERVED }; /* the last: in any way */
enum keyword keyword_of(const char *lower_case);
bool is_system_view(const char *name);
bool is_clock_keyword(const char *name); /* CURRENT_DATE and its kin, which parse as column names */
