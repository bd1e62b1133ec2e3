/* EXPLAIN, as rows. */
#include "tests/support/runner.h"

#include <string.h>

#define BY_CHANNEL "SELECT channel, count(*) FROM sales GROUP BY 1"
#define FAILING "SELECT error('was run') FROM sales"

static void site_with_cuboids(void) {
    site_small();
    ctl("m", "build");
}

TEST(site_with_cuboids, explain_tells_what_the_plan_does) {
    static const char *const forms[] = {"EXPLAIN ", "-- why\nexplain plan for\n", "EXPLAIN ANALYZE "};
    ask(BY_CHANNEL); /* neither its cached rows nor its compiled scan may answer in place of the plan */
    struct reply real = ask("/*+ no_cache */ " BY_CHANNEL);
    const char *index = json_string_value(json_array_get(json_object_get(real.plan, "indexes"), 0));
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        ck_assert_has(ask(text("%s%s;", forms[i], BY_CHANNEL)).csv,
                      text("kind,name,detail\nroute,index,\nindex,%s,\nsegments,", index));
    ck_assert_has(ask("EXPLAIN ANALYZE " BY_CHANNEL).csv, "\nresult,,2 rows\n");
    ck_assert_str_eq(ask(BY_CHANNEL).csv, real.csv);

    const char *missed = ask("EXPLAIN /*+ no_index */ (" BY_CHANNEL ")").csv;
    ck_assert_has(missed, "route,source,\nscanned,sales,1092 rows\n");
    ck_assert_has(missed, text("rejected,%s,the query has the hint no_index\n", index));
    ck_assert_has(ask("/*+ require_index */ EXPLAIN " FAILING).csv, "refused,,\"no index answers this query");
}

TEST(site_with_cuboids, only_explain_analyze_runs_the_query) {
    ck_assert_has(ask("EXPLAIN " FAILING).csv, "route,source");
    ck_assert_has(ask("EXPLAIN ANALYZE " FAILING).error, "was run");
    ck_assert_int_eq(json_array_size(json_object_get(ask("EXPLAIN " BY_CHANNEL).plan, "indexes")), 0);
    ck_assert_str_eq(ask("EXPLAIN ANALYZE " BY_CHANNEL).route, "index");
    ck_assert_has(ask("EXPLAIN SELECT nope FROM sales").error, "line 1, column 16");
    put("q.sql", "-- $n = 1\nEXPLAIN SELECT $n FROM sales");
    ck_assert_has(sh("$C check ."), "queries: 1");
}

TEST(site_with_cuboids, explain_obeys_the_guard_and_the_rules) {
    ck_assert_int_eq(ask("EXPLAIN ANALYZE COPY sales TO 'out.csv'").code, EACCES);
    ck_assert_int_eq(ask("EXPLAIN FROM read_text('project.json')").code, EACCES);
    put_json("acl.json", "{`admins`: [900], `rules`: [{`users`: [1001], `table`: `sales`, `rows`: `channel = 'web'`, "
                         "`hide_columns`: [`price`]}]}");
    site.reader.user = 1001;
    const char *told = ask("EXPLAIN FROM sales").csv;
    ck_assert_has(told, "scanned,sales,\n");
    ck_assert_ptr_null(strstr(told, "price"));
    ck_assert_ptr_nonnull(ask("EXPLAIN SELECT price FROM sales").error);
    ck_assert_int_eq(ask("EXPLAIN FROM stores").code, EACCES);
}
