/* Numbers, dates and times as people write them. One table of spellings serves every reader. */
#pragma once

#include "base/buf.h"

#define DIGITS "0123456789"

enum spelling {
    DECIMAL_POINT = 1, /* 1,234.5 */
    DECIMAL_COMMA = 2, /* 1.234,5 */
    DAY_FIRST = 4,     /* 31/01/2024, and every date that can be read in only one way */
    MONTH_FIRST = 8,   /* 01/31/2024, likewise */
    SHORT_YEAR = 16,   /* 01/31/24, which needs a format */
    NUMBERS = DECIMAL_POINT | DECIMAL_COMMA,
    DATES = DAY_FIRST | MONTH_FIRST,
    ANY_SPELLING = 31,
};

enum spelling_rule {
    RULE_FORMAT_2 = 1,  /* without it, only what a project of format 1 infers */
    RULE_REQUESTED = 2, /* "columns" asks for the type: so also $1.50, 12%, 007 and 20240131 */
    RULE_TO_UTC = 4,    /* the type has no zone, so an offset is applied */
};

struct spelling_rules {
    unsigned flags;
    const char *date_format, *timestamp_format; /* either may be NULL */
};

enum value_trait {
    IS_SPELLED = 1,
    HAS_TIME = 2,
    HAS_ZONE = 4,
    HAS_FORMATS_ZONE = 8, /* instead: by %z, %Z or %s */
    LACKS_OFFSET = 16,    /* its zone's name gives none, and one is needed */
    WAS_MISREAD = 32,     /* release 0.1 dropped its offset */
    LACKS_ZONE = 64,
    IMPLIES_POINT = 128, /* by its currency */
};

/* Appends a value's plain form, which DuckDB reads, and gives its traits. 0, with `plain` unchanged, if it is not
 * spelled so. */
unsigned respell(enum spelling spelling, const char *value, const struct spelling_rules *rules, struct buf *plain);
/* The currency's sign or code at either end of an amount, in `currency`; its length is 0 if there is none. */
void amount_currency(const char *value, struct buf *currency);
char *trim_spaces(char *text); /* in place; non-breaking ones too */

/* For spellings.c. */
unsigned respell_time(enum spelling spelling, const char *value, const struct spelling_rules *rules, struct buf *plain);
size_t space_length(const char *at); /* in bytes; 0 if no space is there */
