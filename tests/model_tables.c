/* models.NAME and MEASURE(). */
#include "base/text.h"
#include "tests/support/runner.h"

#include <string.h>

#define JOINED " FROM sales JOIN stores USING (store) "

static void site_with_measures(void) {
    site_small();
    edit("m/model.json", "\"sum(price)\"",
         "\"sum(price)\", \"mean\": \"sum(price) / count(*)\", \"lands\": \"count(DISTINCT country)\"");
    ctl("m", "build");
}

static void assert_same(const char *sql, const char *spelled, const char *route) {
    struct reply wanted = ask(text("/*+ no_index */ %s", spelled));
    ck_assert_msg(!wanted.error, "%s: %s", spelled, wanted.error);
    for (int round = 0; round < 3; round++) { /* the later ones meet the native scan */
        struct reply reply = ask(text("/*+ no_cache */ %s", sql));
        ck_assert_msg(!reply.error, "%s: %s", sql, reply.error);
        ck_assert_str_eq(reply.csv, wanted.csv);
        ck_assert_msg(text_equal(reply.route, route), "%s: %s", sql, reply.plan_text);
    }
}

TEST(site_with_measures, a_model_is_a_table_and_a_measure_is_its_expression) {
    static const char *const cases[][3] = {
        {"SELECT country, MEASURE(revenue) FROM models.m GROUP BY ALL ORDER BY 1",
         "SELECT country, sum(price) AS revenue" JOINED "GROUP BY 1 ORDER BY 1", "index"},
        {"SELECT day, count(*) AS n FROM Models.M WHERE channel = 'web' GROUP BY 1 HAVING measure(Mean) > 100 ORDER BY "
         "MEASURE(m.revenue), 1",
         "SELECT ts::DATE AS day, count(*) AS n" JOINED
         "WHERE channel = 'web' GROUP BY 1 HAVING avg(price) > 100 ORDER BY sum(price), 1",
         "index"},
        {"SELECT channel, MEASURE(lands) AS n, sum(MEASURE(revenue)) OVER () AS r FROM models.m o GROUP BY ROLLUP "
         "(o.channel) ORDER BY 1",
         "SELECT channel, count(DISTINCT country) AS n, sum(sum(price)) OVER () AS r" JOINED
         "GROUP BY ROLLUP (channel) ORDER BY 1",
         "index"},
        {"WITH sales AS (SELECT MEASURE(revenue) FROM models.m) SELECT revenue, (SELECT count(*) FROM models.m) AS n "
         "FROM sales",
         "SELECT sum(price) AS revenue, count(*) AS n" JOINED, "index"},
        {"SELECT MEASURE(revenue) AS r FROM models.m o(price, b, c, d, e)", "SELECT sum(price) AS r" JOINED, "index"},
        {"FROM models.m ORDER BY id LIMIT 3", "SELECT sales.*, ts::DATE AS day, country" JOINED "ORDER BY id LIMIT 3",
         "source"},
        {"PIVOT models.m ON channel USING count(*) GROUP BY country ORDER BY 1",
         "PIVOT (SELECT *" JOINED ") ON channel USING count(*) GROUP BY country ORDER BY 1", "index"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_same(cases[i][0], cases[i][1], cases[i][2]);
    ck_assert_has(ask("DESCRIBE models.m").csv, "\nday,DATE,");

    edit("m/model.json", "\"channel\", \"country\"", "\"channel\", \"stores.country\"");
    edit("m/indexes.json", "\"country\"", "\"stores.country\"");
    ck_assert_str_eq(ask("SELECT count(*) AS n FROM stores WHERE EXISTS (FROM models.m WHERE country = 'BR')").csv,
                     "n\n3\n");
    assert_same("SELECT DISTINCT country, \"stores.country\" FROM models.m ORDER BY 1",
                "SELECT DISTINCT country, country AS \"stores.country\"" JOINED "ORDER BY 1", "index");
}

TEST(site_with_measures, a_models_answer_follows_its_tables_and_its_definition) {
    const char *sql = "SELECT country, MEASURE(lands) FROM models.m GROUP BY 1 ORDER BY 1";
    ck_assert_str_eq(ask(sql).csv, "country,lands\nBR,1\nCH,1\n");
    put("data/stores.csv", "store,country\n0,AT\n");
    ck_assert_str_eq(ask(sql).csv, "country,lands\nAT,1\n");
    edit("m/model.json", "count(DISTINCT country)", "count(DISTINCT channel)");
    ck_assert_str_eq(ask(sql).csv, "country,lands\nAT,2\n");
    edit("m/model.json", "count(DISTINCT channel)", "count(DISTINCT nothing)");
    ck_assert_has(ask(sql).error, "model.error");
}

TEST(site_with_measures, mistakes_with_models_are_named) {
    static const char *const cases[][2] = {
        {"SELECT MEASURE(revenu) FROM models.m", "revenue"},
        {"FROM models.n", "there is no model n"},
        {"SELECT MEASURE(mean) FROM stores LEFT JOIN models.m USING (store)", "outer join"},
        {"SELECT MEASURE(mean) FROM models.m CROSS JOIN range(1) FULL JOIN stores USING (store)", "outer join"},
        {"SELECT MEASURE(revenue) FROM sales", "models.NAME in its own FROM"},
        {"SELECT MEASURE(revenue) FILTER (channel = 'web') FROM models.m", "the name of a measure alone"},
        {"SELECT MEASURE(revenue) FROM models.m a, models.m b", "MEASURE(b.revenue)"},
        {"SELECT *, MEASURE(lands) FROM models.m GROUP BY ALL", "name the columns"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_has(ask(cases[i][0]).error, cases[i][1]);
    edit("project.json", "\"stores\": {", "\"models.m\": {\"path\": \"data/stores.csv\"}, \"stores\": {");
    ck_assert_str_eq(ask("SELECT count(*) AS n FROM models.m").csv, "n\n3\n");
}

TEST(site_with_measures, a_model_omits_what_the_reader_may_not_see) {
    put_json("acl.json", "{`admins`: [900], `rules`: [{`users`: [1001], `table`: `sales`, `rows`: `channel = 'web'`, "
                         "`hide_columns`: [`price`, `ts`]}]}");
    site.reader.user = 1001;
    ck_assert_str_eq(ask("FROM models.m ORDER BY id LIMIT 2").csv, "id,store,channel,buyer\n0,0,web,u0\n2,2,web,u2\n");
    ck_assert_has(ask("SELECT MEASURE(revenue) FROM models.m").error, "there is no measure revenue");
    ck_assert_has(ask("SELECT MEASURE(lands) FROM models.m").error, "there is no measure lands");
    ck_assert_ptr_null(strstr(ask("SELECT MEASURE(revenu) FROM models.m").error, "revenue"));
    site.reader.user = 1002;
    ck_assert_int_eq(ask("FROM models.m").code, EACCES);

    put("data/stores.csv", "store,country,buyer\n0,CH,Ann\n");
    edit("m/model.json", "\"channel\", \"country\"", "\"channel\", \"country\", \"stores.buyer\"");
    put_json("acl.json", "{`rules`: [{`users`: [1002], `table`: `sales`, `hide_columns`: [`buyer`]}, {`users`: [1002], "
                         "`table`: `stores`}]}");
    ck_assert_str_eq(ask("SELECT DISTINCT \"stores.buyer\" FROM models.m").csv, "stores.buyer\nAnn\n");
    ck_assert_ptr_nonnull(ask("SELECT buyer FROM models.m").error);
}
