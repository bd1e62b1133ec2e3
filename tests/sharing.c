/* What several processes share: Redis, the builder's export, and the memory of rules. */
#include "tests/support/runner.h"

#include "engine/query/recorder.h"

#include <string.h>

#define COUNT "SELECT count(*) FROM sales"
#define REDIS_CLI "redis-cli -s '../../re,dis' "

static bool is_cached(const char *sql) {
    return strstr(ask(sql).plan_text, "\"cached\": true");
}

/* It ends by itself if the test does not get to stop it. */
static void start_redis(void) {
    sh("timeout 120 redis-server --port 0 --unixsocket '../../re,dis' --save '' > /dev/null 2>&1 & "
       "until " REDIS_CLI "ping > /dev/null 2>&1; do sleep 0.02; done");
    site.options.redis = text("unix:%s/re%%2Cdis", site.root);
    site_reopen();
}

TEST(site_small, redis_is_reached_again_after_it_closes_an_idle_connection) {
    start_redis();
    ck_assert(!is_cached(COUNT " LIMIT 1"));
    site_reopen();
    ck_assert(!is_cached(COUNT " LIMIT 2"));
    sh(REDIS_CLI "client kill type normal");
    bool cached = is_cached(COUNT " LIMIT 1");
    sh(REDIS_CLI "shutdown nosave");
    ck_assert(cached);
}

TEST(site_small, the_history_keeps_the_indexes_of_an_answer_that_is_gone) {
    struct recorder *recorder = recorder_start(site.engine->workspace->catalog, NULL);
    struct answer *answer = answer_new(outcome_new(NULL));
    struct outcome *outcome = answer->outcome;
    char *index = arena_text(outcome->arena, "m/daily");
    outcome->plan.route = ROUTE_INDEX;
    PUSH(outcome->arena, outcome->plan.indexes, index);
    recorder_add(recorder, (struct query_record){.project = "shop", .sql = "kept"}, strlen("kept"), answer);
    index[0] = '?';
    recorder_stop(recorder);
    answer_free(answer);
    ck_assert_has(status_file(NULL, "history"), ",kept,index,m/daily,");
}

TEST(site_small, followers_get_a_build_whose_sweep_fails) {
    struct error err;
    ck_assert(catalog_run(site.engine->workspace->catalog, &err,
                          "CREATE TRIGGER no_sweep BEFORE DELETE ON batch BEGIN SELECT raise(FAIL, 'no sweep'); END",
                          ""));
    ck_assert(
        catalog_run(site.engine->workspace->catalog, &err, "INSERT INTO batch VALUES (99, 'p', 'm', '', '', 0)", ""));
    ck_assert(!try_ctl("m", "build", &err));
    ck_assert_has(err.message, "no sweep");
    site.options.follows = text("%s/.cuboidfs", site.workspace);
    site.options.state = text("%s/follower", site.root);
    site_reopen();
    expect("index", COUNT);
}

TEST(site_small, a_renamed_project_keeps_its_rules_while_they_are_missing) {
    put_json("acl.json", "{`rules`: [{`users`: [1234], `table`: `stores`}]}");
    ck_assert_str_eq(problems(), "");
    site_close();
    sh("rm acl.json; mv ../shop ../renamed; mkdir ../shop; cp ../renamed/project.json ../shop");
    site_reopen();
    site.project = workspace_project(site.engine->workspace, "renamed");
    site.reader.user = 1234;
    ck_assert_int_eq(ask(COUNT).code, EACCES);
    ck_assert_uint_eq(ask("FROM stores").rows.len, 3);
}
