/* The type that keeps every digit of a column's integers. */
#pragma once

#include "base/arena.h"

struct number_range {
    int whole_digits, fraction_digits;
    bool has_exponent;
    bool past_bigint, past_double; /* some integer does not fit; would be rounded */
};

void number_range_add(struct number_range *range, const char *plain, size_t length); /* [-]digits[.digits][e...] */
/* BIGINT, HUGEINT or VARCHAR for integers. With fractions, a DECIMAL if a DOUBLE would round some integer. */
const char *number_range_type(struct arena *arena, const struct number_range *range);
