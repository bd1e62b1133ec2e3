/* Each kind of measure, rolled up across dimensions and segments, and merged with rows from the source. */
#include "tests/support/runner.h"

static void site_with_measures(void) {
    site_small();
    sh("rm data/sales/*");
    for (int month = 1; month <= 3; month++)
        put_rows(text("data/sales/%d.parquet", month),
                 text("SELECT i AS id, TIMESTAMP '2024-0%d-01' + to_minutes(i) AS ts, i %% 3 AS store, ['web', "
                      "'shop'][1 + i %% 2] AS channel,"
                      " (i * %d %% 9973 / 4)::DECIMAL(9, 2) AS price, 'u' || i * %d AS buyer, (i * %d - 9000) * "
                      "4294967 AS big,"
                      " 1e9 + i %% 7 AS offset_far, i %% 2 = 0 OR i > 9 AS flag FROM range(30000) r(i)",
                      month, month, month, month));
    edit("m/model.json", "`revenue`: `sum(price)`",
         "`a`: `avg(price)`, `b`: `count(DISTINCT buyer)`, `c`: `count(DISTINCT big)`, `d`: "
         "`approx_count_distinct(buyer)`,"
         "`e`: `approx_quantile(price, 0.5)`, `f`: `stddev(offset_far)`, `g`: `corr(price, id)`, `h`: `min(buyer) || "
         "max(ts)`,"
         "`i`: `bool_and(flag)`, `j`: `bit_or(id)`, `k`: `count(DISTINCT (sales.store, flag))`, `l`: `sum(price) "
         "FILTER (WHERE flag)`,"
         "`m`: `count(DISTINCT price / 7)`");
    ctl("m", "build");
}

static void check_exact(const char *route) {
    expect(route,
           "SELECT channel, avg(price), count(DISTINCT buyer), count(DISTINCT big), min(buyer), max(ts), "
           "bool_and(flag), bit_or(id),"
           " count(DISTINCT (store, flag)), sum(price) FILTER (WHERE flag), count(DISTINCT price / 7), corr(id, price),"
           " covar_pop(price, id) FROM sales GROUP BY ROLLUP (channel)");
    const char *spread = "SELECT var_pop(offset_far), stddev_samp(offset_far) FROM sales";
    struct reply reply = ask(spread);
    ck_assert_str_eq(reply.route, route);
    ck_assert_ptr_null(difference(reply,
                                  peer("SELECT var_pop(id % 7) AS \"var_pop(offset_far)\", stddev_samp(id % 7) AS "
                                       "\"stddev_samp(offset_far)\" FROM sales"),
                                  true, 1e-6));
}

static void check_approximate(const char *route) {
    const char *sql = "SELECT channel, approx_count_distinct(buyer) AS n, approx_quantile(price, 0.1) AS low, "
                      "approx_quantile(price, 0.99) AS high FROM sales GROUP BY 1 ORDER BY 1";
    struct reply reply = ask(sql);
    ck_assert_str_eq(reply.route, route);
    const char *wrong = difference(reply,
                                   peer("SELECT channel, count(DISTINCT buyer) AS n, quantile_disc(price, 0.1) AS low, "
                                        "quantile_disc(price, 0.99) AS high FROM sales GROUP BY 1 ORDER BY 1"),
                                   true, 0.02);
    ck_assert_msg(!wrong, "%s", wrong);
    ck_assert_str_eq(reply.csv, ask(text("/*+ no_index */ %s", sql)).csv);
}

TEST(site_with_measures, every_measure_merges) {
    check_exact("index");
    check_approximate("index");
    put_rows("data/sales/4.parquet",
             "SELECT * REPLACE (buyer || 'x' AS buyer, big + 1 AS big) FROM 'data/sales/2.parquet' WHERE id < 5000");
    check_exact("mixed");
    check_approximate("mixed");
    expect("any", "SELECT count(DISTINCT big), stddev(offset_far), approx_count_distinct(buyer), corr(id, price) FROM "
                  "sales WHERE channel = 'none'");
}

TEST(site_with_measures, intersect_count_gives_retention) {
    static const char *const counted[] = {"buyer", "big"};
    for (size_t i = 0; i < COUNT_OF(counted); i++) {
        const char *sql = text("SELECT intersect_count(%s, month(ts), ARRAY[1, 2]) AS n FROM sales", counted[i]);
        const char *reference = text("SELECT count(*) AS n FROM (SELECT %s FROM sales WHERE month(ts) = 1 INTERSECT "
                                     "SELECT %s FROM sales WHERE month(ts) = 2)",
                                     counted[i], counted[i]);
        ck_assert_str_eq(expect_like("index", sql, reference).csv, "n\n15000\n");
        expect_like("source", text("/*+ no_index */ %s", sql), reference);
    }
}

TEST(site_with_measures, sketches_survive_windows_and_lists_of_ranks) {
    ck_assert_str_eq(ask("SELECT DISTINCT approx_count_distinct(store) OVER () AS n FROM sales").csv, "n\n3\n");
    struct reply reply = ask("SELECT approx_quantile(price, [0.1, 0.9]) AS both FROM sales");
    ck_assert_str_eq(reply.route, "index");
    ck_assert_str_eq(reply.columns.at[0].type, "DECIMAL(9,2)[]");
    ck_assert_has(ask("SELECT cuboidfs_hll('a'::BLOB) OVER ()").error, "not available");
}

TEST(site_small, exact_quantiles_come_from_counts_by_value) {
    static const char *const values[] = {"price * 7 % 31 - 9", "CAST(price * 3 AS DECIMAL(12,4))", "id * id % 89",
                                         "id / 7", "CASE WHEN id % 5 > 0 THEN store END"};
    edit("m/model.json", "`revenue`: `sum(price)`",
         text("`a`: `median(%s)`, `b`: `quantile_disc(%s, 0.1)`, `c`: `quantile_cont(%s, [0.2, 1])`, `d`: `median(%s)`",
              values[0], values[1], values[2], values[3]));
    edit("m/model.json", "[`day`,", "[`sales.store`, `id`, `day`,");
    edit("m/indexes.json", "{`indexes`: {",
         "{`indexes`: {`keys`: {`dimensions`: [`sales.store`, `id`, `channel`], `measures`: []}, ");
    ctl("m", "build");
    put_rows("data/sales/4.parquet", "SELECT * REPLACE (ts + INTERVAL 3 MONTH AS ts) FROM 'data/sales/1.parquet'");
    for (int built = 0; built <= 1; built++, ctl("m", "build")) {
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            const char *x = values[i];
            expect(built ? "index" : "mixed",
                   text("SELECT channel, median(%s), quantile_cont(%s, .9), quantile_disc(%s, 0.35), quantile(%s, [0, "
                        "0.7, 1]), percentile_cont(0.123) WITHIN GROUP (ORDER BY %s), quantile_cont(%s, [0.5]) FILTER "
                        "(channel = 'web') FROM sales GROUP BY ROLLUP (channel)",
                        x, x, x, x, x, x));
        }
    }
    expect("source", "SELECT percentile_disc(0.3) WITHIN GROUP (ORDER BY id / 7 DESC) FROM sales");
    expect("source", "SELECT quantile_disc(id / 7, -0.3) FROM sales");
    expect("source", "SELECT quantile_disc(id * 100000000000000003::HUGEINT, 0.5) FROM sales");
}
