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
        {"[CONVERT(1152921504606846976::DOUBLE, BIGINT), CONVERT(123456789::FLOAT, BIGINT)]",
         "[1152921504606846976, 123456792]"},
        {"timestampdiff('mon', DATE '2024-01-31', DATE '2024-02-29')", "0"},
        {"(SELECT DISTINCT regexp r FROM (SELECT 7 AS regexp))", "7"},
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
        {"date_format(TIMESTAMP '2024-03-05 14:07:00', 'EEE M/d/yyyy h:mm a')", "Tue 3/5/2024 2:07 PM"},
        {"date_format('2024-03-05 00:07:09.25', 'QQQ D k K S SSSS ''at'' h ''o''''clock'' XXX Z 5%')",
         "Q1 65 24 0 2 2500 at 12 o'clock Z +0000 5%"},
        {"to_char(DATE '2024-03-05', 'YYYY-MM-DD') || to_char(DATE '2024-03-05', ' MMMM') || to_char(DATE "
         "'2024-03-05', 'MONTH')",
         "2024-03-05 March3"},
        {"to_timestamp('3/5/2024 2:07:01.5 PM', 'M/d/yyyy h:mm:ss.S a')", "2024-03-05 14:07:01.5"},
        {"from_unixtime(86400, 'd MMM yy') || from_unixtime(0)", "2 Jan 701970-01-01 00:00:00"},
        {"timestampdiff(SQL_TSI_FRAC_SECOND, '2024-01-01 00:00:00', '2024-01-01 00:00:01.5')", "1500"},
        {"[timestampdiff(MONTH, '2024-01-31', '2024-02-29'), timestampdiff(MONTH, '2024-03-31', '2024-01-31'),"
         " timestampdiff('YYYY', '2020-02-29', '2021-02-28'), timestampdiff(QUARTER, '2024-01-01 10:00', '2024-07-01 "
         "09:00')]",
         "[0, -2, 0, 1]"},
        {"[CONVERT(2.7, SQL_INTEGER), CONVERT(-2.7::DOUBLE, BIGINT), CONVERT('-.9', SQL_SMALLINT), CONVERT(true, INT), "
         "CONVERT(2e-7, INT), CONVERT(1e17, BIGINT),"
         " CONVERT(9007199254740993.9, SQL_BIGINT)]",
         "[2, -2, 0, 1, 0, 100000000000000000, 9007199254740993]"},
        {"to_timestamp('2024-03-05T01:00:00+01:00') || date_format('2024-03-05 01:00:00-02', ' H')",
         "2024-03-05 00:00:00 3"},
        {"timestampdiff(HOUR, '2024-03-05 00:00:00+01', '2024-03-05 00:00:00Z')", "1"},
        {"(SELECT date_format(max(v), 'M') || timestampdiff(DAY, min(v), max(v)) || CONVERT(count(v) / 3, SQL_INTEGER) "
         "FROM (SELECT ts AS v FROM sales))",
         "390364"},
        {"initcap('o''nEIL  mc-donald')", "O'neil  Mc-donald"},
        {"[locate('a', 'abca', -1), locate('a', 'abca', 2), instr('abca', 'a', 2), locate('a', NULL, 0)]",
         "[0, 4, 4, NULL]"},
        {"{fn LENGTH(' a  ')}", "2"},
        {"microsecond({fn CURRENT_TIMESTAMP(3)}) % 1000", "0"},
        {"date_trunc('MM', DATE '2024-03-05') || ' ' || date_trunc('YYYY', '2024-03-05')::DATE || ' ' || "
         "trunc('2024-03-05', 'MM')",
         "2024-03-01 2024-01-01 2024-03-01"},
        {"date_sub('2024-03-01', 1)", "2024-02-29"},
        {"isnull(NULL) AND NOT isnull(1) AND NOT (1 ISNULL)", "true"},
        {"(SELECT collect_set(x) || [size(collect_set(x)), size([1]), size(NULL)] FROM unnest([7, NULL, 5, 7]) t(x))",
         "[5, 7, 2, 1, -1]"},
        {"(SELECT percentile(x, 0.25) FROM unnest([1, 2]) t(x))", "1.25"},
        {"overlay('666' PLACING 'KYLIN' FROM 2 FOR 2) || overlay('abcd' PLACING 'X' FROM 2) || overlay('abc', 'Y', 3)",
         "6KYLINaXcdabY"},
        {"CAST(1 AS WVARCHAR) || CAST(2 AS SQL_WVARCHAR(5)) || (SELECT 3 AS wvarchar)", "123"},
        {"'abc' RLIKE 'b' AND 'abc' NOT RLIKE '^b' AND upper('abc') rlike 'x|' || upper('c$') AND 'a' REGEXP ('a')",
         "true"},
        {"(SELECT rlike FROM (SELECT 1 rlike) regexp)", "1"},
        {"{'d': 1}.d + {fn: 2}.fn", "3"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct reply reply = ask(text("SELECT %s AS v", cases[i][0]));
        ck_assert_msg(!reply.error && text_equal(reply.rows.at[0][0], cases[i][1]), "%s gave %s", cases[i][0],
                      reply.csv);
    }
}

