/* Enough rows for the builder's fast grouping, and for the native scan's searches and threads. */
#include "tests/support/runner.h"

static void site_large(void) {
    site_small();
    sh("rm data/sales/*");
    put_rows("data/stores.csv",
             "SELECT i AS store, CASE WHEN i % 50 > 0 THEN 'c' || i % 300 END AS country FROM range(1000) r(i)");
    put_rows("data/sales/all.parquet",
             "SELECT i AS id, CASE WHEN i % 999 > 0 THEN TIMESTAMP '2024-01-01' + to_seconds(i * 10) END AS ts,"
             " (hash(i) % 1000)::INTEGER AS store, (i % 97 - 40)::INTEGER AS channel,"
             " CASE WHEN i % 7 > 0 THEN (i % 5000 / 4 - 99)::DECIMAL(9, 2) END AS price FROM range(700000) r(i)");
    edit("m/model.json", "`revenue`: `sum(price)`",
         "`revenue`: `avg(price)`, `ids`: `sum(id)`, `odd`: `count(*) FILTER (WHERE id % 2 = 1)`");
    edit("m/indexes.json", "`daily`", "`wide`: {`dimensions`: [`country`, `day`, `channel`]}, `daily`");
}

static void expect_on_both_engines(const char *sql) {
    ck_assert_str_eq(engine_of(expect_like("index", text("/*+ no_native no_cache */ %s", sql), sql)), "duckdb");
    ask(text("/*+ no_cache */ %s", sql));
    ck_assert_str_eq(engine_of(expect_like("index", text("/*+ no_cache */ %s", sql), sql)), "native");
}

static void check_answers(void) {
    ctl("m", "build");
    expect_on_both_engines(
        "SELECT channel, avg(price), sum(id), count(*) FILTER (WHERE id % 2 = 1) FROM sales GROUP BY 1");
    expect_on_both_engines("SELECT country, month(ts), min(channel), sum(price) FROM sales JOIN stores USING (store) "
                           "WHERE channel <> 3 GROUP BY ALL");
    expect_on_both_engines(
        "SELECT ts::DATE AS d, sum(price) FROM sales LEFT JOIN stores USING (store) WHERE (country IN ('c7', 'c299') "
        "OR country IS NULL)"
        " AND ts >= '2024-02-10' AND channel IN (-40, -9, -2, 0, 2, 4, 6, 8, 56) GROUP BY d ORDER BY d DESC LIMIT 9");
    expect_on_both_engines("SELECT count(*), sum(price) FROM sales JOIN stores USING (store) WHERE country >= 'c2' AND "
                           "ts::DATE = '2024-03-01'");
}

TEST(site_large, every_row_matches) {
    check_answers();
}

TEST(site_large, some_rows_find_no_match) {
    sh("sed -i '/^5/d' data/stores.csv");
    check_answers();
}

TEST(site_large, sums_past_64_bits_stay_exact) {
    edit("m/model.json", "`ids`", "`huge`: `sum(id * 9000000000000)`, `ids`");
    check_answers();
    expect_on_both_engines("SELECT channel, sum(id * 9000000000000) AS s FROM sales GROUP BY 1 ORDER BY s");
}

TEST(site_large, a_date_may_be_infinite) {
    edit("m/model.json", "ts::DATE", "CASE WHEN id % 4 = 0 THEN DATE 'infinity' ELSE ts::DATE END");
    ctl("m", "build");
    expect("index",
           "SELECT CASE WHEN id % 4 = 0 THEN DATE 'infinity' ELSE ts::DATE END, count(*) FROM sales GROUP BY 1");
}

TEST(site_large, columns_beyond_the_budget_are_left_to_duckdb) {
    ctl("m", "build");
    site.options.memory = 100 << 20;
    site_reopen();
    for (int round = 0; round < 3; round++) {
        const char *sql = "/*+ no_cache */ SELECT count(price) FROM sales JOIN stores USING (store) WHERE country > "
                          "'c' AND ts >= '2024-01-09'";
        ck_assert_str_eq(engine_of(expect("index", sql)), "duckdb");
    }
}

TEST(site_small, sums_of_64_and_of_128_bits_are_read_together) {
    const char *sql = "SELECT count(*), sum(price) FROM sales";
    for (int month = 1; month <= 3; month++)
        put_rows(text("data/sales/%d.parquet", month),
                 text("SELECT * REPLACE (CAST(%s AS DECIMAL(18,2)) AS price) FROM 'data/sales/%d.parquet'",
                      month == 3 ? "9e15" : "price", month));
    ctl("m", "build");
    ck_assert_has(sh("find ../.cuboidfs -path '*2024-01*.parquet'"), NARROW_SUFFIX);
    ck_assert_ptr_null(strstr(sh("find ../.cuboidfs -path '*2024-03*.parquet'"), NARROW_SUFFIX));
    expect("index", sql);
    expect("index", text("/*+ no_native */ %s", sql));
    ctl("m", "merge 2024-01 2024-03");
    expect("index", sql);
}

TEST(site_small, many_wide_values_are_counted_as_bitmaps) {
    sh("rm data/sales/*");
    put_rows(
        "data/sales/all.parquet",
        "SELECT TIMESTAMP '2024-01-01' + to_seconds(i * 40) AS ts, i % 3 AS store, 'c' || i % 4 AS channel, 1 AS price,"
        " CASE WHEN i % 9 > 0 THEN sha256((hash(i) % 70000)::VARCHAR) END AS buyer FROM range(150000) r(i)");
    edit("m/model.json", "`revenue`: `sum(price)`", "`buyers`: `count(DISTINCT buyer)`");
    edit("m/model.json", "`month`", "`year`");
    sh("$C build -o memory=256M .");
    ck_assert_has(sh("find ../.cuboidfs -path '*/daily/*'"), "-1" NARROW_SUFFIX); /* a cuboid takes several files */
    const char *by_month =
        "SELECT month(ts), count(DISTINCT buyer) FROM sales WHERE channel <> 'c1' GROUP BY ROLLUP (1)";
    expect_on_both_engines("SELECT count(DISTINCT buyer) FROM sales");
    expect_on_both_engines("SELECT channel, count(DISTINCT buyer) FILTER (ts < '2024-02-03') FROM sales GROUP BY 1");
    expect_on_both_engines(by_month);
    put_rows("data/sales/late.parquet", "SELECT * REPLACE (CASE WHEN store = 1 THEN buyer || '!' ELSE buyer END AS "
                                        "buyer) FROM 'data/sales/all.parquet' LIMIT 900");
    expect("mixed", by_month);
    ctl("m", "build");
    expect_on_both_engines(by_month);
}

static const char *averages_above(int channel) {
    return text("SELECT country, avg(price) FROM sales JOIN stores USING (store) WHERE channel > %d AND ts >= "
                "'2024-01-09' GROUP BY 1",
                channel);
}

TEST(site_large, what_was_asked_is_warm_after_a_start) {
    struct error err;
    ctl("m", "build");
    ck_assert_str_eq(engine_of(expect("index", averages_above(3))), "duckdb");
    site_reopen();
    ck_assert(engine_start_background(site.engine, &err));
    engine_await_warmth(site.engine, 600);
    ck_assert_uint_eq(engine_query_counts(site.engine).len, 0);
    struct reply first = expect("index", averages_above(7));
    ck_assert(json_is_true(json_object_get(json_object_get(first.plan, "native"), "reused")));
}
