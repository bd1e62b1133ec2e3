/* Every type, with its edge values, as a dimension and under each measure, on each route and engine. */
#include "tests/support/runner.h"

#include "engine/duck/quote.h"
#include "engine/sql/types.h"

#include <string.h>

static const struct sample {
    const char *type, *values; /* four, as text; queries compare with the second */
} samples[] = {
    {"BOOLEAN", "true|false|true|false"},
    {"TINYINT", "-128|0|5|127"},
    {"UTINYINT", "0|1|200|255"},
    {"SMALLINT", "-32768|-1|7|32767"},
    {"INTEGER", "-2147483648|3|4|2147483647"},
    {"UINTEGER", "0|3|2147483648|4294967295"},
    {"BIGINT", "-9223372036854775808|0|4294967296|9223372036854775807"},
    {"UBIGINT", "0|9223372036854775808|5|18446744073709551615"},
    {"HUGEINT", "-1000000000000000000000000000001|9|10|1000000000000000000000000000003"},
    {"FLOAT", "-1.5|0.1|3.25|1000"},
    {"DOUBLE", "-1e100|0.1|0.30000000000000004|1e-300"},
    {"DOUBLE", "-inf|nan|inf|0"},
    {"DECIMAL(4,1)", "-999.9|0.5|1|999.9"},
    {"DECIMAL(18,3)", "-999999999999999.999|0.001|2|999999999999999.998"},
    {"DECIMAL(38,10)", "-12345678901234567890.0123456789|0.0000000001|2|99999999999999999999.5"},
    {"DATE", "0044-03-15 (BC)|1969-12-31|2024-02-29|infinity"},
    {"TIME", "00:00:00|12:00:00.000001|23:59:59|24:00:00"},
    {"TIMETZ", "00:00:00+02|12:00:00+00|13:00:00-03|23:59:59+00"},
    {"TIMESTAMP", "-infinity|1969-12-31 23:59:59.999999|2024-02-29 12:00:00|9999-12-31"},
    {"TIMESTAMP_S", "1900-01-01|1969-12-31 23:59:59|2024-02-29 12:00:00|2200-01-01"},
    {"TIMESTAMP_NS", "1900-01-01|2024-02-29 12:00:00.000000001|2024-02-29 12:00:00.000000002|2200-01-01"},
    {"TIMESTAMPTZ", "1900-01-01 00:00:00+00|2024-02-29 12:00:00+05|2024-02-29 12:00:00+00|infinity"},
    {"INTERVAL", "-3 hours|1 day 0.000001 seconds|2 months|10 years"},
    {"UUID", "00000000-0000-0000-0000-000000000001|80000000-0000-0000-0000-000000000000|"
             "7fffffff-ffff-ffff-ffff-ffffffffffff|ffffffff-ffff-ffff-ffff-ffffffffffff"},
    {"BLOB", "|\\x00\\xFF|a|\\x80"},
    {"VARCHAR", "|Zürich|zurich |a long text, of more than twelve bytes"},

};

static void put_month(const struct sample *sample, int month) {
    put_rows(text("data/sales/%d.parquet", month),
             text("SELECT DATE '2024-0%d-01' AS ts, i %% 3 AS store, string_split(%s, '|')[1 + (i // 2 + %d) %% 5] AS "
                  "spelled FROM range(7) r(i)",
                  month, sql_text(site.arena, sample->values), month));
}

/* The second time that a template is seen, the native scan may take it. */
static void expect_twice(const char *route, const char *sql) {
    struct reply first = expect(route, sql), second = ask(text("/*+ no_cache */ %s", sql));
    const char *wrong = difference(second, first, true, 0);
    ck_assert_msg(!wrong, "%s\n%s", wrong, sql);
    ck_assert_str_eq(second.route, route);
}

static void check_queries(const struct sample *sample, const char *x, const char *exact, const char *route) {
    const char *second = sample->values + strcspn(sample->values, "|") + 1;
    const char *pivot = sql_text(site.arena, arena_slice(site.arena, second, strcspn(second, "|")));
    expect_twice(route, text("SELECT %s, count(*) FROM sales GROUP BY 1 ORDER BY 1 DESC", x));
    expect_twice(route, text("SELECT count(*) FROM sales WHERE %s = %s", x, pivot));
    expect_twice(route, text("SELECT %s, count(*) FROM sales WHERE %s >= %s GROUP BY 1 ORDER BY 1", x, x, pivot));
    expect_twice(route, text("SELECT store, %s FROM sales GROUP BY 1 ORDER BY 1", exact));
    expect_twice(route, text("SELECT store, %s FROM sales WHERE %s <> %s GROUP BY 1 ORDER BY 1", exact, x, pivot));
    expect_twice(route, text("SELECT store, min(%s) FROM sales GROUP BY 1 ORDER BY 2, 1", x));
    for (int round = 0; round < 2; round++)
        expect_like(route, text("/*+ no_cache */ SELECT store, approx_count_distinct(%s) n FROM sales GROUP BY 1", x),
                    text("SELECT store, count(DISTINCT %s) n FROM sales GROUP BY 1", x));
    expect(route, text("SELECT store, %s FROM sales WHERE %s <= %s", x, x, pivot));
}

TEST_LOOP(site_small, serves_as_dimension_and_measure, COUNT_OF(samples)) {
    const struct sample *sample = &samples[_i];
    const char *x = text("CAST(spelled AS %s)", sample->type);
    strings measures = {0};
    PUSH(site.arena, measures, text("min(%s), max(%s), count(%s), count(DISTINCT %s)", x, x, x, x));
    if (type_is_number(sample->type))
        PUSH(site.arena, measures, text("sum(%s), avg(%s)", x, x));
    const char *exact = text_join(site.arena, measures, ", ");
    for (int month = 1; month <= 3; month++)
        put_month(sample, month);
    put_json("m/model.json",
             text("{`fact`: `sales`, `refresh`: `manual`, `computed`: {`x`: `%s`}, `dimensions`: [`x`, `store`],"
                  "`measures`: {`exact`: `row(%s)`, `about`: `approx_count_distinct(x)`},"
                  "`segments`: {`column`: `ts`, `every`: `month`}}",
                  x, exact));
    put_json("m/indexes.json", "{`indexes`: {`both`: {`dimensions`: [`x`, `store`]}, `stores`: {`dimensions`: "
                               "[`store`]}, `rows`: {`columns`: [`store`, `x`], `sort_by`: [`x`], `shard_by`: `x`}}}");
    ctl("m", "build");
    check_queries(sample, x, exact, "index");
    put_month(sample, 4);
    check_queries(sample, x, exact, "mixed");
}
