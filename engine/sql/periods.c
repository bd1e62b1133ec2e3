#include "engine/sql/periods.h"

#include "base/text.h"
#include "engine/sql/types.h"

#include <fnmatch.h>
#include <string.h>

const char *grain_unit(enum grain grain) {
    static const char *const units[] = {"microsecond", "day", "month", "quarter", "year"};
    return units[grain];
}

static enum grain grain_of_part(const char *part) {
    if (name_listed(part, "year years y yr yrs decade decades century centuries millennium era"))
        return GRAIN_YEAR;
    if (name_listed(part, "quarter quarters"))
        return GRAIN_QUARTER;
    if (name_listed(part, "month months mon mons monthname last_day"))
        return GRAIN_MONTH;
    return name_listed(part, "day days d dayofmonth dayname dayofweek dow weekday isodow dayofyear doy week weeks w "
                             "weekofyear yearweek isoyear odbc_dayofweek")
               ? GRAIN_DAY
               : GRAIN_NONE;
}

static enum grain grain_of_pattern(const char *pattern) {
    enum grain finest = GRAIN_YEAR;
    while ((pattern = strchr(pattern, '%'))) {
        pattern += pattern[1] == '-' ? 2 : 1;
        if (!*pattern || !strchr("%YymbBhdjaAwuUWVGx", *pattern))
            return GRAIN_NONE;
        if (strchr("mbBh", *pattern))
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
                                   .truncates = name_listed(first, "day month quarter year"),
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

enum grain period_started_by(const char *text) {
    enum { MONTH_AT = 5, DAY_AT = 8, TIME_AT = 10 };
    if (fnmatch("[0-9][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]*", text, 0) != 0)
        return GRAIN_NONE;
    const char *time = text + TIME_AT;
    if (*time &&
        (!strchr(" T", *time) || !name_listed(time + 1, "00:00 00:00:00 00:00:00.0 00:00:00.000 00:00:00.000000")))
        return GRAIN_NONE;
    int month = (text[MONTH_AT] - '0') * 10 + text[MONTH_AT + 1] - '0';
    if (!text_starts(text + DAY_AT, "01"))
        return GRAIN_DAY;
    if (month == 1)
        return GRAIN_YEAR;
    return month % 3 == 1 ? GRAIN_QUARTER : GRAIN_MONTH;
}
