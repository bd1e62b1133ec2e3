/* PostgreSQL's spellings and the server's users, in the engine. tests/clients has the doors themselves. */
#include "tests/support/runner.h"

#include <string.h>

static struct reply ask_along(const char *search_path, const char *sql) {
    struct postgres_connection connection = {.search_path = text_split(site.arena, search_path, " ")};
    PUSH(site.arena, connection.settings, (struct postgres_setting){.name = "TimeZone", .value = "UTC"});
    struct statement_text written = {.sql = sql, .size = strlen(sql), .postgres = &connection};
    struct arena *arena = arena_new();
    struct reply reply =
        reply_of(statement_execute(statement_prepare(site_session(arena), arena, written), (struct execution){0}));
    arena_free(arena);
    return reply;
}

static const char *rows_along(const char *search_path, const char *sql) {
    struct reply reply = ask_along(search_path, sql);
    return reply.error ? reply.error : strchr(reply.csv, '\n') + 1;
}

TEST(site_small, postgres_spellings_hit_as_duckdbs_do) {
    static const char *const pairs[][2] = {
        {"SELECT \"public\".\"sales\".channel, pg_catalog.sum(price) AS p FROM shop.\"public\".sales GROUP BY 1",
         "SELECT channel, sum(price) AS p FROM sales GROUP BY 1"},
        {"SELECT count(*) FROM sales WHERE channel = ANY('{web,\"a,b\"}') AND channel <> ALL(ARRAY['x'])",
         "SELECT count(*) FROM sales WHERE channel = 'web'"},
        {"SELECT to_char(ts::DATE, 'YYYY-MM \"Q\"Q') AS m, count(*) FROM sales GROUP BY 1",
         "SELECT strftime(ts, '%Y-%m Q') || quarter(ts) AS m, count(*) FROM sales GROUP BY 1"},
        {"SELECT to_char(ts::DATE, 'DD.MM.YYYY') AS d, count(*) FROM sales WHERE ts >= to_timestamp('2024-02-01 "
         "00:00:00.000000', 'YYYY-MM-DD HH24:MI:SS.US') AND ts < to_date('1 Mar 2024', 'DD Mon YYYY') GROUP BY 1",
         "SELECT strftime(ts, '%d.%m.%Y') AS d, count(*) FROM sales WHERE month(ts) = 2 GROUP BY 1"},
        {"SELECT btrim(channel) AS c, 1 / 2 AS half, current_setting('timezone') AS z FROM sales GROUP BY 1",
         "SELECT DISTINCT channel AS c, 0.5::DOUBLE AS half, 'UTC' AS z FROM sales"},
    };
    ctl("m", "build");
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct reply got = ask_along("public", pairs[i][0]);
        ck_assert_pstr_eq(got.error, NULL);
        ck_assert_msg(text_equal(got.route, "index"), "%s: %s", pairs[i][0], got.plan_text);
        ck_assert_pstr_eq(difference(got, peer(pairs[i][1]), false, 0), NULL);
    }
    ck_assert_has(rows_along("public", "SELECT to_char(1.5, '990.0')"), "the pattern '990.0' is not supported");
    ck_assert_has(rows_along("public", "SELECT to_char(ts, channel) FROM sales"), "constant");
}

