/* From saved reports and the history to models and indexes. */
#include "tests/support/runner.h"

#include <string.h>

static const char by_month[] = "SELECT date_trunc('month', placed) AS month, sum(amount) FROM lines JOIN orders USING "
                               "(order_id) WHERE status = 'paid' GROUP BY 1",
                  by_kind[] = "SELECT kind, sum(CASE WHEN channel = 'web' THEN amount - cost END), avg(qty) FROM lines "
                              "JOIN orders USING (order_id) JOIN products ON product = products.id GROUP BY 1";

/* Three tables, two reports and no model. */
static void site_with_reports(void) {
    site_empty();
    put_rows("orders.parquet",
             "SELECT i AS order_id, TIMESTAMP '2024-01-01' + to_minutes(i * 7) AS placed, ['web', "
             "'shop'][1 + i % 2] AS channel, ['paid', 'open', 'lost'][1 + i % 3] AS status, hash(i) % "
             "900 AS buyer FROM range(15000) r(i)");
    put_rows("lines.parquet",
             "SELECT i // 3 AS order_id, hash(i) % 42 AS product, 1 + i % 4 AS qty, (hash(i, 1) % 90000 / "
             "100)::DECIMAL(9, 2) AS amount, CASE WHEN i % 5 = 0 THEN 'none' ELSE (i % 9)::TEXT END AS size FROM "
             "range(45000) r(i)");
    put_rows("products.parquet",
             "SELECT i AS id, 'kind ' || i % 5 AS kind, i::DECIMAL(9, 2) AS cost FROM range(40) r(i)");
    put_json("project.json", "{`tables`: {`orders`: {`path`: `orders.parquet`}, `lines`: {`path`: `lines.parquet`}, "
                             "`products`: {`path`: `products.parquet`}}, `settings`: {}}");
    put("reports/by_month.sql", by_month);
    put("reports/by_kind.sql", by_kind);
}

static const char *tune_and_build(const char *files) {
    const char *said = sh("$C tune . %s", files);
    sh("$C check . && $C build .");
    site_reopen();
    return said;
}

static long cuboid_bytes(void) {
    return strtol(sh("cat $(find ../.cuboidfs/cuboids -name '*.parquet') /dev/null | wc -c"), NULL, 10);
}

TEST(site_with_reports, a_model_is_made_from_reports_and_answers_their_variations) {
    const char *planned = sh("$C tune --dry-run .; test ! -e lines"), *said = tune_and_build("");
    ck_assert_has(planned, "nothing was written");
    ck_assert_has(said, "lines (a new model)\n  + join lines.");
    ck_assert_has(said, "reports/by_month.sql");
    ck_assert_has(said, "Indexes answer 2 of 2 queries");
    ck_assert_has(slurp("lines/model.json"), "\"auto\": true");
    expect("index", by_month);
    expect("index", by_kind);
    expect("index",
           "SELECT date_trunc('week', placed), sum(amount) FROM lines JOIN orders USING (order_id) WHERE status "
           "<> 'lost' AND placed >= '2024-02-03' GROUP BY 1");
    expect("index",
           "SELECT channel, sum(amount - cost) FROM lines JOIN orders USING (order_id) JOIN products ON product = "
           "id WHERE kind = 'kind 2' GROUP BY 1");
    ck_assert_has(sh("$C tune ."), "nothing to change");
}

TEST(site_with_reports, the_history_files_parameters_and_pivots_count) {
    const char *
        asked = "SELECT channel, count(DISTINCT buyer), median(buyer) FROM orders GROUP BY 1",
       *pivot = "PIVOT (SELECT size, qty, amount FROM lines) ON qty USING max(amount) GROUP BY size",
       *ragged =
           "SELECT status, count(*) FROM orders WHERE placed BETWEEN '2024-01-10' AND '2024-01-31 23:59:59' GROUP BY 1";
    site_reopen();
    expect("source", asked);
    site_close();
    put("../pivot.sql", pivot);
    put("../ragged.sql", ragged);
    put("../broken.sql", "SELECT nothing FROM lines");
    put("over.sql", "-- $least = 3\nSELECT product, min(amount) FROM lines WHERE qty >= $least GROUP BY 1");
    const char *said = tune_and_build("../*.sql");
    ck_assert_has(said, "for \"SELECT channel, count(DISTINCT buyer)");
    ck_assert_has(said, "Passed over:  ../broken.sql");
    expect("index", asked);
    expect("index", pivot);
    expect("index", ragged);
    expect("index", "SELECT product, min(amount) FROM lines WHERE qty >= 2 GROUP BY 1");
    ck_assert_has(sh("! $C tune . absent.sql"), "absent.sql");
}

