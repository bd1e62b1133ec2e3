/* Kylin's and Spark's functions, as DuckDB macros. */
#include "engine/sql/dialect.h"

#include "base/text.h"
#include "engine/sql/java_patterns.h"
#include "engine/sql/types.h"

/* No name here is one of DuckDB's own, so SQL that DuckDB accepts keeps its meaning.
 * None has typed overloads: DuckDB cannot choose among those when an argument is an aggregate.
 * A macro copies an argument for each use, which multiplies when calls nest; so those that often nest use few. */
static const char time_macros[] =
    /* Stand-ins until the end: DuckDB cannot bind the real ones to another macro's parameter. */
    "CREATE MACRO kylin_pattern(p) AS '%Y'; CREATE MACRO kylin_pattern_to_write(p) AS '%Y';"
    "CREATE MACRO kylin_timestamp(t) AS CAST(t AS TIMESTAMP);"
    "CREATE MACRO kylin_span(unit, n) AS CAST(n AS BIGINT) * CAST('1 ' || unit AS INTERVAL);"
    /* Hours and less are time that has passed, whatever the clocks did. Days and more go by the calendar. */
    "CREATE MACRO kylin_is_elapsed(unit, type) AS type SIMILAR TO '.*(WITH TIME ZONE|VARCHAR).*' AND "
    "lower(unit) SIMILAR TO '(micro|milli)?seconds?|minutes?|hours?';"
    "CREATE MACRO kylin_utc(t) AS timezone('UTC', CAST(t AS TIMESTAMPTZ));"
    /* A plain cast would drop an offset in text. */
    "CREATE MACRO kylin_local(t) AS CASE WHEN typeof(t) = 'VARCHAR' AND regexp_matches(CAST(t AS VARCHAR), ':.*[-+Z]')"
    " THEN kylin_timestamp(CAST(t AS TIMESTAMPTZ)) ELSE kylin_timestamp(t) END;"
    "CREATE MACRO timestampadd(unit, n, t) AS cast_to_type(kylin_timestamp(t) + kylin_span(unit, n), t);"
    "CREATE MACRO kylin_add_time(unit, n, t) AS CASE WHEN kylin_is_elapsed(unit, typeof(t))"
    " THEN kylin_timestamp(CAST(t AS TIMESTAMPTZ) + kylin_span(unit, n))"
    " ELSE kylin_timestamp(t) + kylin_span(unit, n) END;"
    /* A month has passed when the same day and time of it come again; the 31st does not come in February. */
    "CREATE MACRO kylin_day_number(d) AS (year(d) * 12 + month(d)) * 32 + day(d);"
    "CREATE MACRO kylin_months(a, b) AS (kylin_day_number(CAST(a AS DATE) + "
    "CAST(date_sub('day', a, b) AS INTEGER)) - kylin_day_number(a)) // 32;"
    "CREATE MACRO kylin_diff_by_months(unit, a, b) AS kylin_months(kylin_timestamp(a), kylin_timestamp(b))"
    " // CASE unit WHEN 'month' THEN 1 WHEN 'quarter' THEN 3 ELSE 12 END;"
    "CREATE MACRO timestampdiff(unit, a, b) AS CASE WHEN kylin_is_elapsed(unit, typeof(a) || typeof(b))"
    " THEN date_sub(unit, kylin_utc(a), kylin_utc(b)) ELSE date_sub(unit, kylin_timestamp(a), kylin_timestamp(b)) END;"
    "CREATE MACRO kylin_ceil(unit, t) AS CAST(date_trunc(unit, t) AS TIMESTAMP)"
    " + kylin_span(unit, CAST(date_trunc(unit, t) <> t AS INTEGER));"
    "CREATE MACRO kylin_datediff(later, earlier) AS CAST(kylin_timestamp(later) AS DATE) - "
    "CAST(kylin_timestamp(earlier) AS DATE);"
    "CREATE MACRO kylin_date_sub(t, days) AS CAST(kylin_timestamp(t) AS DATE) - CAST(days AS INTEGER);"
    "CREATE MACRO kylin_trunc(t, unit) AS CAST(date_trunc(unit, kylin_timestamp(t)) AS DATE);"
    "CREATE MACRO kylin_current_timestamp(digits) AS now() - to_microseconds(epoch_us(now()) % CAST(10 ** (6 - "
    "least(digits, 6)) AS BIGINT));"
    "CREATE MACRO kylin_current_time(digits) AS CAST(kylin_current_timestamp(digits) AS TIMETZ);"
    "CREATE MACRO add_months(t, n) AS CAST(kylin_timestamp(t) + kylin_span('month', n) AS DATE);"
    "CREATE MACRO kylin_to_timestamp(t) AS CASE WHEN typeof(t) SIMILAR TO 'VARCHAR|DATE|TIMESTAMP.*' THEN "
    "kylin_local(t)"
    " ELSE kylin_timestamp(to_timestamp(CAST(t AS DOUBLE))) END,"
    " (t, pattern) AS strptime(CAST(t AS VARCHAR), kylin_pattern(pattern));"
    "CREATE MACRO to_date(t) AS CAST(t AS DATE), (t, pattern) AS CAST(kylin_to_timestamp(t, pattern) AS DATE);"
    "CREATE MACRO kylin_format(t, pattern) AS strftime(kylin_local(t), kylin_pattern_to_write(pattern));"
    "CREATE MACRO date_format(t, pattern) AS CASE WHEN contains(kylin_pattern_to_write(pattern), chr(1)) THEN "
    "cuboidfs_finish_fields(kylin_format(t, pattern), CAST(date_part('timezone', CAST(t AS TIMESTAMPTZ)) AS VARCHAR)) "
    "ELSE kylin_format(t, pattern) END;"
    "CREATE MACRO to_char(t, pattern) AS date_format(t, pattern);"
    "CREATE MACRO kylin_epoch(t) AS CAST(floor(epoch(CAST(t AS TIMESTAMPTZ))) AS BIGINT);"
    "CREATE MACRO unix_timestamp() AS kylin_epoch(now()), (t) AS kylin_epoch(t), "
    " (t, pattern) AS CASE WHEN typeof(t) = 'VARCHAR' THEN kylin_epoch(kylin_to_timestamp(t, pattern)) ELSE "
    "kylin_epoch(t) END;"
    "CREATE MACRO from_unixtime(seconds, pattern := 'yyyy-MM-dd HH:mm:ss') AS date_format(to_timestamp(seconds), "
    "pattern);"
    "CREATE OR REPLACE MACRO kylin_pattern(p) AS cuboidfs_pattern_to_read(p);"
    "CREATE OR REPLACE MACRO kylin_pattern_to_write(p) AS cuboidfs_pattern_to_write(p);";

