/* The cube as files, advice, the report, and other programs on the mount. */
#include "tests/support/runner.h"

#include <string.h>

TEST(site_mounted, any_slice_is_a_path) {
    put("data/stores.csv", "store,country\n0,a/b\n1,NULL\n2,\n");
    ck_assert_str_eq(sh("cd $M/m/cube; ls; cat country=a%%2Fb/channel.csv country=NULL/total.tsv "
                        "channel=web,shop/country=%%4EULL/day=2024-01-01/country,channel.jsonl"),
                     "channel.csv\ncountry.csv\nday.csv\nchannel,count,revenue\nshop,182,24843.00\nweb,182,24706."
                     "50\ncount\trevenue\n364\t49731.50\n"
                     "{\"country\":\"NULL\",\"channel\":\"shop\",\"count\":2,\"revenue\":2.00}\n{\"country\":\"NULL\","
                     "\"channel\":\"web\",\"count\":2,\"revenue\":3.50}\n");
    ck_assert_has(sh("cd $M/m/cube; test ! -e colour.csv; test ! -e colour=red; cat \"channel=' OR true "
                     "--/total.csv\"; ! cat day=soon/total.csv; cat day=soon/total.error"),
                  "count,revenue\n0,\n");
    sh("find $M > /dev/null; ! grep -rq 'no such text' $M");
}

TEST(site_small, exact_size_and_listed_formats) {
    edit("project.json", "`settings`: {", "`settings`: {`listed_formats`: [`xlsx`]");
    put("q.sql", "SELECT count(*) AS n FROM sales");
    mount_site("exact_size");
    ck_assert_str_eq(sh("cd $M; echo q.*; stat -c %%s q.csv; before=$(stat -c %%y q.csv); [ \"$before\" = \"$(stat -c "
                        "%%y q.csv)\" ]; rm data/sales/1.parquet;"
                        " [ \"$before\" != \"$(stat -c %%y q.csv)\" ]; stat -c %%s q.csv"),
                     "q.error q.plan.json q.sql q.xlsx\n7\n6\n");
}

TEST(site_mounted, git_works_in_the_mount) {
    ck_assert_str_eq(
        sh("cd $M/..; export GIT_CONFIG_GLOBAL=/dev/null; git() { command git -c user.name=t -c "
           "user.email=t@example.com -c init.defaultBranch=main \"$@\"; };"
           " git init -q; echo 'SELECT 1 AS v' > shop/q.sql; git add shop/q.sql shop/project.json "
           "shop/m/{model,indexes}.json shop/data; git commit -qm one;"
           " sed -i s/1/2/ shop/q.sql; tail -1 shop/q.csv; git stash -q; tail -1 shop/q.csv; git stash "
           "pop -q; git commit -qam two; git clean -qfd;"
           " git checkout -q HEAD~; tail -1 shop/q.csv; git gc -q; git fsck --no-dangling; git clone -qb main . copy; "
           "cat copy/shop/q.sql"),
        "2\n1\n1\nSELECT 2 AS v\n");
}

TEST(site_mounted, advice_is_applied_as_a_small_diff) {
    put("saved.sql", "SELECT buyer, max(price) FROM sales WHERE channel = 'web' GROUP BY 1");
    const char *sql = "SELECT country, count(*) FROM sales JOIN stores USING (store) GROUP BY 1";
    const char *advice = sh("cd $M/m; echo '%s' > query.sql; cat result.csv > /dev/null; echo 'SELECT id, sum(price) "
                            "FROM sales GROUP BY 1' > query.sql;"
                            " cat result.csv > /dev/null; cat status/advice.json; echo apply-advice > ctl",
                            sql);
    ck_assert_has(advice, "\"add_dimensions\": [\"buyer\"]");
    ck_assert_has(advice, "\"drop_indexes\": [\"daily\"]");
    ck_assert_str_eq(slurp("m/indexes.json"),
                     "{\n  \"indexes\": {\n    \"places\": {\"dimensions\": [\"country\", \"channel\"]},\n"
                     "    \"by_channel_buyer\": {\"dimensions\": [\"channel\", \"buyer\"], \"measures\": "
                     "[\"max_price\"]}\n  }\n}\n");
    ck_assert_has(
        slurp("m/model.json"),
        "\"measures\": {\n    \"revenue\": \"sum(price)\",\n    \"max_price\": \"max(price)\"\n  },\n  \"segments\"");
    ctl("m", "build");
    expect("index", slurp("saved.sql"));
    expect("index", sql);
    ck_assert_has(sh("cat $M/m/status/advice.json"), "\"add_indexes\": {},\n  \"drop_indexes\": []");
}

TEST(site_mounted, the_report_keeps_users_text_as_text) {
    const char *page = sh(
        "cd $M/m; echo \"SELECT '<script>alert(1)</script>'\" > q.sql; cat q.csv > /dev/null; cat status/report.html");
    ck_assert_ptr_null(strstr(page, "<script"));
    ck_assert_has(page, "&#60;script&#62;");
    ck_assert_has(page, "2024-02: ready, 348 rows");
    ck_assert_has(page, ">stores</text>");
}