TEST(site_with_reports, the_budget_bounds_what_is_built) {
    put("reports/wide.sql",
        "SELECT buyer, qty, sum(amount), max(amount) FROM lines JOIN orders USING (order_id) GROUP BY ALL");
    tune_and_build("");
    expect("index", slurp("reports/wide.sql"));
    ck_assert_int_gt(cuboid_bytes(), 20 << 10);
    edit("project.json", "`settings`: {}", "`settings`: {`tune_budget_mb`: 0.02}");
    site_close();
    sh("rm -r ../.cuboidfs");
    const char *said = tune_and_build("");
    ck_assert_has(said, "  - index ");
    ck_assert_has(said, "reports/wide.sql: its index does not fit in tune_budget_mb");
    ck_assert_int_le(cuboid_bytes(), 20 << 10);
    expect("index", by_month);
}

TEST(site_with_reports, an_expression_that_only_a_condition_makes_safe_is_not_built) {
    const char *guarded =
        "SELECT qty, sum(CAST(size AS INTEGER) * amount * product) FROM lines WHERE size <> 'none' GROUP BY 1";
    put("reports/guarded.sql", guarded);
    tune_and_build("");
    expect("any", guarded);
    expect("index", by_kind);
}

TEST(site_with_reports, a_join_that_repeats_rows_or_would_blur_a_name_is_not_added) {
    const char *tagged = "SELECT tag, sum(amount) FROM lines JOIN tags USING (product) GROUP BY 1",
               *second = "SELECT other.kind, max(qty) FROM lines JOIN products other ON other.id = qty GROUP BY 1";
    tune_and_build("");
    const char *before = slurp("lines/model.json");
    put_rows("tags.parquet", "SELECT i % 30 AS product, i % 7 AS tag FROM range(90) r(i)");
    edit("project.json", "{`orders`", "{`tags`: {`path`: `tags.parquet`}, `orders`");
    put("reports/tagged.sql", tagged);
    put("reports/second.sql", second);
    ck_assert_has(tune_and_build(""), "lines_2 (a new model)");
    ck_assert(!strstr(slurp("lines/model.json"), "tags") && strstr(before, "\"kind\"") &&
              strstr(slurp("lines/model.json"), "\"kind\""));
    expect("index", tagged);
    expect("index", second);
    expect("index", by_kind);
}

static void make_room(void) {
    edit("project.json", "`settings`: {}", "`settings`: {`tune_budget_mb`: 1}");
}

TEST(site_small, a_persons_model_gains_only_marked_indexes) {
    const char *model = slurp("m/model.json"),
               *within = "SELECT ts::DATE, country, sum(price) FROM sales JOIN stores USING (store) GROUP BY ALL",
               *beyond = "SELECT buyer, max(price) FROM sales GROUP BY 1";
    make_room();
    put("within.sql", within);
    put("beyond.sql", beyond);
    put("answered.sql", "SELECT channel, sum(price) FROM sales GROUP BY 1");
    ck_assert(!strstr(sh("$C tune --dry-run m"), "a new model"));
    ck_assert(!strstr(tune_and_build(""), "for answered.sql\n"));
    ck_assert_str_eq(slurp("m/model.json"), model);
    ck_assert_has(slurp("m/indexes.json"), "\"daily\": {\"dimensions\": [\"day\", \"channel\"]},\n    \"places\": "
                                           "{\"dimensions\": [\"country\", \"channel\"]},\n");
    ck_assert_has(slurp("m/indexes.json"), "\"auto\": true");
    ck_assert(text_starts(only_index(expect("index", within)), "m/"));
    ck_assert(text_starts(only_index(expect("index", beyond)), "sales/"));
    ck_assert_has(slurp("sales/model.json"), "\"refresh\": \"manual\"");
    put("m/model.json", "{");
    ck_assert_has(sh("! $C tune ."), "m/model.json");
}

TEST(site_small, a_restricted_reader_gives_only_columns) {
    const char *plain = "SELECT buyer, max(price) FROM sales WHERE buyer <> 'secret' GROUP BY 1";
    make_room();
    put_json("acl.json", "{`rules`: [{`users`: [900], `table`: `sales`, `rows`: `channel = 'web'`}]}");
    site.reader.user = 900;
    ck_assert_str_eq(ask(plain).route, "source");
    ck_assert_str_eq(ask("SELECT store, sum(price * id * 77.5) FROM sales WHERE price > 12.25 GROUP BY 1").route,
                     "source");
    ck_assert_str_eq(ask("SELECT floor(price / 77.5), count(*) FROM sales GROUP BY 1").route, "source");
    put("open.sql", "SELECT store, sum(price * id * 77.25) FROM sales GROUP BY 1");
    sh("chmod 666 open.sql");
    site.reader = principal_of_process();
    expect("source", slurp("open.sql"));
    site_close();
    tune_and_build("");
    site.reader.user = 900;
    ck_assert_str_eq(ask(plain).route, "index");
    sh("! grep -E 'secret|77|12.25|floor|[*]' */model.json");
}

