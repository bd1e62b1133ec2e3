/* Dates, times and intervals, between PostgreSQL's forms and DuckDB's text. */
#pragma once

#include "base/postgres.h"

#define MICROSECONDS_A_DAY INT64_C(86400000000)

/* As a clock and a calendar show it. */
struct moment {
    int64_t days; /* from 2000-01-01 */
    int64_t microseconds;
    int offset; /* seconds east of UTC */
    bool has_offset;
    int infinity; /* -1, 0 or 1 */
};

/* Either's ISO text, for the type with this oid. Digits past microseconds are dropped. */
bool moment_read(struct cell text, enum postgres_oid oid, struct moment *moment);
void moment_write(struct buf *out, struct moment moment, enum postgres_oid oid, bool for_duckdb);

struct interval {
    int64_t months, days, microseconds;
};
bool interval_read(struct cell text, struct interval *interval); /* DuckDB's */
void interval_write(struct buf *out, struct interval interval);  /* PostgreSQL's */