TEST(site_small, a_follower_serves_what_is_published_and_shares_its_history) {
    mount_site(text("follower,state=%s/own", site.root));
    const char *route = "grep -o '\"route\": \"[a-z]*' $M/q.plan.json; tail -1 $M/q.csv";
    put("q.sql", "SELECT count(*) FROM sales");
    ck_assert_str_eq(sh("%s", route), "\"route\": \"source\n1092\n");
    ctl("m", "build");
    ck_assert_str_eq(
        sh("sleep 1.2; %s; cp data/sales/{1,4}.parquet; %s; ! echo build 2> /dev/null > $M/m/ctl", route, route),
        "\"route\": \"index\n1092\n\"route\": \"mixed\n1464\n");
    ck_assert_int_eq(unmount_site(), 0);
    sh("until ls ../.cuboidfs/followers/*.sqlite; do sleep 0.1; done");
    ck_assert_has(status_file(NULL, "history"), "SELECT count(*) FROM sales,mixed");
}

TEST(site_mounted, parameters_come_by_path) {
    put("q.sql", "-- $since = DATE '2024-01-01'\n-- $way = 'web'\nSELECT count(*) AS n FROM sales WHERE ts >= $since "
                 "AND channel = $way");
    put("e@cho.sql", "SELECT $v AS v");
    put("q@way=own.sql", "SELECT 'its own' AS v");
    ck_assert_str_eq(
        sh("cd $M; tail -qn1 q.csv q@since=2024-03-01.csv q@since=2024-03-01,way=none.jsonl q@way=own.csv"),
        "546\n186\n{\"n\":0}\nits own\n");
    ck_assert_has(sh("cat $M/q@since=2024-03-01.plan.json"), "\"route\": \"index\"");
    ck_assert_str_eq(
        sh("cd $M; cat e@cho@v=a@b.c%%2C%%2F.jsonl e@cho@v=NULL.jsonl e@cho@v=%%4EULL.jsonl e@cho@v=.jsonl"),
        "{\"v\":\"a@b.c,/\"}\n{\"v\":null}\n{\"v\":\"NULL\"}\n{\"v\":\"\"}\n");
    ck_assert_has(sh("cd $M; ! cat q@since=soon.csv; cat q@since=soon.error"),
                  "q.sql: $since takes a value of type DATE");
    ck_assert_has(sh("cat $M/q@sinse=1.error"), "no parameter $sinse");
    sh("cd $M; [ ! -e q@since.csv ] && [ ! -e none@a=1.csv ] && ! ls | grep -q since=; echo real > x; mv x "
       "q@way=web.csv");
    ck_assert_str_eq(sh("cat $M/q@way=web.csv"), "real\n");
}

TEST(site_mounted, descriptions_are_shown_as_text_and_cost_no_build) {
    const char *built = sh("cat $M/m/status/segments.csv");
    ck_assert_has(built, "ready");
    edit("project.json", "\"sales\": {", "\"sales\": {\"description\": \"What's sold\", ");
    edit("m/model.json", "\"fact\"",
         "\"description\": \"<b>Orders\", \"descriptions\": {\"revenue\": \"Net & gross\"}, \"fact\"");
    put("q.sql", "SELECT table_name, table_comment FROM information_schema.tables ORDER BY 1");
    ck_assert_has(sh("cat $M/q.csv"), "\nsales,What's sold\nstores,\n");
    const char *page = sh("cat $M/m/status/report.html");
    ck_assert_has(page, "<p>&#60;b&#62;Orders</p>");
    ck_assert_has(page, "<th>revenue<td>Net &#38; gross");
    ck_assert_str_eq(sh("cat $M/m/status/segments.csv"), built);
}

TEST(site_mounted, a_first_query_has_its_columns_loaded_for_the_next) {
    put_rows("data/sales/4.parquet",
             "SELECT i AS id, TIMESTAMP '2024-04-01' AS ts, 0::BIGINT AS store, 'c' || i % 160000 AS channel,"
             " 1::DECIMAL(9, 2) AS price FROM range(960000) r(i)");
    sh("$C build $M/m");
    const char *sql = "SELECT channel, sum(price) AS s$n FROM sales WHERE channel > 'r' GROUP BY 1";
    ck_assert_has(sh("cd $M/m; echo \"%s\" > query.sql; cat result.plan.json", sql), "not in memory yet");
    /* Each of these is of a new form, which loads nothing itself. */
    sh("cd $M/m; n=0; until grep -q '\"engine\": \"native\"' result.plan.json; do n=$((n + 1)); sleep 0.05;"
       " echo \"%s\" > query.sql; done",
       sql);
    ck_assert_str_eq(sh("sort $M/m/result.csv | tail -2"), "shop,74529.00\nweb,74392.50\n");
}
