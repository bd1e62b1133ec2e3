/* Random queries on the shop data, from below(). */
#pragma once

#include <stdbool.h>

struct random_query {
    const char *sql;
    bool ordered;
};

struct random_query random_query(void);
struct random_query random_intricate_query(void); /* with unions, outer joins, subqueries or a PIVOT */
struct random_query random_report(void);          /* formulas, subtotals and windows, perhaps within another query */
/* The same shape, so that it meets the cached plan of the first. */
struct random_query with_other_constants(struct random_query query);