static const char other_macros[] =
    "CREATE MACRO initcap(s) AS CASE WHEN s IS NOT NULL THEN coalesce(list_aggregate(list_transform("
    "regexp_extract_all(s, '[^ ]+| '), lambda w: upper(w[1]) || lower(w[2:])), 'string_agg', ''), '') END;"
    "CREATE MACRO initcapb(s) AS initcap(s);"
    "CREATE MACRO " WHOLE_PART
    "(x) AS CASE WHEN typeof(x) SIMILAR TO 'FLOAT|DOUBLE' THEN CAST(trunc(CAST(x AS DOUBLE)) AS HUGEINT)"
    " WHEN typeof(x) SIMILAR TO 'VARCHAR|DECIMAL.*' THEN"
    " CAST(regexp_replace(CAST(x AS VARCHAR), '^\\s*([-+]?)(\\d*)\\.\\d*\\s*$', '\\10\\2') AS HUGEINT)"
    " ELSE CAST(x AS HUGEINT) END;"
    "CREATE MACRO \"isnull\"(x) AS x IS NULL;"
    "CREATE MACRO isnotnull(x) AS x IS NOT NULL;"
    "CREATE MACRO size(items) AS coalesce(array_length(items), -1);"
    "CREATE MACRO collect_set(x) AS coalesce(list(DISTINCT x ORDER BY x) FILTER (WHERE x IS NOT NULL), []);"
    "CREATE MACRO collect_list(x) AS coalesce(list(x) FILTER (WHERE x IS NOT NULL), []);"
    "CREATE MACRO regexp_like(s, pattern) AS regexp_matches(s, pattern);"
    "CREATE MACRO rlike(s, pattern) AS regexp_matches(s, pattern);"
    "CREATE MACRO nvl2(x, present, absent) AS CASE WHEN x IS NULL THEN absent ELSE present END;"
    "CREATE MACRO space(n) AS repeat(' ', n);"
    "CREATE MACRO locate(needle, s) AS instr(s, needle), (needle, s, start) AS"
    " CASE WHEN start IS NULL THEN 0 WHEN start < 1 THEN 0 * instr(s, needle) WHEN instr(s[start:], needle) = 0 THEN 0"
    " WHEN needle = '' THEN instr(s, needle) ELSE instr(s[start:], needle) + start - 1 END;"
    "CREATE MACRO kylin_instr(s, needle, start) AS locate(needle, s, start);"
    "CREATE MACRO odbc_length(s) AS length(rtrim(s, ' '));"
    "CREATE MACRO odbc_concat(a, b) AS a || b;"
    "CREATE MACRO odbc_dayofweek(t) AS dayofweek(t) + 1;"
    "CREATE MACRO odbc_insert(s, start, length, other) AS substr(s, 1, start - 1) || other || substr(s, start + "
    "length);"
    "CREATE MACRO \"overlay\"(s, other, start) AS odbc_insert(s, start, length(other), other), (s, other, start, "
    "replaced) AS"
    " odbc_insert(s, start, CASE WHEN replaced < 0 THEN length(other) ELSE replaced END, other);"
    /* The plain meaning, which binds the query; engine/measure answers it from bitmaps. */
    "CREATE MACRO intersect_count(x, k, wanted) AS coalesce(len(list_reduce(list_transform(wanted, lambda w:"
    " coalesce(list_distinct(list_transform(list_filter(list(row(x, k)), lambda r: r[2] = w), lambda r: r[1])), [])),"
    " lambda a, b: list_intersect(a, b))), 0);";