TEST(site_mounted, a_project_lists_its_misses_and_takes_tune) {
    make_room();
    const char *ask_twice = "cd $M; for n in 1 2; do echo \"SELECT buyer, max(price) FROM sales WHERE store = $n GROUP "
                            "BY 1\" > m/query.sql;"
                            " cat m/result.csv > /dev/null; done; rm m/query.sql";
    sh("%s", ask_twice);
    const char *misses = sh("cat $M/misses.csv");
    ck_assert_has(misses, "total_ms,runs,last_run,route,reason,file,sql\n");
    ck_assert_has(misses, ",2,20");
    ck_assert_has(misses, "buyer is not among its dimensions");
    ck_assert_has(sh("cd $M; cat ctl; ! /bin/echo build > ctl; echo tune > ctl; cat misses.csv"), "it is not built");
    sh("cd $M; echo build > sales/ctl; until [ $(wc -l < misses.csv) = 1 ]; do sleep 0.1; done");
    expect("index", "SELECT buyer, max(price) FROM sales WHERE store = 0 GROUP BY 1");
}

TEST(site_mounted, the_daemon_tunes_when_a_miss_repeats) {
    edit("project.json", "`settings`: {}", "`settings`: {`tune_budget_mb`: 1, `auto_tune`: true}");
    edit("m/model.json", "manual", "auto");
    sh("cd $M; until grep -q '\"route\": \"index\"' m/result.plan.json; do sleep 0.2;"
       " echo \"SELECT buyer, min(price) FROM sales WHERE store < $(date +%%N) GROUP BY 1\" > m/query.sql; done");
    expect("index", "SELECT buyer, min(price) FROM sales GROUP BY 1");
}

TEST(site_with_reports, a_join_that_converts_its_key_is_made_at_run_time) {
    const char
        *guarded = "SELECT kind, sum(amount) FROM lines JOIN products ON size = id WHERE size <> 'none' GROUP BY 1",
        *spelled =
            "SELECT label, max(amount * (1 - qty) * (1 + product)) FROM lines JOIN codes ON qty = code GROUP BY 1";
    put_rows("codes.parquet", "FROM (VALUES ('1', 'a'), ('01', 'b'), ('2', 'c')) v(code, label)");
    edit("project.json", "{`orders`", "{`codes`: {`path`: `codes.parquet`}, `orders`");
    edit("reports/by_kind.sql", "product =", "product::BIGINT =");
    put("reports/guarded.sql", guarded);
    put("reports/spelled.sql", spelled);
    put("reports/paired.sql", "SELECT qty, corr(amount, size::INTEGER) FROM lines WHERE size <> 'none' GROUP BY 1");
    tune_and_build("");
    ck_assert_str_eq(ask("SELECT count(*) AS n FROM models.lines").csv, "n\n45000\n");
    ck_assert_has(slurp("lines/model.json"), "\"max((amount * (1 - qty)) * (1 + product))\"");
    expect("index", spelled);
    expect("any", guarded);
}

TEST(site_small, a_model_that_is_read_as_a_table_or_filtered_keeps_its_columns) {
    const char *all = "SELECT * FROM models.m ORDER BY id LIMIT 3",
               *other = "SELECT buyer, max(price) FROM sales GROUP BY 1";
    make_room();
    edit("m/model.json", "`refresh`", "`auto`: true, `filter`: `channel = 'web'`, `refresh`");
    edit("m/indexes.json", "`channel`]}, `places`: {`dimensions`: [`country`, `channel`]}",
         "`channel`], `auto`: true}");
    const char *before = ask(all).csv;
    put("all.sql", all);
    put("web.sql", "SELECT ts::DATE, hour(ts) > 12, min(price) FROM sales WHERE channel = 'web' GROUP BY ALL");
    put("other.sql", other);
    tune_and_build("");
    ck_assert_str_eq(ask(all).csv, before);
    expect("index", other);
}

TEST(site_empty, even_toy_files_get_an_index) {
    put("../sales.csv", "store_id,price\n1,250\n2,375\n1,400\n2,125\n1,900\n2,200\n");
    put("../stores.csv", "store_id,country\n1,CH\n2,BR\n");
    sh("$C init . ../*.csv");
    put("typical.sql", "SELECT country, median(price) FROM sales JOIN stores USING (store_id) GROUP BY 1");
    tune_and_build("");
    expect("index", slurp("typical.sql"));
}
