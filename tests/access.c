/* Table, row and column rules, in the engine. */
#include "tests/support/queries.h"
#include "tests/support/runner.h"

#include <string.h>

#define RULES                                                                                                          \
    "{`admins`: [900], `rules`: [{`users`: [`1001`], `table`: `sales`, `rows`: `channel = 'web'`, `hide_columns`: "    \
    "[`price`, `ts`]},"                                                                                                \
    " {`groups`: [77], `table`: `stores`, `rows`: `country = 'CH'`}, {`users`: [1001, 1002], `table`: `sales`}]}"

static void site_with_rules(void) {
    site_small();
    ctl("m", "build");
    put_json("acl.json", RULES);
    site.reader.user = 1001;
}

TEST(site_with_rules, rules_hold_for_every_way_of_naming_a_table) {
    static const char *const counts[] = {"SELECT count(*) AS n FROM sales", "SELECT count(*) AS n FROM DEFAULT.sales",
                                         "SELECT count(*) AS n FROM memory.main.sales",
                                         "WITH s AS (FROM sales) SELECT (SELECT count(s) FROM s) AS n",
                                         "SELECT count AS n FROM (SUMMARIZE sales) LIMIT 1"};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        ck_assert_str_eq(ask(counts[i]).csv, "n\n546\n");
    ck_assert_str_eq(ask(counts[0]).route, "index");
    static const char *const open[] = {"FROM sales",
                                       "SELECT s FROM sales s",
                                       "SELECT COLUMNS('.*') FROM sales",
                                       "DESCRIBE sales",
                                       "FROM information_schema.columns",
                                       "FROM information_schema.views",
                                       "SHOW ALL TABLES",
                                       "PIVOT sales ON channel USING count(*) GROUP BY store",
                                       "SELECT pric FROM sales",
                                       "SELECT day FROM sales",
                                       "FROM store"};
    for (size_t i = 0; i < COUNT_OF(open); i++) {
        struct reply reply = ask(open[i]);
        const char *all = text("%s%s", reply.csv, reply.error ? reply.error : "");
        ck_assert_msg(!strstr(all, "price") && !strstr(all, "shop") && !strstr(all, "country") &&
                          !strstr(all, "\"ts\""),
                      "%s showed %.900s", open[i], all);
        ck_assert_ptr_null(strstr(reply.plan_text, "price"));
    }
    ck_assert_int_eq(ask("SELECT sum(price) FROM sales").code, EINVAL);
    ck_assert_int_eq(ask("SELECT count(*) FROM sales JOIN stores USING (store)").code, EACCES);
    ck_assert_ptr_nonnull(ask("PIVOT stores ON country").error);
}

TEST(site_with_rules, a_failing_expression_never_meets_a_hidden_row) {
    put_rows("data/sales/4.parquet", "FROM 'data/sales/1.parquet'");
    for (int round = 0; round < 6; round++) {
        if (round == 3)
            ctl("m", "build");
        struct reply reply = ask(text("/*+ no_cache %s */ SELECT count(*) AS n FROM sales WHERE CAST(CASE WHEN channel "
                                      "= 'web' THEN '1' ELSE channel END AS INTEGER) = 1",
                                      round % 3 ? "require_index" : "no_index"));
        ck_assert_str_eq(reply.csv, "n\n732\n");
    }
    put("data/stores.csv", "store,country\n0,CH\nsecret,BR\n");
    edit("project.json", "stores.csv`", "stores.csv`, `columns`: {`store`: `INTEGER`}");
    PUSH(site.arena, site.reader.groups, 77);
    ck_assert_str_eq(ask("SELECT store FROM stores").error, "a source file cannot be read; an admin can see why\n");
}

TEST(site_with_rules, readers_share_no_cached_answer_and_no_history) {
    const char *sql = "SELECT country, count(*) AS n FROM sales LEFT JOIN stores USING (store) GROUP BY 1 ORDER BY 1";
    PUSH(site.arena, site.reader.groups, 77);
    for (int round = 0; round < 3; round++) {
        site.reader.user = 900;
        ck_assert_str_eq(ask(sql).csv, "country,n\nBR,364\nCH,728\n");
        site.reader.user = 1002;
        ck_assert_str_eq(ask(sql).csv, "country,n\nCH,728\n,364\n");
        site.reader.user = 1001;
        ck_assert_str_eq(ask(sql).csv, "country,n\nCH,364\n,182\n");
    }
    ck_assert_uint_eq(text_split(site.arena, status_file(NULL, "history"), "\n").len, 4);
}

