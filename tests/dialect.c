/* SQL as Kylin's users and drivers write it, and what SQL may not reach. */
#include "tests/support/runner.h"

TEST(site_small, kylin_forms_mean_what_they_do_there) {
    static const char *const cases[][2] = {
        {"timestampadd(MONTH, 1, DATE '2024-01-31')", "2024-02-29"},
        {"timestampadd(SQL_TSI_HOUR, 2, TIMESTAMP '2024-01-31 23:00:00')", "2024-02-01 01:00:00"},
        {"timestampadd(HOUR, 2, DATE '2024-01-31')", "2024-01-31 02:00:00"},
        {"timestampadd(MINUTE, 1, '2024-01-31 10:00:00')", "2024-01-31 10:01:00"},
        {"timestampdiff(DAY, TIMESTAMP '2024-01-01 12:00:00', TIMESTAMP '2024-01-03 11:00:00')", "1"},
        {"{fn TIMESTAMPDIFF(SQL_TSI_YEAR, {d '2020-06-01'}, {ts '2024-05-31 00:00:00'})}", "3"},
        {"{fn CONVERT('12', SQL_BIGINT)} + {fn LENGTH({fn LCASE('AB')})}", "14"},
        {"(SELECT timestampdiff(DAY, min(ts), max(ts)) || ' ' || timestampadd(DAY, 1, max(ts::DATE)) FROM sales)",
         "90 2024-04-01"},
        {"timestampadd(DAY, 1, '2024-01-31 10:00:00')", "2024-02-01 10:00:00"},
        {"datediff('2024-03-01', '2024-02-01')", "29"},
        {"datediff('day', DATE '2024-02-01', DATE '2024-03-01')", "29"},
        {"floor(TIMESTAMP '2024-02-10 10:00:00' TO MONTH)", "2024-02-01 00:00:00"},
        {"ceil(TIMESTAMP '2024-02-10 10:00:00' TO DAY)", "2024-02-11 00:00:00"},
        {"date_trunc('year', '2024-02-10 10:00:00')::DATE", "2024-01-01"},
        {"to_timestamp('2024-02-10 10:00:00')", "2024-02-10 10:00:00"},
        {"initcapb('ab cD') || nvl(NULL, '!')", "Ab Cd!"},
        {"unix_timestamp('1970-01-02 00:00:00')", "86400"},
        {"regexp_like('abc', 'b') AND rlike('abc', '^a')", "true"},
        {"percentile_approx(5, 0.5)", "5"},
        {"(SELECT count(*) FROM DEFAULT.stores JOIN \"DEFAULT\".`stores` b USING (store))", "3"},
        {"'{fn x} `y`' /* {d 'z'} */", "{fn x} `y`"},
        {"{'d': 1}.d + {fn: 2}.fn", "3"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct reply reply = ask(text("SELECT %s AS v", cases[i][0]));
        ck_assert_msg(!reply.error && text_equal(reply.rows.at[0][0], cases[i][1]), "%s gave %s", cases[i][0],
                      reply.csv);
    }
}

TEST(site_small, errors_point_into_the_text_as_written) {
    ck_assert_has(ask("SELECT {fn UCASE(`channel`)}, 'é',\n  {d '2024-01-01'}, pirce FROM sales").error,
                  "line 2, column 21");
    ck_assert_has(ask("SELECT pirce FROM sales").error, "price");
    ck_assert_has(ask("SELECT 'é' FORM sales x").error, "line 1, column 17");
    ck_assert_has(ask("FROM sale").error, "the tables in project.json are: sales, stores");
    ck_assert_has(ask(" -- nothing").error, "there is no query");
    ck_assert_has(ask("SELECT '\xE9'").error, "not UTF-8");
    ck_assert_str_eq(ask("\xEF\xBB\xBFSELECT 1 AS a,\r\n2 AS b;\r\n").csv, "a,b\n1,2\n");
}

TEST(site_small, tables_may_live_in_schemas) {
    edit("project.json", "`sales`:", "`mart.sales`:");
    edit("project.json", "`settings`: {", "`settings`: {`default_schema`: `mart`");
    ctl("m", "build");
    ck_assert_str_eq(ask("SELECT count(*) FROM sales JOIN stores USING (store)").route, "index");
    ck_assert_str_eq(ask("SELECT count(*) AS n FROM mart.sales JOIN DEFAULT.stores USING (store)").csv, "n\n1092\n");
}

TEST(site_small, computed_names_bind_only_where_nothing_else_does) {
    ctl("m", "build");
    expect_like(
        "index", "SELECT s.day, count(day) FROM sales s WHERE day < '2024-01-05' GROUP BY day",
        "SELECT ts::DATE AS day, count(ts) AS \"count(\"\"day\"\")\" FROM sales WHERE ts < '2024-01-05' GROUP BY 1");
    expect("index", "SELECT channel AS day, count(*) FROM sales WHERE day = 'web' GROUP BY day");
    expect("source", "SELECT * FROM sales");
    ck_assert_has(ask("SELECT day FROM stores").error, "not found");
}

TEST(site_small, queries_without_a_tree_still_run) {
    ck_assert_str_eq(ask("PIVOT stores ON country USING count(*) GROUP BY store ORDER BY store LIMIT 1").csv,
                     "store,BR,CH\n0,0,1\n");
    ck_assert_has(ask("DESCRIBE stores").csv, "country,VARCHAR");
    ck_assert_has(ask("SHOW TABLES").csv, "sales\nstores\n");
    ck_assert_has(ask("SELECT column_name FROM information_schema.columns WHERE table_name = 'sales'").csv, "price");
    expect("source", "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT n, max(id) "
                     "FROM r, sales GROUP BY n");
}

TEST(site_small, sql_reaches_the_tables_and_nothing_else) {
    ctl("m", "build");
    const char *source = text("%s/data/stores.csv", site.folder),
               *cuboids = text("%s/.cuboidfs/cuboids/**/*.parquet", site.workspace);
    const char *statements[] = {
        text("FROM '%s'", source),
        text("FROM '%s'", cuboids),
        text("FROM read_csv('%s')", source),
        text("PIVOT '%s' ON country", source),
        text("COPY stores TO '%s/data/out.csv'", site.folder),
        text("DESCRIBE '%s'", source),
        text("SUMMARIZE '%s'", source),
        "FROM duckdb_views()",
        "FROM sqlite_master",
        "FROM query('FROM stores')",
        "SELECT current_setting('allowed_directories')",
        "FROM information_schema.views, stores",
        "SET threads = 1",
        "INSTALL httpfs",
        "ATTACH 'x.db'",
        "PRAGMA version",
        "DROP VIEW stores",
        "EXPLAIN FROM stores",
        "SELECT 1; SELECT 2",
        "CREATE TABLE t AS SELECT 1",
    };
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        ck_assert_msg(ask(statements[i]).code == EACCES, "%s gave %s", statements[i], ask(statements[i]).csv);
    edit("m/model.json", "ts::DATE", "current_setting('temp_directory')");
    ck_assert_has(problems(), "computed.day: the function current_setting is not available");
}
