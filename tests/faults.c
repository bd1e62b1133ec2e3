/* Whatever goes wrong in a build, answers stay right and the next build completes. */
#include "tests/support/faults.h"
#include "tests/support/runner.h"

#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define REPORT "SELECT country, channel, count(*), sum(price) FROM sales JOIN stores USING (store) GROUP BY ALL"

static void site_built(void) {
    site_small();
    ctl("m", "build");
}

static void check_recovery(struct reply wanted) {
    ck_assert_ptr_null(difference(ask(REPORT), wanted, false, 0));
    ctl("m", "build");
    struct reply reply = ask(REPORT);
    ck_assert_str_eq(reply.route, "index");
    ck_assert_ptr_null(difference(reply, wanted, false, 0));
    grid recorded;
    struct error err;
    ck_assert(catalog_query(site.engine->workspace->catalog, site.arena, &recorded, &err,
                            "SELECT count(*) || char(10) FROM cuboid_file", ""));
    ck_assert_str_eq(sh("find ../.cuboidfs/cuboids -type f | wc -l"), recorded.at[0][0]);
}

static bool is_killed_building(int countdown) {
    struct error err;
    int status;
    site_close();
    pid_t child = fork();
    if (!child) {
        site_reopen();
        faults_arm(FAULT_KILL, countdown);
        _exit(!try_ctl("m", "build", &err));
    }
    waitpid(child, &status, 0);
    site_reopen();
    ck_assert(WIFSIGNALED(status) || status == 0);
    return WIFSIGNALED(status);
}

static bool is_struck_building(enum fault fault, int countdown) {
    struct error err;
    faults_arm(fault, countdown);
    bool ok = try_ctl("m", "build", &err), struck = faults_disarm();
    ck_assert(ok || (struck && err.message[0]));
    const char *jobs = status_file("m", "jobs");
    ck_assert_ptr_null(strstr(jobs, ",running,"));
    if (!ok && fault == FAULT_ONCE && strstr(err.message, ".parquet"))
        ck_assert_has(jobs, "Input/output error");
    return struck;
}

/* STRIDE=1 tries every write, sync and rename in turn. */
TEST_LOOP(site_built, the_nth_write_goes_wrong, 3) {
    struct reply wanted = peer(REPORT);
    int countdown = 0;
    for (bool struck = true; struck; countdown += (int)setting("STRIDE", 5)) {
        sh("touch data/sales/2.parquet");
        struck = _i == FAULT_KILL ? is_killed_building(countdown) : is_struck_building((enum fault)_i, countdown);
        check_recovery(wanted);
    }
    ck_assert_int_gt(countdown, 20);
    ck_assert_has(status_file("m", "jobs"), ",failed,");
}

TEST_LOOP(site_built, a_damaged_cuboid_is_not_read_and_is_built_again, 3) {
    static const char *const damages[] = {"rm $f", "truncate -s 100 $f",
                                          "printf 'xxxxxxxx' | dd of=$f bs=1 seek=60 conv=notrunc status=none"};
    struct reply wanted = expect("index", REPORT);
    sh("f=$(ls ../.cuboidfs/cuboids/shop/m/2024-02/places/*); %s", damages[_i]);
    expect("any", REPORT " ORDER BY ALL");
    site_reopen();
    expect("mixed", REPORT);
    ck_assert_uint_eq(ctl("m", "build"), 1);
    ck_assert_ptr_null(difference(ask(REPORT), wanted, false, 0));
}

TEST(site_built, a_deleted_store_costs_only_a_build) {
    sh("rm -rf ../.cuboidfs");
    expect("source", REPORT);
    ck_assert_uint_eq(ctl("m", "build"), 6);
    expect("index", REPORT);
}

TEST(site_small, two_builders_take_turns) {
    ck_assert_str_eq(sh("($C build . & $C build . & wait) | cut -d' ' -f2,3 | sort"), "built 6\nup to\n");
    expect("index", REPORT);
}

TEST(site_built, a_store_of_a_newer_format_is_refused_untouched) {
    struct error err;
    ck_assert(catalog_run(site.engine->workspace->catalog, &err, "PRAGMA user_version = 99", ""));
    site_close();
    const char *sum = "find ../.cuboidfs -type f | sort | xargs cksum", *before = sh("%s", sum);
    ck_assert_has(sh("! $C build ."), "has format 99, newer than");
    ck_assert_str_eq(sh("%s", sum), before);
}

static atomic_bool finished;
static atomic_int asked, wrong;

/* Either version of the file makes the totals agree with each other; a mixture of two snapshots would not. */
static void *keep_asking(void *unused) {
    static const char sql[] =
        "SELECT count(*) IN (1092, 918) AND count(*) = (SELECT count(ts::DATE) FROM sales) AS ok FROM sales";
    while (!finished) {
        struct answer *answer = site_execute(sql, (struct execution){0});
        struct error err;
        const struct spool *csv = answer_bytes(answer, 0, &err);
        wrong += !csv || !text_equal(csv->pending.bytes, "ok\ntrue\n");
        asked++;
        answer_free(answer);
    }
    return NULL;
}

TEST(site_built, queries_run_across_changes_publishes_and_sweeps) {
    put_rows("../half.parquet", "FROM 'data/sales/2.parquet' WHERE id % 2 = 0");
    sh("cp data/sales/2.parquet ../whole.parquet");
    pthread_t threads[3];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, keep_asking, NULL);
    for (int round = 0; round < 8; round++) {
        struct error err;
        sh("cp ../%s.parquet ../next; mv ../next data/sales/2.parquet", round % 2 ? "whole" : "half");
        ctl("m", "build");
        ctl("m", "rebuild");
        catalog_run(site.engine->workspace->catalog, &err, "UPDATE cuboid SET expires_at = 1 WHERE expires_at", "");
    }
    finished = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_gt(asked, 20);
    ck_assert_int_eq(wrong, 0);
}
