/* Numbers and dates as people write them. */
#pragma once

#include "base/buf.h"
#include "meta/project_def.h"

enum spelling {
    DECIMAL_POINT = 1, /* 1,234.5 */
    DECIMAL_COMMA = 2, /* 1.234,5 */
    DAY_FIRST = 4,     /* 31/01/2024, and every date that can be read in only one way */
    MONTH_FIRST = 8,   /* 01/31/2024, likewise */
    SHORT_YEAR = 16,   /* 01/31/24, which needs a format */
    ANY_SPELLING = 31,
};

/* Appends a value's plain form, which DuckDB reads. False, with `plain` unchanged, if it is not spelled so. */
bool respell(enum spelling spelling, const char *value, const struct csv_options *options, struct buf *plain);
char *trim_spaces(char *text); /* in place; non-breaking ones too */
