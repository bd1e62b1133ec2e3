/* IN lists of many thousand constants. DuckDB takes 10 microseconds for each item, every time that it parses one, and
 * cannot be stopped meanwhile. So a mark stands for the list while the query is bound, and then one text has it all. */
#pragma once

#include "engine/plan/plan.h"
#include "engine/sql/token.h"

struct long_list {
    const char *mark;  /* a literal's value */
    const char *items; /* with a separator that none of them has */
    bool has_numbers;
};
typedef VEC(struct long_list) long_lists;

/* If there are any, `marked` has marks for them, and all else where it was. */
long_lists long_lists_cut(struct arena *arena, const struct tokens *tokens, struct tokens *marked);
/* Turns each mark into a subquery. False if one cannot be; the tree is then spoilt. */
bool long_lists_restore(struct db_call call, const struct bound_project *bound, long_lists lists,
                        struct query *statement);