TEST(site_with_rules, a_querys_constant_never_takes_the_place_of_a_rules) {
    for (int spaces = 1; spaces < 16; spaces++) { /* so that one stands where the rule's does in its own text */
        for (int round = 0; round < 2; round++) {
            const char *constant = round ? "shop" : "web";
            struct reply reply = ask(
                text("SELECT%*s'%s' AS x, channel, count(*) AS n FROM sales GROUP BY channel", spaces, "", constant));
            ck_assert_str_eq(reply.csv, text("x,channel,n\n%s,web,546\n", constant));
            ck_assert_str_eq(engine_of(reply), "native");
        }
    }
}

TEST(site_with_rules, rules_fail_closed) {
    const char *sql = "SELECT count(*) AS n FROM sales";
    ck_assert_str_eq(ask(sql).csv, "n\n546\n");
    static const char *const mistakes[][3] = {{"`price`", "`pirce`", "\"price\""},
                                              {"channel =", "chanel =", "rules[0]"},
                                              {"`1001`", "`no one`", "no such user"},
                                              {"`rows`", "`row`", "\"rows\""},
                                              {"channel = 'web'", "channel", "true or false"}};
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        put_json("acl.json", RULES);
        edit("acl.json", mistakes[i][0], mistakes[i][1]);
        ck_assert_has(problems(), mistakes[i][2]);
        ck_assert_str_eq(ask(sql).csv, "n\n546\n");
    }
    sh("mv acl.json ../bad");
    site_reopen();
    ck_assert_str_eq(ask(sql).csv, "n\n546\n");
    ck_assert_has(problems(), "its last rules still hold");
    put_json("acl.json", "{`open`: true}");
    ck_assert_str_eq(ask(sql).csv, "n\n1092\n");
    site_close();
    sh("rm -r ../.cuboidfs; mv ../bad acl.json");
    site_reopen();
    ck_assert_int_eq(ask(sql).code, EACCES);
    put_json("acl.json", RULES);
    ck_assert_has(sh("$C check ."), "warning: other users can read data/sales/1.parquet directly");
}

TEST(site_small, a_follower_keeps_the_rules_that_only_the_builder_saw) {
    const char *sql = "SELECT count(*) AS n FROM sales";
    site.options.follows = text("%s/.cuboidfs", site.workspace);
    site.options.state = text("%s/own", site.root);
    site.reader.user = 1001;
    put_json("acl.json", "{`open`: true}");
    site_reopen();
    ck_assert_str_eq(ask(sql).csv, "n\n1092\n");
    put_json("acl.json", RULES);
    ck_assert_has(sh("chmod 666 acl.json; $C check .; rm acl.json"), "anyone can write acl.json");
    ck_assert_str_eq(ask(sql).csv, "n\n546\n");
    site_close();
    sh("rm -r %s; echo { > acl.json", site.options.state);
    site_reopen();
    ck_assert_str_eq(ask(sql).csv, "n\n546\n");
}

TEST(site_shop, a_restricted_reader_sees_a_copy_without_what_is_hidden) {
    sh("$C build .; mkdir -p ../copy/data/sales/all; cp project.json ../copy; cp data/{tags.parquet,targets.csv} "
       "../copy/data");
    put_rows("../copy/data/sales/all/rows.parquet",
             "SELECT * EXCLUDE (weight) FROM 'data/sales/*/*.parquet' WHERE channel <> 'phone'");
    put_rows("../copy/data/stores.csv", "FROM 'data/stores.csv' WHERE country <> 'BR'");
    put_rows("../copy/data/products.parquet", "SELECT * EXCLUDE (brand) FROM 'data/products.parquet'");
    put_json("acl.json",
             "{`rules`: [{`users`: [5], `table`: `sales`, `rows`: `channel <> 'phone'`, `hide_columns`: [`weight`]},"
             " {`users`: [5], `table`: `stores`, `rows`: `country <> 'BR'`}, {`users`: [5], `table`: `products`, "
             "`hide_columns`: [`brand`]},"
             " {`users`: [5], `table`: `tags`}, {`users`: [5], `table`: `targets`}]}");
    struct project *guarded = site.project, *copy = workspace_project(site.engine->workspace, "copy");
    long count = setting("QUERIES", 600) / 4, by_index = 0;
    site.reader.user = 5;
    seed_random((uint64_t)setting("SEED", 1) + 2000);
    for (long i = 0; i < count; i++) {
        struct random_query query = random_query();
        site.project = copy;
        struct reply wanted = ask(query.sql);
        site.project = guarded;
        struct reply got = ask(query.sql);
        const char *wrong = wanted.error && got.error ? NULL : difference(got, wanted, query.ordered, 0);
        ck_assert_msg(!wrong, "%.1500s\n%.600s", query.sql, wrong);
        by_index += text_equal(got.route, "index");
    }
    ck_assert_int_gt(by_index, count / 10);
}
