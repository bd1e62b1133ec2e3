/* The command line. */
#include "tests/support/runner.h"

static void expect_exit(int wanted, const char *script, const char *message) {
    int status;
    ck_assert_has(shell(&status, script), message);
    ck_assert_msg(status == wanted, "%s ended with %d", script, status);
}

TEST(site_small, bad_usage_is_status_2) {
    expect_exit(0, "$C --help", "mount [-f]");
    expect_exit(0, "$C --version", "DuckDB v1.4.4");
    expect_exit(2, "$C", "Usage");
    expect_exit(2, "$C biuld .", "unknown command");
    expect_exit(2, "$C build", "build PATH");
    expect_exit(2, "$C build -x .", "does not take -x");
    expect_exit(2, "$C build -o memory=lots .", "memory takes a size");
    expect_exit(2, "$C build -o allow_other .", "no option");
    expect_exit(2, "$C query --format xml . 'SELECT 1'", "unknown format");
}

TEST(site_small, failures_name_their_cause) {
    expect_exit(1, "$C build nowhere", "nowhere: No such file");
    expect_exit(1, "$C build data", "no project or model");
    expect_exit(1, "$C query . 'SELECT pirce FROM sales'", "line 1, column 8");
    expect_exit(1, "$C mount .. ../../nowhere", "as the mountpoint: No such file");
    expect_exit(1, "$C mount .. data", "overlaps the workspace");
    expect_exit(1, "mkdir ../../mnt; $C mount . ../../mnt", "is a project, not a workspace");
    expect_exit(1, "rm data/stores.csv; $C build m",
                "shop/project.json: tables.stores: no file matches data/stores.csv");
}

TEST(site_small, build_and_query_take_any_level_and_another_store) {
    site_close();
    expect_exit(0, "rm -r ../.cuboidfs; $C build -o state=../../store,threads=1,memory=1G ..",
                "shop/m: built 6 cuboids");
    expect_exit(0, "$C build m -o state=../../store; test ! -e ../.cuboidfs", "up to date");
    expect_exit(0, "echo 'SELECT count(*) AS n FROM sales' | $C query --format json ..", "[\n{\"n\":1092}\n]\n");
    expect_exit(0, "$C query -o state=../../store --format plan.json m '-- a comment\nSELECT count(*) FROM sales'",
                "\"route\": \"index\"");
}

TEST(site_small, check_covers_definitions_and_saved_queries) {
    put("m/good.sql", "SELECT day FROM sales");
    expect_exit(0, "$C check ..", "shop: ok");
    put("reports/bad.sql", "SELECT 1,\n  pirce FROM sales");
    put("m/model.sql", "SELECT 1");
    put("m/good.csv", "");
    expect_exit(1, "$C check .", "shop/reports/bad.sql:2:3");
    expect_exit(1, "$C check m", "shop/m/model.sql: this name is reserved");
    expect_exit(1, "$C check m", "shop/m/good.csv: this real file hides a result");
    edit("m/indexes.json", "`day`", "`dai`");
    expect_exit(1, "$C check .", "shop/m/indexes.json: indexes.daily.dimensions");
    expect_exit(1, "$C build .", "did you mean \"day\"?");
}
