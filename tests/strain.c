/* Full disks, damaged catalogs, slow sources and crowds. */
#include "tests/support/runner.h"

#include "base/clock.h"
#include "engine/query/run.h"
#include "tests/support/faults.h"

#include <string.h>
#include <unistd.h>

#define COUNT "SELECT count(*) AS n FROM sales"
#define HIT "SELECT /*+ require_index */ count(*) AS n FROM sales"

/* Runs a script in which it may mount, and what it mounts is its own. */
static const char *in_own_mounts(const char *script) {
    put("../../script", script);
    return sh("timeout -k 5 120 unshare -m $([ $(id -u) = 0 ] || echo -r) bash -eu ../../script 2>&1");
}

TEST_LOOP(site_small, a_store_that_cannot_be_written_still_answers, 2) {
    static const char *const hardships[][2] = {
        {"mount --bind -o ro ../.cuboidfs ../.cuboidfs", "Read-only file system"},
        {"cp -a ../.cuboidfs ../../kept; mount -t tmpfs -o size=2M none ../.cuboidfs; cp -a ../../kept/. ../.cuboidfs;"
         " ! cat /dev/zero > ../.cuboidfs/filler 2> /dev/null",
         "No space left on device"}};
    ctl("m", "build");
    site_close();
    put("data/stores.csv", "store;country\n\n0;CH\n1;BR\n"); /* it needs a copy */
    const char *said = in_own_mounts(
        text("%s; $C query . '" HIT
             "'; $C query . 'SELECT max(country) AS c FROM stores'; $C query --format xlsx . 'FROM stores' | head -c 2;"
             " ! $C build .",
             hardships[_i][0]));
    ck_assert_has(said, "n\n1092\n");
    ck_assert_has(said, "c\nCH\n");
    ck_assert_has(said, "PK");
    ck_assert_has(said, "warning: the history cannot be saved");
    ck_assert_has(strstr(said, "PK"), hardships[_i][1]);
}

TEST(site_small, history_waits_while_the_store_is_full) {
    ask("SELECT 'before'");
    recorder_flush(query_service_recorder(site.engine->queries));
    faults_arm(FAULT_FROM_THEN_ON, 0);
    ask("SELECT 'during'");
    recorder_flush(query_service_recorder(site.engine->queries));
    const char *meanwhile = status_file(NULL, "history");
    ck_assert(faults_disarm());
    ck_assert_has(meanwhile, "'during'");
    site_reopen();
    ck_assert_has(status_file(NULL, "history"), "'during'");
}

TEST(site_empty, the_spill_limit_follows_the_free_space) {
    static const char sort[] =
        "SELECT count(h) AS n FROM (SELECT md5(i::VARCHAR) AS h FROM range(4000001) r(i) ORDER BY h OFFSET 1)";
    put("t.csv", "n\n1\n");
    read_as("t.csv", "");
    site_close();
    put("q.sql", sort);
    const char *said = in_own_mounts(
        "mkdir -p ../../disk ../../mnt; mount -t tmpfs -o size=600M none ../../disk; fallocate -l 590M "
        "../../disk/filler;"
        " $C mount -f -o memory=256M,threads=1,state=$PWD/../../disk/state .. ../../mnt & cd ../..;"
        " trap 'umount -l mnt; wait' EXIT; until [ -e mnt/shop ]; do sleep 0.02; done; cat mnt/shop/q.error;"
        " rm disk/filler; echo ' ' >> mnt/shop/q.sql; cat mnt/shop/q.csv");
    ck_assert_has(said, "the disk that it spills to is full");
    ck_assert_has(said, "n\n4000000\n");
}

TEST_LOOP(site_small, a_truncated_catalog_is_set_aside, 2) {
    ctl("m", "build");
    expect("index", COUNT);
    sh("truncate -s %d ../.cuboidfs/catalog.sqlite", _i * 1000);
    ck_assert_has(sh("timeout 20 $C build ."), "shop/m: ");
    ck_assert_has(status_file("m", "jobs"), ",build,done,");
    expect("index", COUNT " WHERE true");
    site_close();
    sh("truncate -s 5000 ../.cuboidfs/catalog.sqlite");
    ck_assert_has(sh("$C build ."), "catalog.sqlite.damaged");
}

TEST(site_empty, reading_a_source_obeys_the_timeout) {
    sh("(echo n; head -c 300000000 /dev/zero | tr '\\0' '\\n') | gzip -1 > t.csv.gz");
    put_json("project.json", "{`tables`: {`t`: {`path`: `t.csv.gz`}}, `settings`: {`timeout_seconds`: 0.2}}");
    site_reopen();
    struct reply reply = ask("FROM t");
    ck_assert_int_eq(reply.code, ETIMEDOUT);
    ck_assert_has(reply.error, "settings.timeout_seconds");
}

TEST(site_small, errors_advise_no_setting_of_duckdbs) {
    ck_assert_has(ask("SELECT ('x. S' || 'ET y')::INTEGER").error, "x. SET y");
    ck_assert_has(ask("SELECT error('Bad. Please LOAD it first')").error, "Please LOAD it first");
    struct reply reply = ask("SELECT (SELECT store FROM stores)");
    ck_assert_has(reply.error, "More than one row");
    ck_assert_ptr_null(strstr(reply.error, "SET"));
    put("t.jsonl", "{\"a\": 1}\n{\"a\": 2\n");
    reply = read_as("t.jsonl", "");
    ck_assert_has(reply.error, "Malformed JSON");
    ck_assert_msg(!strstr(reply.error, "Try ") && !strstr(reply.error, "ignore_errors"), "%s", reply.error);
}

