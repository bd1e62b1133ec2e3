/* What a mount shows of its sources, and how it learns that they have changed. */
#include "tests/support/runner.h"

#define COUNT "SELECT count(*) AS n FROM stores"

TEST(site_mounted, a_saved_query_keeps_the_name_of_a_listing) {
    ck_assert_has(sh("cat $M/tables.csv"), "stores,country,VARCHAR\n");
    ck_assert_has(sh("cat $M/files.csv"), "stores,data/stores.csv,read,,");
    ck_assert_str_eq(sh("cd $M; echo 'SELECT 7 AS mine' | tee tables.sql > files.sql; cat tables.csv files.csv"),
                     "mine\n7\nmine\n7\n");
    ck_assert_str_eq(sh("cd $M; rm files.sql; echo own > draft; mv draft files.csv; cat files.csv"), "own\n");
}

TEST(site_small, a_hard_link_that_is_added_later_is_watched) {
    ck_assert_str_eq(ask(COUNT).csv, "n\n3\n");
    sh("mkdir ../../elsewhere && ln data/stores.csv ../../elsewhere/ && tail -1 data/stores.csv >> "
       "../../elsewhere/stores.csv");
    ck_assert_str_eq(ask(COUNT).csv, "n\n4\n");
}

/* Another workspace's mount stands for the volume, since any user can make one. */
TEST(site_empty, a_volume_that_is_mounted_on_a_source_folder_shows_at_once) {
    put("../../data/a.csv", "n\n1\n");
    put("../../volume/a.csv", "n\n2\n");
    ck_assert_str_eq(read_as("../../data", "").csv, "n\n1\n");
    for (int round = 0; round < 2; round++) {
        sh("$C mount ../../volume ../../data");
        struct reply on_volume = ask("FROM t");
        sh("fusermount3 -uz ../../data");
        ck_assert_str_eq(on_volume.csv, "n\n2\n");
        ck_assert_str_eq(ask("FROM t").csv, "n\n1\n");
    }
}

TEST(site_small, projects_share_one_inotify_instance_and_polling_is_told) {
    sh("cp -r . ../second && cp -r . ../third && $C build .");
    mount_site("rw");
    ck_assert_has(sh("cat $M/m/status/sources.csv $M/../second/tables.csv $M/../third/tables.csv"), ",watching,\n");
    ck_assert_str_eq(sh("ls -l /proc/%d/fd | grep -c inotify", daemon_pid()), "1\n");
    sh("mkdir -p ../../w/p/m ../../mnt2 && cd ../../w/p && echo '{\"fact\": \"t\"}' > m/model.json && "
       "echo '{\"tables\": {\"t\": {\"path\": \"'$M'/data/stores.csv\"}}}' > project.json");
    const char *said = sh("cd ../..; $C mount -f w mnt2 2> log & until grep -q polling log; do sleep 0.05; done; "
                          "cat log mnt2/p/m/status/sources.csv; fusermount3 -u mnt2; wait");
    ck_assert_has(said, "p: polling for changes every 2 seconds");
    ck_assert_has(said, "is on a filesystem that does not report every change\n");
    ck_assert_has(said, ",polling,");
}

TEST(site_small, cube_paths_take_ranges_and_round_nothing) {
    edit("m/model.json", "`country`]", "`country`, `sales.store`, `ts`]");
    ctl("m", "build");
    mount_site("rw");
    static const char *const cases[][2] = {
        {"day=2024-03-01..2024-03-03", "36"},
        {"day=..2024-01-02,2024-03-31..", "36"},
        {"ts=2024-03-01..2024-03-01", "12"},
        {"day=2024-03-01 10:00:00", "0"},
        {"store=1.6", "0"},
        {"store=0.5..2", "728"},
        {"store=-1..0", "364"},
        {"channel=a..z", "0"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_str_eq(sh("tail -1 \"$M/m/cube/%s/total.csv\" | cut -d, -f1", cases[i][0]),
                         text("%s\n", cases[i][1]));
    ck_assert_has(sh("cat $M/m/cube/day=2024-03-01..2024-03-03/total.plan.json"), "\"route\": \"index\"");
    ck_assert_has(sh("cat $M/m/cube/store=1x/total.error"), "sales.store takes numbers, and \"1x\" is none");
}
