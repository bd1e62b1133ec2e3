/* Results, saves and ctl on a real mount, from a shell. */
#include "tests/support/runner.h"

#define SLOW "SELECT count(*) FROM range(100000000000000) r(i) WHERE hash(i) = 1"
#define UNTIL(condition) "for i in $(seq 600); do " condition " && break; sleep 0.05; done; " condition

TEST(site_mounted, a_saved_query_has_its_files_beside_it) {
    ck_assert_str_eq(
        sh("cd $M/m; echo 'SELECT count(*) AS n FROM sales' > query.sql; cat result.csv result.json result.error; ls"),
        "n\n1092\n[\n{\"n\":1092}\n]\nctl\ncube\nindexes.error\nindexes.json\nmodel.error\nmodel.json\nquery.sql\n"
        "result.csv\nresult.error\nresult.json\nresult.plan.json\nstatus\n");
    ck_assert_has(sh("cat $M/m/result.plan.json"), "\"route\": \"index\"");
    ck_assert_has(sh("cat $M/m/result.flame.svg"), "<title>scan cuboids: ");
    ck_assert_str_eq(
        sh("cd $M; mkdir -p a/b; echo 'SELECT 7 AS v' > 'a/b/my report.sql'; cat 'a/b/my report.tsv'; ls -A .."),
        "v\n7\nshop\n");
}

TEST(site_mounted, a_read_after_a_save_gives_that_save) {
    ck_assert_str_eq(
        sh("here=$PWD; cd $M; for i in $(seq 100); do sql=\"SELECT $((i * i)) AS v\"; case $((i %% 5)) in"
           " 0) echo $sql > q.sql;; 1) echo $sql > t; mv t q.sql;; 2) echo $sql > $here/q.sql;;"
           " 3) echo $sql > $here/t; mv $here/t $here/q.sql;; 4) echo SELECT > q.sql; echo $((i * i)) >> q.sql;; esac;"
           " [ $(tail -1 q.csv) = $((i * i)) ] || echo stale $i; stat q.csv > /dev/null; done; : > q.sql; cat q.error"),
        "q.sql: there is no query\n");
}

TEST(site_mounted, a_save_under_way_is_never_seen) {
    ck_assert_str_eq(sh("cd $M; echo 'SELECT 1 AS v' > q.sql; mkfifo $OLDPWD/../../pipe; dd of=q.sql bs=1 status=none "
                        "< $OLDPWD/../../pipe &"
                        " exec 3> $OLDPWD/../../pipe; printf 'SELECT 2' >&3; " UNTIL(
                            "[ $(stat -c %%s q.sql) = 8 ]") "; cat q.csv;"
                                                            " printf '3 AS v' >&3; exec 3>&-; wait; cat q.csv q.sql"),
                     "v\n1\nv\n23\nSELECT 23 AS v");
}

TEST(site_mounted, an_open_result_keeps_its_bytes_and_has_its_true_size) {
    ck_assert_str_eq(sh("cd $M; echo 'SELECT i FROM range(400000) r(i)' > q.sql; exec 3< q.csv; echo 'SELECT 1' > "
                        "q.sql; cat q.csv > /dev/null;"
                        " stat -L -c %%s /dev/fd/3; cksum <&3; (echo i; seq 0 399999) | cksum"),
                     "2688892\n1066549519 2688892\n1066549519 2688892\n");
}

TEST(site_mounted, one_run_backs_all_files_until_a_save_or_the_clock) {
    sh("cd $M; echo 'SELECT random() AS r' > q.sql; a=$(tail -1 q.csv); grep -q $a q.json; touch q.sql; b=$(tail -1 "
       "q.csv); [ $a != $b ];"
       " sleep 1.1; [ $b != $(tail -1 q.csv) ]");
    ck_assert_str_eq(
        sh("cd $M; echo 'SELECT count(*) FROM sales' > q.sql; tail -1 q.csv; rm data/sales/1.parquet; tail -1 q.csv"),
        "1092\n720\n");
}

TEST(site_mounted, a_failure_fails_the_open_and_fills_the_error_file) {
    const char *output =
        sh("cd $M; echo 'SELECT pirce FROM sales' > m/q.sql; ! cat m/q.csv; cat m/q.error;"
           " echo 'DROP VIEW sales' > q.sql; ! cat q.json; echo '" SLOW "' > q.sql;"
           " sed -i 's/\"settings\": {/&\"timeout_seconds\": 0.3/' project.json; ! cat q.csv; cat q.error");
    ck_assert_has(output, "m/q.csv: Invalid argument\nm/q.sql:1:8: ");
    ck_assert_has(output, "q.json: Permission denied");
    ck_assert_has(output, "q.csv: Connection timed out");
    ck_assert_has(output, "timeout_seconds in project.json");
}

