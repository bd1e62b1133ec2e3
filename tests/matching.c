/* Which index answers, and what the others say. */
#include "tests/support/runner.h"

#include "base/document.h"

TEST(site_built_shop, each_refusal_says_what_to_do) {
    static const char *const cases[][4] = {
        {"SELECT coupon, count(*) FROM sales GROUP BY 1", "orders/by_day",
         "coupon is not among its dimensions; add it in indexes.json", "dimension"},
        {"SELECT id % 2, count(*) FROM sales GROUP BY 1", "orders/by_day",
         "add it, or a computed column of it, in model.json", "dimension"},
        {"SELECT hour(ts), count(*) FROM sales GROUP BY 1", "orders/by_day", "holds ts only by the day", "dimension"},
        {"SELECT sum(weight * 2 * id) FROM sales", "orders/by_day", "is not a measure; add it", "measure"},
        {"SELECT min(price) FROM sales", "orders/by_store", "needs the measure cheapest", "measure"},
        {"SELECT product(qty) = 0 FROM sales", "orders/by_day", "cannot be merged", "unmergeable"},
        {"SELECT channel FROM sales", "orders/by_day", "add a detail index", "rows"},
        {"SELECT price FROM sales", "audience/receipts", "price is not among its columns", "dimension"},
        {"SELECT id FROM sales LIMIT 0", "audience/receipts", "order of the source's rows", "row_order"},
        {"SELECT channel, sum(id) FROM sales GROUP BY 1", "tagged/by_tag", "its join to tags repeats fact rows",
         "join_repeats"},
        {"SELECT count(*) FROM sales WHERE random() < 2", "orders/by_day", "random() is drawn anew", "form"},
        {"SELECT count(*) FROM sales USING SAMPLE 100 PERCENT (bernoulli)", "orders/by_day", "a sample", "form"},
        {"SELECT count(*) FROM sales FULL JOIN stores USING (store_id)", "orders/by_day", "FULL JOIN", "form"},
        {"SELECT product(price) FROM targets LEFT JOIN sales ON goal = qty", "orders/by_day", "optional side", "form"},
        {"SELECT (SELECT sum(qty * goal) FROM sales) FROM targets", "orders/by_basket",
         "goal belongs to an outer query", "form"},
        {"SELECT /*+ no_index */ count(*) FROM sales", "orders/by_day", "no_index", "hint"},
        {"SELECT count(price) FROM sales", "orders/by_place", "it could answer, but", "outranked"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct reply reply = expect("any", cases[i][0]);
        ck_assert_has(reason(reply, cases[i][1]), cases[i][2]);
        ck_assert_str_eq(rejection(reply, cases[i][1], "code"), cases[i][3]);
    }
}

TEST(site_built_shop, forms_that_tools_write_reach_an_index) {
    static const char *const statements[] = {
        "SELECT \"T0\".\"channel\" AS \"c\", SUM(\"T0\".\"price\") FROM (SELECT \"s\".* FROM main.sales \"s\") \"T0\" "
        "WHERE 1 = 1 GROUP BY 1",
        "SELECT main.sales.channel, count(*) FROM main.sales GROUP BY main.sales.channel",
        "SELECT country, count(*) FROM stores RIGHT JOIN sales ON sales.store_id = stores.store_id GROUP BY country",
        "SELECT country, count(*) FROM sales NATURAL JOIN stores GROUP BY country",
        "SELECT brand, count(*) FROM sales LEFT JOIN (SELECT product_id AS p, brand FROM products) ON p = product_id "
        "GROUP BY 1",
        "WITH a(c, p) AS (SELECT channel, price FROM sales), b AS (FROM a WHERE c <> 'web') SELECT c, sum(p) FROM b "
        "GROUP BY c",
        "SELECT 'all' AS scope, 5, count(*) FROM sales GROUP BY 1, 2",
        "SELECT channel, count(*) FROM sales GROUP BY GROUPING SETS ((channel), ())",
        "SELECT count(*) FROM sales GROUP BY ()",
        "SELECT ts::DATE, year(ts), month(ts), count(*) FROM sales GROUP BY ROLLUP (2, 3, 1)",
        "SELECT channel, sum(price) AS s FROM sales GROUP BY 1 QUALIFY row_number() OVER (ORDER BY s DESC) <= 2",
        "SELECT sum(price) AS price FROM sales HAVING price > 0",
        "SELECT count(*) FROM sales WHERE ts >= DATE '2024-01-31' + 1 AND ts < current_date",
        "SELECT \"sum(price)\" + 1 FROM (SELECT sum(price) FROM sales)",
        "SELECT list_transform([1, 2], lambda x: x * qty), count(*) FROM sales GROUP BY qty",
        "SELECT n, count(*) FROM sales JOIN range(3) r(n) ON n < qty GROUP BY n",
        "SELECT label, sum(price) FROM sales LEFT JOIN (VALUES ('web', 'W'), ('web', 'X')) v(channel, label) USING "
        "(channel) GROUP BY 1",
    };
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        expect("index", statements[i]);
}

TEST(site_built_shop, the_cheapest_index_wins_unless_a_model_is_preferred) {
    const char *sql = "SELECT qty, sum(price) FROM sales GROUP BY 1";
    ck_assert_str_eq(only_index(expect("index", sql)), "audience/reach:qty");
    ck_assert_str_eq(only_index(ask_in("orders", sql)), "orders/by_basket");
    ck_assert_str_eq(only_index(ask_in("audience", text("/*+ model_priority(orders, audience) */ %s", sql))),
                     "orders/by_basket");
}

TEST(site_small, priority_and_enabled_decide_between_models) {
    const char *sql = "SELECT channel, count(*) FROM sales GROUP BY 1";
    sh("cp -r m n && $C build .");
    edit("n/model.json", "{", "{`priority`: 1,");
    ck_assert_str_eq(only_index(ask_in("m", sql)), "n/places");
    edit("n/indexes.json", "`places`: {", "`places`: {`enabled`: false,");
    ck_assert_str_eq(only_index(expect("index", sql)), "n/daily");
    edit("n/model.json", "{", "{`enabled`: false,");
    ck_assert_has(reason(expect("index", sql), "n/daily"), "its model has \"enabled\": false");
}

TEST(site_small, a_miss_is_an_error_when_asked) {
    ctl("m", "build");
    ck_assert_has(ask("SELECT /*+ require_index */ max(id) FROM sales").error, "m/daily: max(id) is not a measure");
    edit("project.json", "`settings`: {", "`settings`: {`pushdown`: false");
    ck_assert_has(ask("SELECT max(id) FROM sales").error, "turns pushdown off");
    expect("index", "SELECT count(*) FROM sales");
    expect("source", "SELECT * FROM stores");
}

TEST(site_small, the_default_limit_cuts_only_queries_without_their_own) {
    edit("project.json", "`settings`: {", "`settings`: {`default_limit`: 3");
    struct reply cut = ask("SELECT id FROM sales ORDER BY id DESC");
    ck_assert_str_eq(cut.csv, "id\n1091\n1090\n1089\n");
    ck_assert_has(cut.plan_text, "\"truncated\": true");
    ck_assert_has(ask("FROM stores").plan_text, "\"truncated\": false");
    ck_assert_uint_eq(ask("FROM sales LIMIT 10").rows.len, 10);
    ck_assert_uint_eq(ask("/*+ no_limit */ FROM sales").rows.len, 1092);
}

TEST(site_built_shop, time_ranges_read_only_their_segments) {
    static const struct {
        const char *where, *route;
        int read, from_source;
    } cases[] = {
        {"ts::DATE BETWEEN '2024-03-05' AND '2024-03-09'", "index", 1, 0},
        {"month(ts) IN (1, 4)", "index", 2, 0},
        {"strftime(ts, '%Y-%m') = '2024-02' OR ts IS NULL", "index", 2, 0},
        {"NOT (ts >= '2024-03-01')", "index", 2, 0},
        {"ts > '2030-01-01 01:00'", "index", 0, 0},
        {"ts BETWEEN '2024-01-01' AND '2024-02-29 23:59:59'", "index", 2, 0},
        {"ts > '2024-01-15 12:00' AND ts < '2024-05-10 01:00'", "mixed", 3, 2},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct reply reply =
            expect(cases[i].route, text("SELECT channel, sum(weight) FROM sales WHERE %s GROUP BY 1", cases[i].where));
        ck_assert_int_eq(segment_count(reply, "from_source"), cases[i].from_source);
        ck_assert_int_ge(segment_count(reply, "read"), cases[i].read);
        ck_assert_int_eq(segment_count(reply, "pruned"), 7 - cases[i].read - cases[i].from_source);
    }
    expect("mixed", "SELECT count(*) FROM sales WHERE ts BETWEEN '2024-03-05 10:00' AND '2024-03-20 10:00'");
}

TEST(site_small, days_are_those_of_the_time_zone) {
    sh("rm data/sales/*");
    put_rows("data/sales/all.parquet", "SELECT i AS id, TIMESTAMPTZ '2024-02-25 00:00:00+00' + to_hours(i) AS ts, 0 AS "
                                       "store, 'web' AS channel, i AS price FROM range(1200) r(i)");
    edit("project.json", "`settings`: {", "`settings`: {`time_zone`: `America/New_York`");
    ctl("m", "build");
    expect("index", "SELECT date_trunc('month', ts), dayname(ts), sum(price) FROM sales WHERE ts >= '2024-03-10' AND "
                    "ts < '2024-04-02' GROUP BY ALL");
    expect("mixed", "SELECT sum(price) FROM sales WHERE ts >= '2024-03-10 00:00:00+00'");
    edit("project.json", "America/New_York", "Asia/Tokyo");
    expect("source", "SELECT ts::DATE, sum(price) FROM sales GROUP BY 1");
}

TEST(site_small, snowflakes_composite_keys_and_one_table_twice) {
    put("data/regions.csv", "code,channel,region\nCH,web,Alps\nBR,web,South\nBR,shop,Coast\n");
    edit("project.json", "`tables`: {", "`tables`: {`regions`: {`path`: `data/regions.csv`},");
    edit("m/model.json", "}],",
         "}, {`table`: `regions`, `type`: `left`, `on`: `code = stores.country AND regions.channel = sales.channel`},"
         "{`table`: `stores`, `alias`: `twin`, `type`: `left`, `on`: `twin.store = id % 5`}],");
    edit("m/model.json", "`channel`, `country`]", "`region`, `stores.country`, `twin.country`]");
    put_json("m/indexes.json", "{`indexes`: {`all`: {`dimensions`: [`region`, `stores.country`, `twin.country`]}}}");
    ctl("m", "build");
    for (int left = 0; left < 2; left++) {
        const char *join = left ? "LEFT JOIN" : "JOIN";
        expect("index", text("SELECT region, sum(price) FROM sales s JOIN stores USING (store) %s regions r ON "
                             "s.channel = r.channel AND country = code GROUP BY 1",
                             join));
        expect("index", text("SELECT a.country, b.country, count(*) FROM sales s %s stores b ON b.store = id %% 5 JOIN "
                             "stores a ON a.store = s.store GROUP BY 1, 2",
                             join));
    }
    expect("index",
           "SELECT region, sum(price) FROM sales JOIN stores USING (store) JOIN regions ON country = code GROUP BY 1");
}

TEST(site_small, keys_that_become_equal_when_converted_count_as_repeated) {
    put_rows("data/codes.parquet", "FROM (VALUES ('1', 'one'), ('01', 'also one'), ('2', 'two')) v(code, word)");
    edit("project.json", "`tables`: {", "`tables`: {`codes`: {`path`: `data/codes.parquet`},");
    edit("m/model.json", "}],", "}, {`table`: `codes`, `type`: `left`, `on`: `code = sales.store`}],");
    ctl("m", "build");
    ck_assert_has(reason(expect("source", "SELECT count(*) FROM sales"), "m/daily"), "repeats fact rows");
    expect("index", "SELECT count(*) FROM sales LEFT JOIN codes ON code = store");
}

TEST(site_small, a_sharded_detail_index_reads_one_file_a_segment) {
    put_json("m/indexes.json",
             "{`indexes`: {`rows`: {`columns`: [`id`, `price`], `sort_by`: [`buyer`], `shard_by`: `buyer`}}}");
    ctl("m", "build");
    struct reply reply = expect("index", "SELECT id, price FROM sales WHERE buyer = 'u7' ORDER BY id");
    put("plan", reply.plan_text);
    ck_assert_str_eq(sh("grep -o '[.]parquet' plan | wc -l; find ../.cuboidfs -name '*.parquet' | wc -l"), "3\n6\n");
    expect("index", "SELECT buyer, median(price) FROM sales WHERE buyer IN ('u1', 'u2', 'u3', 'none') GROUP BY 1");
}

TEST(site_small, a_model_of_100_dimensions_and_500_indexes) {
    struct buf computed = {.arena = site.arena}, names = computed, indexes = computed;
    for (int i = 0; i < 100; i++) {
        buf_printf(&computed, "%s`d%d`: `id // %d %% 3`", i ? "," : "", i, i + 1);
        buf_printf(&names, "%s`d%d`", i ? "," : "", i);
    }
    for (int i = 0; i < 499; i++)
        buf_printf(&indexes, ", `i%d`: {`dimensions`: [`d%d`, `d%d`]}", i, i % 100, (i % 100 + 1 + i / 100) % 100);
    put_json("m/model.json",
             text("{`fact`: `sales`, `computed`: {%s}, `dimensions`: [%s], `measures`: {`r`: `sum(price)`}}",
                  computed.bytes, names.bytes));
    put_json("m/indexes.json", text("{`indexes`: {`wide`: {`dimensions`: [%s]}%s}}", names.bytes, indexes.bytes));
    ck_assert_uint_eq(ctl("m", "build"), 500);
    ck_assert_str_eq(
        only_index(expect("index", "SELECT id // 98 % 3, id // 100 % 3, sum(price) FROM sales GROUP BY 1, 2")),
        "m/i197");
    ck_assert_str_eq(
        only_index(expect("index", "SELECT id // 1 % 3, id // 70 % 3, sum(price) FROM sales GROUP BY 1, 2")), "m/wide");
}

static const char *scanned(struct reply reply) {
    struct buf out = {.arena = site.arena};
    json_append(&out, json_object_get(reply.plan, "scanned"), 0);
    return out.bytes;
}

TEST(site_small, the_plan_and_the_history_list_the_source_tables_that_are_scanned) {
    ctl("m", "build");
    ck_assert_str_eq(scanned(expect("index", "SELECT count(*) FROM sales")), "[]");
    ck_assert_str_eq(scanned(expect("index", "SELECT count(*), (SELECT max(store) FROM stores) FROM sales")),
                     "[{\"table\": \"stores\", \"rows\": 3}]");
    put_rows("data/sales/4.parquet", text("FROM '%s/data/sales/1.parquet' LIMIT 7", site.folder));
    expect("mixed", "SELECT country, count(*) FROM sales JOIN stores USING (store) GROUP BY 1");
    expect("source", "SELECT max(id) FROM sales");
    const char *history = status_file(NULL, "history");
    ck_assert_has(history, ",error,scanned,door\n");
    ck_assert_has(history, ",sales=7 stores=3,\n");
    ck_assert_has(history, ",sales=1099,\n");
}

TEST(site_small, a_rejection_names_the_measure_that_only_the_index_lacks) {
    edit("m/model.json", "`revenue`:", "`priced`: `count(price)`, `ids`: `sum(id)`, `revenue`:");
    edit("m/indexes.json", "[`day`, `channel`]", "[`day`, `channel`], `measures`: [`ids`]");
    ctl("m", "build");
    static const char *const cases[][2] = {
        {"sum(price * 2)", "needs the measure revenue; add it to the index's"},
        {"avg(price)", "needs the measure revenue and priced"},
        {"sum(CASE WHEN channel = 'web' THEN price END)", "needs the measure revenue"},
        {"max(price)", "is not a measure"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_has(reason(ask(text("SELECT %s FROM sales GROUP BY ts::DATE", cases[i][0])), "m/daily"), cases[i][1]);
}

TEST(site_empty, an_index_that_is_slower_than_the_source_is_passed_over) {
    put_rows("t.parquet", "SELECT i // 2 AS k, i % 1000 AS u FROM range(120000) r(i)");
    put_json("project.json", "{`tables`: {`t`: {`path`: `t.parquet`}}}");
    put_json("m/model.json", "{`fact`: `t`, `dimensions`: [`k`], `measures`: {`users`: `count(DISTINCT u)`}}");
    put_json("m/indexes.json", "{`indexes`: {`fine`: {`dimensions`: [`k`]}}}");
    site_reopen();
    ctl("m", "build");
    ck_assert_str_eq(rejection(expect("source", "SELECT count(DISTINCT u) FROM t"), "m/fine", "code"), "slower");
    expect("index", "SELECT /*+ require_index */ count(DISTINCT u) FROM t");
    expect("index", "SELECT k % 3, count(*) FROM t GROUP BY 1");
}
