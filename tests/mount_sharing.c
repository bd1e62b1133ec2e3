/* Several users on one mount, and the daemon's life. Acting as other users needs root. */
#include "tests/support/runner.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define AS_USER "as() { setpriv --reuid $1 --regid $1 --groups ${GROUP:-$1} bash -ec \"$2\"; }; "
#define ONLY_AS_ROOT                                                                                                   \
    if (geteuid() != 0) {                                                                                              \
        puts("Skipped a test that acts as other users: it needs root.");                                               \
        return;                                                                                                        \
    }

static void site_shared(void) {
    site_small();
    ctl("m", "build");
    put_json("acl.json",
             "{`admins`: [900], `rules`: [{`groups`: [77], `table`: `sales`},"
             " {`users`: [1001], `table`: `sales`, `rows`: `channel = 'web'`, `hide_columns`: [`price`]}]}");
    put("m/n.sql", "SELECT channel, count(*) AS n FROM sales GROUP BY 1 ORDER BY 1");
    sh("chmod 700 data; chmod 1777 m . ..");
    mount_site(geteuid() == 0 ? "allow_other" : "rw");
}

TEST(site_shared, each_reader_gets_their_own_rows) {
    ONLY_AS_ROOT
    ck_assert_str_eq(sh(AS_USER "cd $M/m; as 1001 'cat n.csv'; GROUP=77 as 1001 'cat n.csv'; as 1001 'cat "
                                "cube/channel.csv; ls cube'; as 1003 '! cat n.csv; cat n.error'"),
                     "channel,n\nweb,546\nchannel,n\nshop,546\nweb,546\nchannel,count\nweb,546\nchannel.csv\nday.csv\n"
                     "cat: n.csv: Permission denied\nm/n.sql: the table sales is closed to you\nhint: an admin can "
                     "open it with a rule in acl.json\n");
    ck_assert_str_eq(sh(AS_USER "cd $M/m; for i in $(seq 200); do cat n.csv; done > /dev/null & as 1001 'for i in "
                                "$(seq 200); do cat n.csv; done' | sort -u; wait"),
                     "channel,n\nweb,546\n");
    ck_assert_str_eq(sh(AS_USER "cd $M; sed -i s/web/shop/ acl.json; as 1001 'tail -1 m/n.csv'"), "shop,546\n");
}

TEST(site_shared, files_belong_to_their_makers_and_control_to_admins) {
    ONLY_AS_ROOT
    ck_assert_str_eq(sh(AS_USER
                        "cd $M/m; as 1001 'umask 077; echo SELECT 1 > mine.sql; mkdir d'; stat -c %%u:%%a mine.sql d;"
                        " for act in 'cat mine.csv' 'rm -f mine.sql' 'echo build > ctl' 'cat status/segments.csv' 'cat "
                        "status/advice.json' 'cat ../project.error'"
                        " 'cat ../data/stores.csv' 'echo {} > ../acl.json' \"ls $OLDPWD/../.cuboidfs\"; do as 1002 "
                        "\"$act\" 2> /dev/null && echo allowed: $act; done;"
                        " as 900 'echo build > ctl; cat status/segments.csv > /dev/null'"),
                     "1001:600\n1001:700\n");
}

TEST(site_shared, the_daemon_lends_its_rights_to_no_one) {
    ONLY_AS_ROOT
    put("secret", "SELECT 'hunter2'");
    const char *output =
        sh(AS_USER "chmod 600 secret; ln secret hard.sql; chmod 777 data data/sales; cd $M; as 1001 'ln -s secret "
                   "soft.sql; ! cat soft.csv; ! cat hard.csv; cat hard.error';"
                   " as 1001 'mkdir ../own; cp project.json ../own; ln -s ../shop/data ../own/data; echo FROM sales > "
                   "../own/q.sql; ! cat ../own/q.csv; cat ../own/q.error';"
                   " as 1001 'cp -r m/model.json /dev/null; mkdir n; cp m/model.json n'; cat n/model.error;"
                   " as 1001 'ln -s 1.parquet data/sales/9.parquet'; cat project.error");
    ck_assert_has(output, "soft.csv: No such file");
    ck_assert_has(output, "you may not read hard.sql");
    ck_assert_has(output, "project.json: on a shared mount, project.json must belong to the mount's owner or an admin");
    ck_assert_has(output, "n/model.json: on a shared mount");
    ck_assert_has(output, "9.parquet belongs to another user");
}

TEST(site_mounted, heavy_queries_wait_their_turn_and_hits_do_not) {
    const char *output =
        sh("cd $M; for i in $(seq 135); do echo \"SELECT count(*) FROM sales, range(1000000000000) r(i) WHERE hash(i, "
           "id) = $i\" > s$i.sql; done;"
           " for i in $(seq 135); do timeout 60 cat s$i.csv 2>> $OLDPWD/../../refused & pids=\"$pids $!\"; done;"
           " until [ $(grep -c unavailable $OLDPWD/../../refused) = 7 ]; do sleep 0.1; done; set -- $pids; kill "
           "${@:1:20} 2> /dev/null || true;"
           " echo 'SELECT count(*) FROM sales' > q.sql; until cat q.csv 2> /dev/null; do sleep 0.2; done; kill $pids "
           "2> /dev/null || true; wait");
    ck_assert_has(output, "\n1092\n");
}

TEST(site_mounted, one_daemon_a_store_and_a_clean_end) {
    ck_assert_has(sh("mkdir ../../second; ! $C mount .. ../../second"), "another daemon is serving from");
    ck_assert_has(sh("! $C mount -o state=../../other .. ../../mnt"), "another daemon is serving on");
    kill(daemon_pid(), SIGKILL);
    ck_assert_has(sh("! $C mount .. ../../mnt"), "remove it with: fusermount3 -u ../../mnt");
    ck_assert_int_eq(unmount_site(), -1);
    mount_site("rw");
    put("q.sql", "SELECT count(*) AS n FROM range(300000000) r(i) WHERE hash(i) > 0");
    ck_assert_has(
        sh("exec 3< <(cat $M/q.csv); sleep 0.3; kill %d; cat <&3; while mountpoint -q ../../mnt; do sleep 0.05; done",
           daemon_pid()),
        "n\n299999999\n");
    ck_assert_int_eq(unmount_site(), 0);
}
