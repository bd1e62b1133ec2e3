/* Where DuckDB's optimizer, or a rewrite, could change an answer without an error. */
#include "tests/support/runner.h"

static void define(const char *zone) {
    put_json("project.json",
             text("{`settings`: {`time_zone`: `%s`}, `tables`: {`t`: {`path`: `t.csv`, `columns`: {`u`: `UTINYINT`}}}}",
                  zone));
    site_reopen();
    ctl("m", "build");
}

static void site_edges(void) {
    site_empty();
    sh("(echo id,d,ts,v,x,u; echo 1,2024-03-01,2024-03-01 10:00:00,1,1.2,1; echo 2,2024-04-01,2024-04-01 "
       "00:00:00,3,1.2,200;"
       " seq -f %%g,,,,-0.2,0 3 100) > t.csv");
    put_json("m/model.json",
             "{`fact`: `t`, `refresh`: `manual`, `computed`: {`day`: `CAST(ts AS DATE)`, `r`: `round(x)`},"
             " `dimensions`: [`id`, `d`, `day`, `v`, `r`], `measures`: {`u`: `sum(u)`}, `segments`: {`column`: `ts`, "
             "`every`: `month`}}");
    put_json("m/indexes.json",
             "{`indexes`: {`all`: {`dimensions`: [`id`, `d`, `day`, `v`, `r`]}, `rows`: {`columns`: [`id`, `v`]}}}");
    define("UTC");
}

/* Twice on the index, since the native scan takes the second. */
static void expect_count(const char *from, int count) {
    static const char *const hints[] = {"no_index", "require_index", "require_index"};
    for (size_t i = 0; i < COUNT_OF(hints); i++) {
        struct reply reply = ask(text("SELECT /*+ no_cache %s */ count(*) AS n FROM %s", hints[i], from));
        ck_assert_msg(!reply.error && text_equal(reply.csv, text("n\n%d\n", count)), "%s with %s: %s", from, hints[i],
                      reply.error ? reply.error : reply.csv);
    }
}

TEST(site_edges, a_truncated_time_compares_by_its_value) {
    expect_count("t WHERE date_trunc('month', ts) <= '2024-03-01'", 1);
    expect_count("t WHERE DATE '2024-03-15' >= date_trunc('month', d)", 1);
    expect_count("t WHERE date_trunc('day', d) BETWEEN '2024-03-01' AND '2024-03-31'", 1);
    expect_count("t WHERE date_trunc('month', ts) <> '2024-03-15'", 2);
    expect_count("t WHERE (date_trunc('month', d) = '2024-03-15') IS NULL", 98);
    expect_count("(SELECT date_trunc('month', d) AS m FROM t WHERE m <= '2024-03-01')", 1);
}

TEST(site_edges, statistics_of_cuboids_hide_no_rows) {
    expect_count("t WHERE v IS DISTINCT FROM 1 OR v = 3", 99);
    expect_count("t WHERE round(x) = 0", 98);
    define("America/New_York");
    expect_count("t WHERE ts::DATE = TIMESTAMPTZ '2024-04-01 00:00:00' AND ts >= '2024-04-01'", 1);
    expect_count("t WHERE ts::DATE >= date_trunc('day', TIMESTAMPTZ '2024-04-01 12:00:00')", 1);
}

TEST(site_edges, a_rewrite_keeps_what_depends_on_a_querys_form) {
    expect("index",
           "SELECT y, v + 1 AS z, count(*) FROM (SELECT v, v + 1 AS y FROM t) GROUP BY ROLLUP (v, y) ORDER BY ALL");
    expect("index", "SELECT *, grouping(y), sum(y) FROM (SELECT v, v + 1 AS y FROM t) WHERE y > 0 GROUP BY CUBE (v, y) "
                    "ORDER BY ALL");
    expect("index", "SELECT typeof(n), count(*) FROM (SELECT NULL AS n FROM t) GROUP BY 1");
    expect("index", "SELECT struct_insert({'a': 1}, v) AS s FROM t WHERE id = 1");
    expect("source", "SELECT alias(v) FROM t WHERE id = 1");
    expect_like("source", "SELECT sum(-u) AS s FROM t", "SELECT sum(-(u::UTINYINT)) AS s FROM t");
    ck_assert_str_eq(ask("WITH s AS (SELECT id FROM t WHERE id < 4 ORDER BY id DESC) FROM s").csv, "id\n3\n2\n1\n");
}

TEST(site_edges, a_respelled_column_keeps_its_name) {
    expect_count("(SELECT v IS DISTINCT FROM 1 FROM t) WHERE \"(v IS DISTINCT FROM 1)\"", 99);
    ck_assert_str_eq(ask("SELECT s FROM (SELECT v IS DISTINCT FROM 1 FROM t WHERE id = 1 LIMIT 1) s").csv,
                     "s\n{'(v IS DISTINCT FROM 1)': false}\n");
    ck_assert_str_eq(ask("WITH s AS (SELECT approx_count_distinct(v) FROM t) SELECT s FROM s").csv,
                     "s\n{'approx_count_distinct(v)': 2}\n");
}
