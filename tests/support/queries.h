/* Random queries on the shop data, from below(). */
#pragma once

#include <stdbool.h>

struct random_query {
    const char *sql;
    bool ordered;
};

struct random_query random_query(void);
