/* Which rows a model builds, and in which segments: its filter, and segments by a joined table's column. */
#include "tests/support/runner.h"

static void set_filter(const char *filter) {
    edit("m/model.json", "`refresh`", text("`filter`: `%s`, `refresh`", filter));
    ctl("m", "build");
}

static void expect_where(const char *route, const char *condition) {
    for (int times = 0; times < 2; times++) /* the second is the native scan's */
        expect(route, text("/*+ no_cache */ SELECT count(*), sum(price) FROM sales JOIN stores USING (store) WHERE %s",
                           condition));
}

TEST(site_small, a_filtered_model_answers_what_implies_its_filter) {
    set_filter("id % 3 <> 1 AND ts >= '2024-01-20' AND channel IN ('web', 'post')");
    static const char *const cases[][2] = {
        {"index", "ts >= '2024-01-20' AND channel IN ('web', 'post')"},
        {"index", "'2024-02-02' <= ts AND channel = 'web'"},
        {"source", "'2024-01-02' <= ts AND channel = 'web'"},
        {"source", "'2024-02-02' <= ts AND channel = 'shop'"},
        {"index", "ts >= DATE '2024-03-01' AND (channel = 'web' OR channel = 'post')"},
        {"source", "ts >= DATE '2024-03-01' AND (channel = 'web' OR channel > 'post')"},
        {"source", "ts < '2024-03-01' AND channel = 'web'"},
        {"source", "ts >= '2024-03-01'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_where(cases[i][0], text("id %% 3 <> 1 AND %s", cases[i][1]));
    ck_assert_str_eq(rejection(expect("source", "SELECT count(*) FROM sales"), "m/daily", "code"), "filter");
    expect_like("index", "SELECT country, MEASURE(revenue) AS r FROM models.m GROUP BY 1",
                "SELECT country, sum(price) AS r FROM sales JOIN stores USING (store) WHERE id % 3 <> 1 AND ts >= "
                "'2024-01-20' AND channel = 'web' GROUP BY 1");
    put_rows("data/sales/4.parquet", "FROM 'data/sales/2.parquet'");
    expect_where("mixed", "id % 3 <> 1 AND ts >= '2024-02-02' AND channel = 'web'");
}

TEST(site_small, a_filter_may_test_a_lookup_and_follows_it) {
    set_filter("country = 'CH'");
    expect_where("index", "country = 'CH' AND ts >= '2024-02-02'");
    expect("source", "SELECT count(*) FROM sales LEFT JOIN stores ON sales.store = stores.store AND country = 'CH'");
    put("data/stores.csv", "store,country\n0,CH\n1,CH\n2,BR\n");
    expect_where("source", "country = 'CH'");
    ctl("m", "build");
    expect_where("index", "country = 'CH'");
    edit("m/model.json", "country = 'CH'", "country = 'BR'");
    expect_where("source", "country = 'BR'");
    edit("m/model.json", "country = 'BR'", "country");
    ck_assert_has(problems(), "filter: a condition must be true or false");
}

TEST(site_empty, lines_are_segmented_by_the_date_of_their_order) {
    put_rows("orders.parquet", "SELECT i AS id, TIMESTAMP '2024-01-01' + to_hours(i * 7) AS ts FROM range(300) r(i)");
    put_rows("lines.parquet", "SELECT i // 3 AS id, i % 4 AS kind, i AS qty FROM range(930) r(i)");
    put_json("project.json", "{`tables`: {`orders`: {`path`: `orders.parquet`}, `lines`: {`path`: `lines.parquet`}}}");
    put_json("m/model.json",
             "{`fact`: `lines`, `joins`: [{`table`: `orders`, `on`: `lines.id = orders.id`}], `dimensions`: [`kind`], "
             "`measures`: {`units`: `sum(qty)`}, `segments`: {`column`: `ts`, `every`: `month`}}");
    put_json("m/indexes.json", "{`indexes`: {`kinds`: {`dimensions`: [`kind`]}}}");
    site_reopen();
    ck_assert_uint_eq(ctl("m", "build"), 4); /* the lines without an order are undated */
    const char *all = "SELECT kind, sum(qty) FROM lines GROUP BY 1",
               *late = "SELECT kind, sum(qty) FROM lines JOIN orders USING (id) WHERE ts >= '2024-02-01' GROUP BY 1";
    expect("index", all);
    ck_assert_int_eq(segment_count(expect("index", late), "read"), 2);
    ctl("m", "drop index=kinds segment=2024-03");
    expect("mixed", late);
    expect("source", all);

    put_rows("orders.parquet", "SELECT i AS id, TIMESTAMP '2024-01-20' + to_hours(i * 3) AS ts FROM range(300) r(i)");
    expect("source", late);
    ctl("m", "build");
    expect("index", late);

    struct error err;
    put_rows("orders.parquet",
             "SELECT i // 2 AS id, TIMESTAMP '2024-01-01' + to_days(i::INTEGER) AS ts FROM range(99) r(i)");
    ck_assert(!try_ctl("m", "build", &err));
    ck_assert_has(err.message, "a join that repeats fact rows");
    expect("source", late);
}

TEST(site_small, an_index_holds_only_the_joins_that_it_lists) {
    put("data/stores.csv", "store,country\n0,CH\n1,BR\n");
    put_json("m/indexes.json", "{`indexes`: {`bare`: {`dimensions`: [`channel`], `joins`: []}, "
                               "`places`: {`dimensions`: [`country`], `joins`: []}}}");
    const char *joined = "SELECT channel, sum(price) FROM sales JOIN stores USING (store) GROUP BY 1";
    ctl("m", "build");
    ck_assert_has(status_file("m", "indexes"), ",3,6,");
    expect("index", "SELECT channel, sum(price) FROM sales GROUP BY 1");
    expect("index", "SELECT country, sum(price) FROM sales JOIN stores USING (store) GROUP BY 1");
    ck_assert_has(reason(expect("source", joined), "m/bare"), "leaves out the join to stores");
    ck_assert_uint_eq(ctl("m", "build"), 0);

    edit("m/indexes.json", "`bare`:", "`finer`: {`dimensions`: [], `joins`: [`stores`]}, `bare`:");
    ctl("m", "build");
    expect("index", "SELECT sum(price) FROM sales JOIN stores USING (store)");
    edit("m/indexes.json", "[`channel`], `joins`: []", "[`channel`], `joins`: [`stores`]");
    expect("source", joined);
    ck_assert_uint_eq(ctl("m", "build"), 3);
    expect("index", joined);
    edit("m/indexes.json", "[`channel`], `joins`: [`stores`]", "[`channel`], `joins`: [`store`]");
    ck_assert_has(problems(), "\"store\" is not among the joins");
}