TEST(site_small, a_projects_own_names_win_over_postgresqls) {
    put("data/own.csv", "user,pg_class,regclass\nzoe,1,2\n");
    edit("project.json", "`stores`:",
         "`public.stores`: {`path`: `data/own.csv`}, `pg_type`: {`path`: `data/own.csv`}, `hr.sales`: {`path`: "
         "`data/own.csv`}, `stores`:");
    ck_assert_str_eq(rows_along("public", "SELECT user, pg_class, regclass FROM public.stores"), "zoe,1,2\n");
    ck_assert_str_eq(
        rows_along("public", "SELECT public.user, '{a}', extract(year FROM DATE '2024-01-01') FROM pg_type AS public"),
        "zoe,{a},2024\n");
    ck_assert_str_eq(rows_along("public", "SELECT typname FROM pg_catalog.pg_type WHERE oid = 23"), "int4\n");
    ck_assert_str_eq(rows_along("public", "SELECT count(*) FROM public.sales"), "1092\n");
    ck_assert_str_eq(rows_along("hr public", "SELECT count(*) FROM (SELECT 1), sales"), "1\n");
    ck_assert_str_eq(rows_along("hr", "WITH sales AS (FROM range(2)) SELECT count(*) FROM sales"), "2\n");
    ck_assert_str_eq(rows_along("models", "SELECT count(DISTINCT country) FROM m"), "2\n");
    ck_assert_str_eq(
        rows_along("hr", "SELECT attname FROM pg_attribute WHERE attrelid = 'sales'::regclass AND attnum = 1"),
        "user\n");
}

TEST(site_small, users_are_added_changed_and_removed) {
    int status;
    ck_assert_str_eq(sh("echo secret | $C user add .. ana --admin; printf 'other\\r\\n' | $C user add .. ben --group a "
                        "--group b; echo new | $C user add .. ana;"
                        " $C user list ..; $C user remove .. ben; $C user list ..; stat -c %%a ../users.json; ! grep "
                        "-q secret ../users.json"),
                     "Added ana\nAdded ben\nChanged ana\nana\tadmin\t\nben\tuser\ta,b\nana\tadmin\t\n600\n");
    const char *const mistakes[] = {"$C user add .. cy </dev/null",
                                    "echo x | $C user add .. a/b",
                                    "echo x | $C user add .. 1000",
                                    "$C user remove .. nobody",
                                    "$C user list .",
                                    "$C user ADD .. ana"};
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        ck_assert_has(shell(&status, mistakes[i]), "cuboidfs");
        ck_assert_int_ne(status, 0);
    }
    put("../users.json", "{\"users\": ");
    ck_assert_has(shell(&status, "echo x | $C user add .. cy"), "invalid JSON");
    ck_assert_str_eq(slurp("../users.json"), "{\"users\": ");
}

TEST(site_small, a_rule_may_name_an_account_once_it_exists) {
    put_json("acl.json", "{`rules`: [{`users`: [`no-unix-user`], `table`: `stores`, `rows`: `store = 1`}, {`users`: "
                         "[`root`], `table`: `sales`}]}");
    ck_assert_has(problems(), "no such user");
    sh("echo x | $C user add .. no-unix-user");
    ck_assert_str_eq(problems(), "");
    site.reader = (struct principal){.user = NO_UNIX_USER, .account = "no-unix-user"};
    ck_assert_str_eq(ask("SELECT country FROM stores").csv, "country\nBR\n");
    ck_assert_int_eq(ask("FROM sales").code, EACCES);
    sh("echo x | $C user add .. other; $C user remove .. no-unix-user");
    edit("acl.json", "[`root`]", "[`other`]");
    ck_assert_str_eq(problems(), ""); /* a name that has gone does not freeze the rules */
}

TEST(site_small, a_projects_admin_outlasts_rules_that_no_longer_fit) {
    sh("echo x | $C user add .. ana");
    put_json("acl.json",
             "{`admins`: [`ana`], `rules`: [{`users`: [`root`], `table`: `stores`, `hide_columns`: [`country`]}]}");
    ck_assert_str_eq(problems(), "");
    put("data/stores.csv", "store,land\n1,BR\n");
    ck_assert_has(problems(), "has no column \"country\"");
    site.reader = (struct principal){.user = NO_UNIX_USER, .account = "ana"};
    ck_assert_str_eq(ask("SELECT land FROM stores").csv, "land\nBR\n");
    site.reader.account = "ben";
    ck_assert_int_eq(ask("SELECT land FROM stores").code, EACCES);
}