TEST(site_mounted, a_slow_query_blocks_nothing_and_an_interrupt_cancels_it) {
    ck_assert_str_eq(
        sh("cd $M; cat project.error; echo '" SLOW
           "' > slow.sql; ls -lR > /dev/null; timeout -s INT 3 cat slow.csv & sleep 0.3;"
           " echo 'SELECT count(*) FROM sales' > q.sql; tail -1 q.csv; kill -0 $!; wait $! || echo $?; " UNTIL(
               "grep -q cancelled history.csv")),
        "1092\n124\n");
}

TEST(site_mounted, definitions_are_edited_in_place) {
    ck_assert_has(
        sh("cd $M/m; echo 'SELECT count(*) FROM sales' > q.sql; cat q.csv; test ! -s model.error; sed -i "
           "s/price/pirce/ model.json;"
           " test -s model.error; grep -q pirce model.json; grep -q '\"route\": \"index' q.plan.json; cat model.error"),
        "m/model.json: measures.revenue: unknown column \"pirce\"");
    ck_assert_has(sh("cd $M; mv data gone; ! cat m/q.csv; cat project.error m/q.error; mv gone data; cat m/q.csv"),
                  "no file matches data/sales/*.parquet");
}

TEST(site_mounted, virtual_names_cannot_be_written_over_and_real_ones_win) {
    ck_assert_has(sh("echo mine > q.json; cd $M; echo 'SELECT 1' > q.sql; echo x > t; (echo x > q.csv) && exit 1; mv t "
                     "q.csv && exit 1;"
                     " mkdir ../.cuboidfs && exit 1; rm q.csv; cat q.csv q.json q.error"),
                  "1\n1\nmine\nq.json: this real file hides a result of q.sql");
    ck_assert_str_eq(sh("cd $M; ln -s m/model.json link.sql; test ! -e link.csv; rm -r m; ls"),
                     "ctl\ndata\nfiles.csv\nhistory.csv\nlink.sql\nmisses.csv\nproject.error\nproject.json\nq.csv\nq."
                     "error\nq.json\nq."
                     "plan.json\nq.sql\nt\ntables.csv\n");
}

TEST(site_mounted, real_files_behave_as_on_a_disk) {
    ck_assert_str_eq(sh("cd $M; mkdir d; echo one > d/a; echo two >> d/a; ln d/a d/b; ln -s a d/c; chmod 640 d/a; "
                        "touch -d 2020-01-01 d/a; mv d e;"
                        " stat -c '%%a %%h %%s %%y' e/b | cut -c1-18; exec 3< e/c; rm -r e; cat <&3; head -c 3000000 "
                        "/dev/urandom > big;"
                        " cmp big $OLDPWD/big; truncate -s 5 big; wc -c < big; df . > /dev/null"),
                     "640 2 8 2020-01-01\none\ntwo\n5\n");
}

TEST(site_mounted, ctl_queues_jobs_and_refuses_bad_lines) {
    ck_assert_has(sh("cat $M/m/ctl"), "merge FROM TO");
    const char *jobs =
        sh("cd $M/m; echo biuld > ctl && exit 1; printf 'drop index=daily\\nbuild index=daily\\n' > ctl; " UNTIL(
            "grep -q 'build index=daily,done' status/jobs.csv") "; cat status/*.csv");
    ck_assert_has(jobs, "biuld,refused");
    ck_assert_has(jobs, "did you mean \"\"build\"\"?");
    ck_assert_has(jobs, "2024-03,ready");
    sh("exec 9> ../.cuboidfs/build.lock; flock 9; cd $M/m; echo rebuild > ctl; " UNTIL(
        "grep -q '^5,rebuild,running' status/jobs.csv") "; echo cancel 5 > ctl; " UNTIL("grep -q "
                                                                                        "'^5,rebuild,cancelled' "
                                                                                        "status/jobs.csv"));
}

TEST(site_mounted, automatic_refresh_builds_what_is_outdated) {
    sh("cd $M/m; sed -i s/manual/auto/ model.json; echo 'SELECT count(*) FROM sales' > q.sql; cp "
       "../data/sales/{1,4}.parquet;"
       " grep -q '\"route\": \"mixed' q.plan.json; " UNTIL(
           "grep -q '\"route\": \"index' q.plan.json") "; grep -q 1464 q.csv");
    ck_assert_str_eq(sh("sleep 2.5; grep -c ,build, $M/m/status/jobs.csv"), "2\n");
    ck_assert_has(sh("$C build $M/m"), "up to date");
}

TEST(site_mounted, a_source_in_the_mount_is_refused) {
    ck_assert_has(sh("cd $M; sed -i \"s|data/stores.csv|$M/data/stores.csv|\" project.json; cat project.error"),
                  "mount");
}

TEST(site_mounted, a_reader_that_is_stopped_and_continued_gets_its_result) {
    ck_assert_str_eq(
        sh("cd $M; echo 'SELECT count(*) AS n FROM range(6000000) r(i) WHERE md5(i::VARCHAR) > 0::VARCHAR' > q.sql;"
           " cat q.csv & sleep 0.1; kill -STOP $!; sleep 0.2; kill -CONT $!; wait $!"),
        "n\n6000000\n");
}
