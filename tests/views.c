/* Views, in queries and under rules. */
#include "base/text.h"
#include "tests/support/runner.h"

#include <string.h>

#define JOINED " FROM sales JOIN stores USING (store) "

static void add_view(const char *name, const char *sql) {
    edit("project.json", "\"stores\": {", text("\"%s\": {\"sql\": \"%s\"}, \"stores\": {", name, sql));
}

static void site_with_views(void) {
    site_small();
    ctl("m", "build");
    put("views/wide.sql", "\xEF\xBB\xBF-- for reports\r\nSELECT sales.*, country" JOINED "; -- all of them");
    edit("project.json", "\"stores\": {", "\"wide\": {\"path\": \"views/wide.sql\"}, \"stores\": {");
    add_view("swiss", "FROM wide WHERE country = 'CH'");
    add_view(
        "bi.sales",
        "WITH a AS (FROM sales), b AS (SELECT channel, count(*), 1 AS x, 2 AS x, NULL AS z FROM a GROUP BY 1) FROM b");
}

TEST(site_with_views, a_view_hits_what_its_text_would) {
    static const char *const cases[][3] = {
        {"SELECT channel, sum(price) FROM swiss GROUP BY 1 ORDER BY 1",
         "SELECT channel, sum(price)" JOINED "WHERE country = 'CH' GROUP BY 1 ORDER BY 1", "index"},
        {"WITH sales AS (SELECT 1), stores AS (SELECT count(*) AS n FROM Wide w) FROM stores, sales",
         "SELECT count(*) AS n, 1" JOINED, "index"},
        {"WITH b AS (FROM bi.sales) SELECT b.*, s.n FROM b JOIN bi.sales s(channel, n) USING (channel) ORDER BY 1",
         "SELECT channel, count(*), 1 AS x, 2 AS x_1, NULL AS z, count(*) AS n FROM sales GROUP BY 1 ORDER BY 1",
         "index"},
        {"SELECT main.swiss.channel, count(*) FROM main.swiss GROUP BY 1 ORDER BY 1",
         "SELECT channel, count(*)" JOINED "WHERE country = 'CH' GROUP BY 1 ORDER BY 1", "index"},
        {"SELECT min(main.wide.id) AS n FROM wide, (SELECT {'wide': {'id': 9}} AS main)", "SELECT 0 AS n", "source"},
        {"SELECT max(memory.main.swiss.id) AS n FROM main.swiss", "SELECT max(id) AS n" JOINED "WHERE country = 'CH'",
         "source"},
        {"PIVOT swiss ON channel USING count(*) GROUP BY store ORDER BY 1",
         "PIVOT (SELECT *" JOINED "WHERE country = 'CH') ON channel USING count(*) GROUP BY store ORDER BY 1",
         "source"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (int round = 0; round < 3; round++) { /* the later ones meet the native scan */
            struct reply reply = ask(text("/*+ no_cache */ %s", cases[i][0]));
            ck_assert_msg(!reply.error, "%s: %s", cases[i][0], reply.error);
            ck_assert_str_eq(reply.csv, ask(text("/*+ no_index */ %s", cases[i][1])).csv);
            ck_assert_msg(text_equal(reply.route, cases[i][2]), "%s: %s", cases[i][0], reply.plan_text);
        }
    }
    ck_assert_has(ask("SELECT (SELECT bi.sales.channel FROM main.sales LIMIT 1) FROM bi.sales").error, "an alias");
    ck_assert_has(ask("SHOW TABLES").csv, "swiss\nwide\n");
    ck_assert_has(ask("DESCRIBE swiss").csv, "\ncountry,VARCHAR");
    ck_assert_has(ask("SELECT 1,\n nope FROM swiss").error, "line 2, column 2");
    edit("project.json", "\"settings\": {", "\"settings\": {\"pushdown\": false");
    ck_assert_has(ask(cases[4][0]).error, "pushdown off");
}

TEST(site_with_views, a_views_answer_follows_its_file_and_its_tables) {
    const char *sql = "SELECT count(*) AS n FROM swiss", *pivot = "PIVOT (SELECT country FROM swiss) ON country";
    ck_assert_str_eq(ask(sql).csv, "n\n728\n");
    ck_assert_str_eq(ask(pivot).csv, "CH\n728\n");
    put("data/stores.csv", "store,country\n0,CH\n");
    ck_assert_str_eq(ask(sql).csv, "n\n364\n");
    ck_assert_str_eq(ask(pivot).csv, "CH\n364\n");
    put("views/wide.sql", "FROM stores");
    ck_assert_str_eq(ask(sql).csv, "n\n1\n");
    ck_assert_str_eq(sh("$C query . '%s'", sql), "n\n1\n");
}

TEST(site_with_views, a_mistake_in_a_view_fails_only_its_readers) {
    static const char *const cases[][2] = {
        {"FROM swiss", "cycle"},
        {"SELECT nope FROM sales", "nope"},
        {"FROM 'data/stores.csv'", "has no table"},
        {"FROM read_text('project.json')", "not available"},
        {"FROM sales; DROP VIEW sales", "several statements"},
        {"PIVOT sales ON channel", "PIVOT cannot be used in a view"},
        {"SELECT $n FROM sales", "the view wide"},
        {"SELECT '\xE9'", "UTF-8"},
        {"", "no query"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put("views/wide.sql", cases[i][0]);
        ck_assert_has(ask("FROM wide").error, cases[i][1]);
        ck_assert_has(ask("FROM swiss").error, "the view swiss");
        ck_assert_has(ask("WITH wide AS (SELECT 1) SELECT zz FROM wide").error, "zz");
        ck_assert_has(problems(), "views/wide.sql");
        ck_assert_str_eq(ask("SELECT count(*) AS n FROM sales").csv, "n\n1092\n");
    }
    edit("m/model.json", "\"fact\": \"sales\"", "\"fact\": \"bi.sales\"");
    ck_assert_has(problems(), "bi.sales is a view");
}

TEST(site_with_views, a_view_and_its_tables_each_apply_their_rule) {
    put_json(
        "acl.json",
        "{`rules`: [{`users`: [1001, 1002], `table`: `sales`, `rows`: `channel = 'web'`, `hide_columns`: [`price`]},"
        "{`users`: [1001], `table`: `stores`}, {`users`: [1001, 1002], `table`: `swiss`},"
        "{`users`: [1001, 1002], `table`: `wide`, `rows`: `store > 0`, `hide_columns`: [`ts`]}]}");
    site.reader.user = 1001;
    ck_assert_str_eq(ask("FROM swiss ORDER BY id LIMIT 2").csv,
                     "id,store,channel,buyer,country\n2,2,web,u2,CH\n8,2,web,u8,CH\n");
    ck_assert_str_eq(ask("PIVOT (SELECT channel FROM swiss) ON channel").csv, "web\n182\n");
    ck_assert_int_eq(ask("FROM bi.sales").code, EACCES);
    ck_assert_ptr_null(strstr(ask("FROM information_schema.columns").csv, "price"));
    ck_assert_ptr_null(strstr(ask("FROM information_schema.views").csv, "store >"));
    site.reader.user = 1002;
    ck_assert_has(ask("FROM swiss").error, "closed to you");
    ck_assert_str_eq(ask("SHOW TABLES").csv, "name\nsales\n");
}

TEST(site_with_views, a_view_is_found_when_its_folders_appear) {
    edit("project.json", "views/wide.sql", "a/b/late.sql");
    ck_assert_has(ask("FROM wide").error, "no such file");
    ck_assert_ptr_null(strstr(problems(), "polling"));
    put("a/b/late.sql", "SELECT 1 AS n");
    ck_assert_str_eq(ask("FROM wide").csv, "n\n1\n");
}
