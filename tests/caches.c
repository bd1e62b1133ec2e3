/* The plan cache and the result cache. */
#include "tests/support/runner.h"

#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static bool was_cached(struct reply reply) {
    return json_is_true(json_object_get(reply.plan, "cached"));
}

static bool was_planned(struct reply reply) {
    return !json_is_true(json_object_get(json_object_get(reply.plan, "native"), "reused"));
}

TEST(site_small, results_are_cached_until_anything_changes) {
    const char *sql = "SELECT max(id) FROM sales";
    ck_assert(!was_cached(ask(sql)) && was_cached(expect("source", sql)));
    sh("rm data/sales/3.parquet");
    ck_assert(!was_cached(expect("source", sql)));
    static const char *const never[] = {"SELECT /*+ no_cache */ 1", "SELECT random()", "SELECT now()",
                                        "SELECT current_date", "FROM sales USING SAMPLE 3"};
    for (size_t i = 0; i < COUNT_OF(never); i++)
        ck_assert(!was_cached(ask(never[i])) && !was_cached(ask(never[i])));
}

TEST(site_small, a_plan_serves_other_constants_unless_they_decide_it) {
    static const struct {
        const char *since, *least, *order, *limit, *route;
        bool planned;
    } cases[] = {
        {"2024-01-10", "2", "1", "5", "index", true},
        {"2024-02-11", "3", "1", "7", "index", false},
        {"2024-03-01 00:00:00", "2.5", "1", "0", "index", false},
        {"2024-02-11 12:00:00", "3", "1", "7", "mixed", true},
        {"2024-02-11", "3e0", "1", "7", "index", true},
        {"2024-02-11", "3", "1", "2.5", "index", true},
    };
    ctl("m", "build");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct reply reply =
            expect(cases[i].route, text("SELECT ts::DATE, sum(price) FROM sales WHERE ts >= '%s' GROUP BY 1 HAVING "
                                        "count(*) > %s ORDER BY %s LIMIT %s",
                                        cases[i].since, cases[i].least, cases[i].order, cases[i].limit));
        ck_assert_msg(was_planned(reply) == cases[i].planned, "case %zu ran on %s", i, engine_of(reply));
        ck_assert_has(reply.plan_text, cases[i].since);
    }
    expect("index", "SELECT ts::DATE, sum(price) FROM sales WHERE ts >= '2024-02-11' GROUP BY 1 HAVING count(*) > 3 "
                    "ORDER BY 2 LIMIT 7");
    ck_assert_has(ask("SELECT ts::DATE, sum(price) FROM sales WHERE ts >= '2024-02-30' GROUP BY 1 HAVING count(*) > 3 "
                      "ORDER BY 1 LIMIT 7")
                      .error,
                  "2024-02-30");
    struct reply last = expect("index", "SELECT ts::DATE, sum(price) FROM sales WHERE ts >= '2024-03-03' GROUP BY 1 "
                                        "HAVING count(*) > 3 ORDER BY 1 LIMIT 7");
    ck_assert_int_eq(segment_count(last, "pruned"), 2);
}

TEST(site_small, a_column_that_is_named_after_a_subquery_has_its_own_constant) {
    ctl("m", "build");
    expect("index", "SELECT count(*), (SELECT count(*) FROM sales WHERE channel = 'web') FROM sales");
    expect("index", "SELECT count(*), (SELECT count(*) FROM sales WHERE channel = 'shop') FROM sales");
}

TEST(site_small, the_native_scan_leaves_repeating_joins_and_unknown_windows_to_duckdb) {
    ctl("m", "build");
    expect("index", "SELECT channel, count(*) FROM sales JOIN stores USING (store)"
                    " LEFT JOIN stores AS near ON near.country = stores.country GROUP BY 1");
    expect("index", "SELECT ts::DATE, rank_dense() OVER (ORDER BY channel), count(*) FROM sales GROUP BY 1, channel");
}