TEST(site_small, an_invalidation_outlasts_a_cancelled_query) {
    struct error err;
    struct snapshot *before = project_snapshot(site.project, ALL_TABLES, NULL, &err);
    project_reset(site.project);
    ck_assert_ptr_null(project_snapshot(site.project, ALL_TABLES, &(struct cancel){.requested = true}, &err));
    struct snapshot *after = project_snapshot(site.project, ALL_TABLES, NULL, &err);
    ck_assert_ptr_ne(after->bound->binder, before->bound->binder);
    snapshot_release(before);
    snapshot_release(after);
}

TEST(site_small, a_native_scan_waits_its_turn) {
    struct error err;
    struct gate gate;
    struct tokens tokens = tokenize(site.arena, COUNT);
    ctl("m", "build");
    gate_init(&gate, 1);
    struct snapshot *snapshot = project_snapshot(site.project, ALL_TABLES, NULL, &err);
    struct cancel patience = {0};
    struct run run = {.arena = site.arena,
                      .snapshot = snapshot,
                      .context = "",
                      .native = native_new(1 << 26, 1),
                      .tokens = &tokens,
                      .cancel = &patience,
                      .source_gate = &gate,
                      .index_gate = &gate};
    for (int round = 0; round < 3; round++) {
        bool is_crowded = round == 2 && gate_enter(&gate, run.user, NULL, &err);
        patience.deadline = is_crowded ? clock_seconds() + 0.1 : 0;
        run.answer = answer_new(outcome_new(NULL));
        run.answer->outcome->result.limits = (struct result_limits){.default_rows = SIZE_MAX, .most_mb = 1};
        ck_assert(run_query(&run, &err) == !is_crowded);
        ck_assert(round != 1 || run.answer->outcome->plan.executor == EXECUTOR_NATIVE);
        answer_free(run.answer);
    }
    native_free(run.native);
    gate_destroy(&gate);
    snapshot_release(snapshot);
}

static long thread_count(void) {
    return strtol(sh("ls /proc/%d/task | wc -l", getpid()), NULL, 10);
}

TEST(site_small, only_the_latest_sets_of_rights_stay_open) {
    enum { USERS = 24 };
    strings rules = {0};
    for (int user = 1; user <= USERS; user++)
        PUSH(site.arena, rules, text("{`users`: [%d], `table`: `stores`, `rows`: `store < %d`}", 5000 + user, user));
    put_json("acl.json", text("{`rules`: [%s]}", text_join(site.arena, rules, ", ")));
    site.options.threads = 2; /* so each open set has a thread */
    site_reopen();
    ask("FROM stores");
    long before = thread_count();
    for (int user = 1; user <= USERS + 1; user++) {
        site.reader.user = 5000 + (uid_t)(user > USERS ? 1 : user);
        ck_assert_uint_eq(ask(text("FROM stores LIMIT %d", 10 + user)).rows.len, user > USERS ? 1 : MIN(user, 3));
    }
    ck_assert_int_lt(thread_count() - before, USERS - 4);
}

static const char *repeated(const char *format, const char *separator, int count) {
    struct buf all = {.arena = site.arena};
    for (int i = 0; i < count; i++) {
        buf_separate(&all, separator);
        for (const char *at = format; *at; at++)
            buf_add(&all, *at == '#' ? text("%d", i) : text("%c", *at));
    }
    return all.bytes;
}

TEST(site_small, long_lists_keep_their_meaning) {
    const char *numbers = repeated("#, -#", ",\n", 1600), *texts = repeated("'c#''s'", ", ", 3200),
               *days = repeated("'2024-02-1#'", ", ", 3);
    ctl("m", "build");
    ck_assert_has(
        expect("source", text("FROM sales SELECT count(*) WHERE id * 5 NOT IN (%s) OR price IN (%s)", numbers, numbers))
            .plan_text,
        "string_split");
    expect("index", text("SELECT channel, count(*) FROM sales WHERE channel IN (%s, 'web') GROUP BY 1", texts));
    expect("index", text("SELECT count(*) FROM sales WHERE ts::DATE IN (%s)", repeated(days, ", ", 1100)));
    expect("source", text("SELECT count(*) FROM sales WHERE id::VARCHAR IN (%s)", numbers));
    expect("any", text("SELECT sum((store IN (%s))::INT) AS n FROM sales WHERE store IN (%s, NULL)", numbers, numbers));
    ck_assert_has(ask(text("SELECT count(*) FROM sales WHERE id IN (%s) AND\n nothing", numbers)).error,
                  "line 1601, column 2");
}

TEST(site_small, long_sums_are_answered_or_time_out) {
    ctl("m", "build");
    const char *sum = text("SELECT %s AS total FROM sales", repeated("sum(price)", " + ", 900));
    ck_assert_str_eq(engine_of(expect_like("index", sum, "SELECT 900 * sum(price) AS total FROM sales")), "native");
    expect("source", text("SELECT sum(price%s) AS total FROM sales", repeated(" + 1", "", 20)));
    edit("project.json", "`settings`: {", "`settings`: {`timeout_seconds`: 0.3");
    ask("SELECT 1");
    ck_assert_int_eq(ask(text("SELECT sum(id%s) FROM sales", repeated(" + 1", "", 900))).code,
                     ETIMEDOUT); /* DuckDB takes hours */
    ck_assert_pstr_eq(ask("SELECT 1").error, NULL);
}