bool dialect_register(struct db_call call) {
    return java_patterns_register(call) && db_run(call, time_macros) && db_run(call, other_macros);
}

static const char *text_argument(const struct expr *call, size_t i) {
    const struct expr *argument = i < call->args.len ? call->args.at[i] : NULL;
    return argument && argument->kind == EXPR_LITERAL ? argument->value : NULL;
}

static bool is_zoned(void *unused, const struct expr *expr) {
    return type_is(expr->type, KIND_TIMESTAMPTZ) || expr_is(expr, EXPR_CALL, "to_timestamp timezone make_timestamptz");
}

/* Such text may have offsets, which were dropped. */
static bool is_text_column(const struct expr *call, size_t i) {
    return i < call->args.len && call->args.at[i]->kind == EXPR_COLUMN && type_is(call->args.at[i]->type, KIND_VARCHAR);
}

bool dialect_was_wrong(const struct expr *call, const char *time_zone) {
    if (call->kind != EXPR_CALL)
        return false;
    const char *first = text_argument(call, 0), *second = text_argument(call, 1), *third = text_argument(call, 2);
    if (is_text_column(call, 0) && (name_listed(call->text, "date_format to_char") ||
                                    (name_equal(call->text, "kylin_to_timestamp") && call->args.len == 1)))
        return true;
    if (name_listed(call->text, "date_format to_char from_unixtime to_date kylin_to_timestamp unix_timestamp"))
        return call->args.len > 1 && (!second || java_pattern_was_misread(second));
    if (name_equal(call->text, "locate"))
        return call->args.len > 2 && (!first || !*first || cell_integer(third) < 1);
    if (!name_equal(call->text, "timestampdiff"))
        return name_equal(call->text, "initcap");
    return (!first || !name_listed(first, "day days week weeks")) &&
           (is_text_column(call, 1) || is_text_column(call, 2) ||
            (!text_equal(time_zone, "UTC") && expr_find(call, is_zoned, NULL)));
}