TEST(site_small, both_engines_spell_doubles_alike) {
    put_rows("data/sales/4.parquet",
             "SELECT TIMESTAMP '2024-04-01' + to_days(i::INTEGER) AS ts, v AS weight FROM unnest([0, -1.5, 1e15, 1e16, "
             "123456789012345680,"
             " 1e-4, 1.25e-5, 1 / 3, 1e300, 'inf', 'nan', 100, 0.1]::DOUBLE[]) WITH ORDINALITY u(v, i)");
    edit("m/model.json", "`revenue`", "`mass`: `sum(weight)`, `revenue`");
    ctl("m", "build");
    const char *sql = "/*+ no_cache */ SELECT ts::DATE, sum(weight) AS w FROM sales WHERE ts >= '2024-03-30' GROUP BY "
                      "1 ORDER BY w DESC, 1";
    struct reply first = ask(text("/*+ no_native */ %s", sql)), second = ask(sql);
    ck_assert(text_equal(engine_of(first), "duckdb") && text_equal(engine_of(second), "native"));
    ck_assert_str_eq(second.csv, first.csv);
}

/* Keeps its size and time, so that only reading it would tell. */
#define SPOIL_CUBOIDS                                                                                                  \
    "find ../.cuboidfs/cuboids -type f -exec sh -c 'cp -p $0 ../kept; shred -xzn0 $0; touch -r ../kept $0' {} \\;"

TEST(site_small, a_publish_loads_only_the_cuboids_that_it_adds) {
    static const char *const steps[] = {
        "TIMESTAMP '2024-04-01' + to_days(i::INTEGER) AS ts, ['a', 'web', NULL][1 + i % 3] AS channel, (-9999999 * (i "
        "% 2))::DECIMAL(9, 2) AS price FROM range(900)",
        "TIMESTAMP '2023-12-01' AS ts, 'tram' AS channel, 9999999::DECIMAL(9, 2) AS price FROM range(30)",
        "TIMESTAMP '2023-11-01' AS ts, 'shop' AS channel, NULL::DECIMAL(9, 2) AS price FROM range(1)", NULL};
    const char *sql =
        "/*+ no_cache */ SELECT channel, max(ts::DATE) AS d, sum(price) AS p, count(DISTINCT buyer) AS b FROM sales "
        "WHERE ts::DATE <> '2024-02-02' AND (channel >= 'shop' OR channel IS NULL) GROUP BY 1 ORDER BY 1";
    put("m/indexes.json", "{\"indexes\": {\"daily\": {\"dimensions\": [\"day\", \"channel\"]}}}");
    edit("m/model.json", "`revenue`", "`buyers`: `count(DISTINCT buyer)`, `revenue`");
    ctl("m", "build");
    ask(sql);
    ck_assert_str_eq(engine_of(ask(sql)), "native");
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        sh("%s", SPOIL_CUBOIDS);
        if (steps[i])
            put_rows(text("data/sales/new%zu.parquet", i), text("SELECT i AS id, ts, 0::BIGINT AS store, channel, "
                                                                "price, 'n' || i AS buyer FROM (SELECT i, %s r(i))",
                                                                steps[i]));
        else
            sh("rm data/sales/new0.parquet");
        ctl("m", "build");
        ck_assert_str_eq(engine_of(expect("index", sql)), "native");
    }
}

static atomic_int runs;

static void *ask_slow(void *unused) {
    static const char sql[] = "SELECT count(*) FROM range(30000000) r(i) WHERE hash(i) % 3 = 0";
    struct answer *answer = site_execute(sql, (struct execution){0});
    runs += !answer->is_cached;
    answer_free(answer);
    return NULL;
}

TEST(site_small, equal_queries_in_flight_run_once) {
    pthread_t threads[8];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, ask_slow, NULL);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(runs, 1);
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) /* they have allocators of their own */
static size_t heap_after(int from, int to) {
    for (int i = from; i < to; i++) {
        char sql[128];
        snprintf(sql, sizeof sql, "SELECT channel, sum(price) FROM sales GROUP BY 1 HAVING count(*) < %d", i);
        answer_free(site_execute(sql, (struct execution){.format = "csv"}));
    }
    recorder_flush(query_service_recorder(site.engine->queries));
    return mallinfo2().uordblks + mallinfo2().hblkhd;
}

TEST(site_small, memory_is_flat_over_100000_queries) {
    ctl("m", "build");
    site.options.memory = 256 << 20;
    site_reopen();
    size_t settled = heap_after(0, 20000);
    ck_assert_uint_lt(heap_after(20000, 120000), settled + (1 << 20));
}
#endif
