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
