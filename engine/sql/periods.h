/* Which functions of a point in time depend only on its hour, day, month, quarter or year. */
#pragma once

#include "engine/sql/tree.h"

/* Each nests in the next. Weeks do not, so they count as days. */
enum grain { GRAIN_NONE, GRAIN_HOUR, GRAIN_DAY, GRAIN_MONTH, GRAIN_QUARTER, GRAIN_YEAR };
const char *grain_unit(enum grain grain);

struct period_use {
    enum grain grain; /* the node has one value all through such a period of its operand */
    size_t operand;
    bool truncates; /* that value is the period's start */
    bool rises;     /* it never falls as time goes on */
};
/* Of this node alone. It holds only if the operand is a date or a timestamp. */
struct period_use period_use_of(const struct expr *expr);
/* What a chain of truncations starts from, and the chain's grain; the expression itself if it is none. */
struct expr *period_subject(struct expr *expr, enum grain *grain);

/* The literal in a constant such as DATE '2024-03-01' or '2024-03-01 00:00:00', else NULL. */
const struct expr *time_literal(const struct expr *constant);
/* The longest period that starts at this text, if it is a plain date or a full hour. */
enum grain period_started_by(const char *text);

/* A plain date or timestamp, such as 2024-03-31 23:59:59, in its parts. They live in the arena. */
struct plain_time {
    const char *day, *next_day; /* NULL if the text is not one */
    const char *time_of_day;    /* "" if it has none */
};
struct plain_time plain_time_of(struct arena *arena, const char *text);
