#include "engine/sql/periods.h"

#include "base/text.h"
#include "engine/sql/types.h"

#include <fnmatch.h>
#include <string.h>
#include <time.h>

const char *grain_unit(enum grain grain) {
    static const char *const units[] = {"microsecond", "hour", "day", "month", "quarter", "year"};
    return units[grain];
}

static enum grain grain_of_part(const char *part) {
    if (name_listed(part, "year years y yr yrs decade decades century centuries millennium era"))
        return GRAIN_YEAR;
    if (name_listed(part, "quarter quarters"))
        return GRAIN_QUARTER;
    if (name_listed(part, "month months mon mons monthname last_day"))
        return GRAIN_MONTH;
    if (name_listed(part, "hour hours h hr hrs"))
        return GRAIN_HOUR;
    return name_listed(part, "day days d dayofmonth dayname dayofweek dow weekday isodow dayofyear doy week weeks w "
                             "weekofyear yearweek isoyear odbc_dayofweek")
               ? GRAIN_DAY
               : GRAIN_NONE;
}

static enum grain grain_of_pattern(const char *pattern) {
    enum grain finest = GRAIN_YEAR;
    while ((pattern = strchr(pattern, '%'))) {
        pattern += pattern[1] == '-' ? 2 : 1;
        if (!*pattern || !strchr("%YymbBhdjaAwuUWVGxHIp", *pattern))
            return GRAIN_NONE;
        if (strchr("HIp", *pattern))
            finest = GRAIN_HOUR;
        else if (strchr("mbBh", *pattern))
            finest = MIN(finest, GRAIN_MONTH);
        else
            finest = MIN(finest, strchr("%Yy", *pattern) ? GRAIN_YEAR : GRAIN_DAY);
        pattern++;
    }
    return finest;
}

static const char *text_argument(const struct expr *call, size_t i) {
    const struct expr *arg = call->args.at[i];
    return arg->kind == EXPR_LITERAL && type_is(arg->type, KIND_VARCHAR) ? arg->value : NULL;
}

struct period_use period_use_of(const struct expr *expr) {
    if ((expr->kind == EXPR_CAST && type_is(expr->type, KIND_DATE)) ||
        (expr_is(expr, EXPR_CALL, "date to_date") && expr->args.len == 1))
        return (struct period_use){.grain = GRAIN_DAY, .operand = 0, .truncates = true, .rises = true};
    if (expr->kind == EXPR_CALL && expr->args.len == 1)
        return (struct period_use){.grain = grain_of_part(expr->text),
                                   .operand = 0,
                                   .truncates = false,
                                   .rises = name_equal(expr->text, "year")};
    if (expr->kind != EXPR_CALL || expr->args.len != 2)
        return (struct period_use){0};
    const char *first = text_argument(expr, 0), *second = text_argument(expr, 1);
    if (first && name_listed(expr->text, "date_trunc datetrunc"))
        return (struct period_use){.grain = grain_of_part(first),
                                   .operand = 1,
                                   .truncates = name_listed(first, "hour day month quarter year"),
                                   .rises = name_listed(first, "day week month quarter year")};
    if (first && name_listed(expr->text, "date_part datepart"))
        return (struct period_use){
            .grain = grain_of_part(first), .operand = 1, .truncates = false, .rises = name_equal(first, "year")};
    if (!first != !second && name_equal(expr->text, "strftime"))
        return (struct period_use){.grain = grain_of_pattern(first ? first : second), .operand = first != NULL};
    return (struct period_use){0};
}

struct expr *period_subject(struct expr *expr, enum grain *grain) {
    *grain = GRAIN_NONE;
    for (struct period_use use; (use = period_use_of(expr)).truncates; expr = expr->args.at[use.operand])
        *grain = MAX(*grain, use.grain);
    return expr;
}

const struct expr *time_literal(const struct expr *constant) {
    if (constant->kind == EXPR_CAST && (type_is(constant->type, KIND_DATE) || type_is(constant->type, KIND_TIMESTAMP)))
        constant = constant->args.at[0];
    return constant->kind == EXPR_LITERAL && constant->value && type_is(constant->type, KIND_VARCHAR) ? constant : NULL;
}

enum { MONTH_AT = 5, DAY_AT = 8, TIME_AT = 10, MINUTE_AT = 13 };

static bool starts_with_a_date(const char *text) {
    return fnmatch("[0-9][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]*", text, 0) == 0;
}

static bool has_plain_time(const char *text) {
    const char *time = text + TIME_AT;
    return fnmatch("[ T][0-2][0-9]:[0-5][0-9]*", time, 0) == 0 && !time[1 + strspn(time + 1, "0123456789:.")] &&
           !text_starts(time + 1, "24");
}

enum grain period_started_by(const char *text) {
    if (!starts_with_a_date(text))
        return GRAIN_NONE;
    if (text[TIME_AT] &&
        (!has_plain_time(text) || !name_listed(text + MINUTE_AT, ":00 :00:00 :00:00.0 :00:00.000 :00:00.000000")))
        return GRAIN_NONE;
    if (text[TIME_AT] && !text_starts(text + TIME_AT + 1, "00"))
        return GRAIN_HOUR;
    int month = (text[MONTH_AT] - '0') * 10 + text[MONTH_AT + 1] - '0';
    if (!text_starts(text + DAY_AT, "01"))
        return GRAIN_DAY;
    if (month == 1)
        return GRAIN_YEAR;
    return month % 3 == 1 ? GRAIN_QUARTER : GRAIN_MONTH;
}

struct plain_time plain_time_of(struct arena *arena, const char *text) {
    enum { FIRST_YEAR = 1900 };
    struct tm date = {0};
    if (!starts_with_a_date(text) || (text[TIME_AT] && !has_plain_time(text)) || !strptime(text, "%F", &date))
        return (struct plain_time){0};
    date.tm_mday++;
    timegm(&date);
    return (struct plain_time){
        .day = arena_slice(arena, text, TIME_AT),
        .next_day = arena_printf(arena, "%04d-%02d-%02d", date.tm_year + FIRST_YEAR, date.tm_mon + 1, date.tm_mday),
        .time_of_day = text[TIME_AT] ? text + TIME_AT + 1 : ""};
}