TEST(site_small, an_unknown_pattern_letter_or_unit_is_an_error) {
    ck_assert_has(ask("SELECT date_format(ts, 'yyyy-MM-dd HH24:MI') FROM sales").error,
                  "I is not known in the date pattern");
    ck_assert_has(ask("SELECT date_format(ts, 'yyyy ''week') FROM sales").error, "never closed");
    ck_assert_has(ask("SELECT to_date('Q1', 'QQQ')").error, "can be written, but not read");
    ck_assert_has(ask("SELECT timestampdiff('fortnight', ts, ts) FROM sales").error, "fortnight");
    ck_assert_has(ask("SELECT date_trunc('MMM', ts) FROM sales").error, "MMM");
}

TEST(site_small, hours_pass_over_a_clock_change_and_days_go_by_the_calendar) {
    edit("project.json", "`settings`: {", "`settings`: {`time_zone`: `Europe/Zurich`");
    ck_assert_str_eq(ask("SELECT timestampdiff(HOUR, a, b) AS h, timestampdiff(DAY, a, b) AS d, timestampadd(HOUR, 23, "
                         "a) = b AS back,"
                         " date_format(b, 'H XXX') AS f FROM"
                         " (SELECT TIMESTAMPTZ '2024-03-30 12:00:00' AS a, TIMESTAMPTZ '2024-03-31 12:00:00' AS b)")
                         .csv,
                     "h,d,back,f\n23,1,true,12 +02:00\n");
}

TEST(site_small, kylin_forms_are_answered_from_indexes) {
    edit("m/model.json", "`revenue`:", "`ids`: `sum(id)`, `revenue`:");
    ctl("m", "build");
    expect_like("index",
                "SELECT date_trunc('MM', ts) AS m, sum({fn CONVERT(id, SQL_BIGINT)}) AS q FROM sales WHERE channel "
                "RLIKE 'e' GROUP BY 1",
                "SELECT date_trunc('month', ts) AS m, sum(id) AS q FROM sales WHERE contains(channel, 'e') GROUP BY 1");
    expect_like("index",
                "SELECT size(collect_set(channel)) AS n, overlay(max(channel) PLACING 'x' FROM 1) AS o FROM sales",
                "SELECT count(DISTINCT channel) AS n, 'xeb' AS o FROM sales");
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
        "DROP VIEW stores",
        "CREATE TABLE t AS SELECT 1",
    };
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        ck_assert_msg(ask(statements[i]).code == EACCES, "%s gave %s", statements[i], ask(statements[i]).csv);
    edit("m/model.json", "ts::DATE", "current_setting('temp_directory')");
    ck_assert_has(problems(), "computed.day: the function current_setting is not available");
}

TEST(site_small, a_statement_that_changes_nothing_is_a_mistake_with_its_own_hint) {
    static const char *const cases[][2] = {{"EXPLAIN (FORMAT json) SELECT 1", "no options"},
                                           {"EXPLAIN", "takes a query"},
                                           {"PRAGMA table_info('sales')", "DESCRIBE"},
                                           {"SELECT 1; SELECT 2", "a file of its own"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert_int_eq(ask(cases[i][0]).code, EINVAL);
        ck_assert_has(ask(cases[i][0]).error, cases[i][1]);
    }
}

TEST(site_small, information_schema_lists_each_table_once) {
    ck_assert_str_eq(ask("SELECT table_name AS t FROM information_schema.tables ORDER BY 1").csv, "t\nsales\nstores\n");
    ck_assert_str_eq(ask("SELECT max(\"default\".store) AS s FROM \"default\".stores AS \"default\"").csv, "s\n2\n");
    ck_assert_str_eq(ask("SELECT max(\"DEFAULT\".stores.store) AS s FROM memory.\"DEFAULT\".stores").csv, "s\n2\n");
}
