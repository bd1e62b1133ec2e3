/* Kafka, against librdkafka's mock cluster. */
#include "tests/support/runner.h"

#include "base/clock.h"
#include "engine/api/control.h"
#include "engine/intake/landing.h"
#include "tests/support/broker.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define COLUMNS "`id`: `BIGINT`, `ts`: `TIMESTAMP`, `page`: `VARCHAR`"
#define SUMS "SELECT count(*) AS n, count(DISTINCT id) AS ids, sum(id) AS total FROM t"
#define BY_PAGE "SELECT page, count(*), sum(id) FROM t GROUP BY 1"

static void define(const struct broker *broker, const char *columns_and_more) {
    put_json("project.json",
             text("{`format`: 2, `connections`: {`k`: {`type`: `kafka`, `brokers`: `%s`}}, `tables`: {`t`: "
                  "{`connection`: `k`, `topic`: `" TOPIC "`, `path`: `landed`, `columns`: {%s}}}}",
                  broker->address, columns_and_more));
    if (!site.engine)
        site_reopen();
}

static void define_model(const char *refresh) {
    put_json("m/model.json",
             text("{`fact`: `t`, `refresh`: `%s`, `dimensions`: [`page`], `measures`: {`ids`: `sum(id)`},"
                  " `segments`: {`column`: `ts`, `every`: `day`}}",
                  refresh));
    put_json("m/indexes.json", "{`indexes`: {`pages`: {`dimensions`: [`page`]}}}");
}

static void send_rows(const struct broker *broker, int partitions, int first, int count) {
    char row[100];
    for (int id = first; id < first + count; id++)
        broker_send(broker, id % partitions, row,
                    (size_t)snprintf(row, sizeof row,
                                     "{\"id\": %d, \"ts\": \"2024-01-0%dT10:00:00Z\", \"page\": \"p%d\"}", id,
                                     1 + id % 2, id % 3));
    broker_flush(broker);
}

static void land(void) {
    struct error err;
    ck_assert_msg(control_land(site_session(site.arena), NULL, &err), "%s", err.message);
}

static const char *sums_of(long long count) {
    return text("n,ids,total\n%lld,%lld,%lld\n", count, count, count * (count - 1) / 2);
}

static void expect_by_page(const char *route, int count) {
    expect_like(route, BY_PAGE,
                text("SELECT 'p' || id %% 3 AS page, count(*), sum(id) FROM range(%d) r(id) GROUP BY 1", count));
}

static void await(const char *(*look)(void), const char *wanted) {
    for (double until = clock_seconds() + 20; !strstr(look(), wanted) && clock_seconds() < until;)
        clock_sleep(0.02);
    ck_assert_has(look(), wanted);
}

static const char *sums_now(void) {
    struct reply reply = ask(SUMS);
    return reply.error ? reply.error : reply.csv;
}

static const char *streams_now(void) {
    return status_file(NULL, "streams");
}

TEST(site_empty, messages_land_once_and_compaction_outdates_no_cuboid) {
    struct broker broker = broker_start(2);
    define_model("manual");
    define(&broker, COLUMNS);
    ck_assert_str_eq(ask("FROM t").csv, "id,ts,page\n");
    for (int round = 0; round < 7; round++) {
        send_rows(&broker, 2, 10 * round, 10);
        land();
    }
    land();
    ctl("m", "build");
    expect_by_page("index", 70);
    send_rows(&broker, 2, 70, 10);
    land();
    land(); /* which finds eight files of each partition */
    ck_assert_has(status_file(NULL, "files"), "left out,other files have its offsets");
    ck_assert_str_eq(sh("ls landed/p?-000000000000-000000000039.* | wc -l"), "2\n");
    expect_by_page("mixed", 80);
    ck_assert_str_eq(engine_of(ask(BY_PAGE)), "native");
    ck_assert_str_eq(sums_now(), sums_of(80));
    sh("ls landed/*.parquet | grep -v -- -000000000000-000000000039 | xargs rm");
    ck_assert_has(sh("$C build ."), "built 2 cuboids");
    expect_by_page("index", 80);
    expect_like("index", "SELECT count(*) AS n FROM t",
                text("SELECT count(*) AS n FROM '%s/landed/*.parquet'", site.folder));
    broker_stop(&broker);
}

static void land_by_hand(int64_t start, int64_t end, uint64_t origin) {
    struct error err;
    struct db_call call = {.db = db_open((struct db_options){0}, &err), .arena = site.arena, .err = &err};
    struct landed_file file = {.topic = TOPIC, .offsets = {start, end}, .origin = origin};
    sh("mkdir -p landed");
    ck_assert(landing_write(
        call, text("%s/landed", site.folder),
        text("SELECT id AS _offset, id, 'p' || id %% 3 AS page FROM range(%ld, %ld) r(id)", start, end), &file));
    db_close(call.db);
}

TEST(site_empty, files_whose_offsets_overlap_count_each_once_beside_the_users_own) {
    define_model("manual");
    define(&(struct broker){.address = "127.0.0.1:1"}, COLUMNS);
    land_by_hand(0, 50, 1);
    land_by_hand(0, 80, 2);
    land_by_hand(50, 100, 1);
    land_by_hand(60, 70, 1);
    put_rows("landed/history.parquet", "SELECT id, 'p' || id % 3 AS page, 1 AS other FROM range(100, 120) r(id)");
    ck_assert_str_eq(sums_now(), sums_of(120));
    ctl("m", "build");
    expect_by_page("index", 120);
    put_rows(sh("printf %%s landed/*-000000000099.*"),
             "SELECT id AS _offset, id, 'p' || id % 3 AS page FROM range(50, 90) r(id)");
    ck_assert_has(ask("SELECT /*+ no_cache */ count(*) FROM t").csv, "\n110\n");
}

TEST(site_empty, a_message_that_does_not_fit_is_set_aside_with_its_reason) {
    static const char *const misfits[][2] = {{"not json", "it is not one JSON object"},
                                             {"[1]", "it is not one JSON object"},
                                             {"{\"id\": 1} {\"id\": 2}", "it is not one JSON object"},
                                             {"{\"other\": 1}", "it has none of the table's columns"},
                                             {"{\"id\": 1.5}", "id: \\\"1.5\\\" is no whole number"},
                                             {"{\"id\": \"many\"}", "id: \\\"many\\\" is no BIGINT"},
                                             {"{\"id\": 99999999999999999999}", "is no BIGINT"},
                                             {"{\"id\": 1, \"id\": 2}", "it has the key id twice"},
                                             {"{\"ts\": \"01/02/2024\"}", "can be read in two ways"},
                                             {"{\"ts\": 1704067200}", "is a number"},
                                             {"{\"tags\": [\"x\"]}", "is no INTEGER[]"},
                                             {"{\"page\": \"\xFF\"}", "\"base64\":\"eyJwYWdlIjogIv8ifQ==\""},
                                             {NULL, "it has no value"}};
    static const char *const fitting[] = {
        "{\"id\": \"1,200\", \"ts\": \"2024-01-01T10:00:00+02:00\", \"page\": \"a'\\u00e9\\n\", \"price\": 0.10, "
        "\"extra\": {}}",
        "{\"ID\": 2.0, \"ts\": \"31 Jan 2024\", \"page\": {\"k\": [1]}, \"price\": \"$5\", \"tags\": [1, null]}"};
    struct broker broker = broker_start(1);
    define(&broker, COLUMNS ", `price`: `DECIMAL(9,2)`, `tags`: `INTEGER[]`");
    for (size_t i = 0; i < COUNT_OF(misfits); i++)
        broker_send(&broker, 0, misfits[i][0], misfits[i][0] ? strlen(misfits[i][0]) : 0);
    for (size_t i = 0; i < COUNT_OF(fitting); i++)
        broker_send(&broker, 0, fitting[i], strlen(fitting[i]));
    broker_flush(&broker);
    land();
    sh("rm landed/*.parquet; printf '{\"torn' >> landed/set-aside.jsonl"); /* as after a kill between the two writes */
    land();
    ck_assert_str_eq(ask("FROM t").csv, "id,ts,page,price,tags\n1200,2024-01-01 08:00:00,\"a'é\n\",0.10,\n"
                                        "2,2024-01-31 00:00:00,\"{\"\"k\"\": [1]}\",5.00,\"[1, NULL]\"\n");
    strings set_aside = text_split(site.arena, slurp("landed/set-aside.jsonl"), "\n");
    ck_assert_uint_eq(set_aside.len, COUNT_OF(misfits));
    for (size_t i = 0; i < COUNT_OF(misfits); i++)
        ck_assert_has(set_aside.at[i], misfits[i][1]);
    ck_assert_has(problems(), "13 messages did not fit t; landed/set-aside.jsonl has each");
    ck_assert_has(streams_now(), ",13,0,\n");
    broker_stop(&broker);
}

TEST(site_empty, lost_offsets_are_counted_and_a_new_topic_of_the_same_name_is_read_whole) {
    enum { PAST_RETENTION = 120000 };
    struct broker broker = broker_start(1);
    define(&broker, COLUMNS);
    send_rows(&broker, 1, 0, 10);
    land();
    send_rows(&broker, 1, 10, PAST_RETENTION);
    land();
    long long lost = cell_integer(strstr(slurp("landed/set-aside.jsonl"), "\"lost\":") + strlen("\"lost\":"));
    ck_assert_int_gt(lost, 0);
    ck_assert_has(sums_now(), text("\n%lld,%lld,", 10 + PAST_RETENTION - lost, 10 + PAST_RETENTION - lost));
    ck_assert_has(problems(), text("t lacks %lld offsets", lost));
    broker_stop(&broker);
    broker = broker_start(2);
    define(&broker, COLUMNS ", `later`: `DATE`");
    send_rows(&broker, 2, 1000000, 20);
    land();
    land();
    ck_assert_str_eq(ask("SELECT count(*) AS n, count(later) AS l FROM t WHERE id >= 1000000").csv, "n,l\n20,0\n");
    ck_assert_has(slurp("landed/set-aside.jsonl"), "offsets have started again");
    ck_assert_has(problems(), "partition 0 of t was read again from its start");
    broker_stop(&broker);
}

TEST(site_empty, a_daemon_takes_in_a_late_partition_and_outlasts_its_broker) {
    struct broker broker = broker_start(2);
    send_rows(&broker, 2, 0, 20);
    rd_kafka_mock_partition_set_leader(broker.cluster, TOPIC, 1, -1);
    define_model("auto");
    define(&broker, COLUMNS);
    ck_assert(engine_start_background(site.engine, &(struct error){0}));
    await(sums_now, "\n10,10,");
    rd_kafka_mock_partition_set_leader(broker.cluster, TOPIC, 1, 1);
    await(sums_now, sums_of(20));
    rd_kafka_mock_broker_set_down(broker.cluster, 1);
    await(problems, "t has only the messages that have landed so far: cannot reach Kafka");
    ck_assert_str_eq(sums_now(), sums_of(20));
    rd_kafka_mock_broker_set_up(broker.cluster, 1);
    send_rows(&broker, 2, 20, 20);
    await(sums_now, sums_of(40));
    await(streams_now, ",0,0,0,0,0,\n");
    expect_by_page("index", 40);
    ck_assert_ptr_nonnull(json_object_get(ask(BY_PAGE).plan, "as_of"));
    site_reopen();
    broker_stop(&broker);
}

TEST(site_empty, a_definition_names_no_secret_and_no_code) {
    static const char *const cases[][2] = {{"`sasl.password`: `x`", "may hold no secret"},
                                           {"`sasl.kerberos.kinit.cmd`: `id`", "may not name code to run"},
                                           {"`no.such.option`: 1", "no.such.option"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int status;
        define(&(struct broker){.address = "127.0.0.1:1"}, COLUMNS);
        sh("rm -rf ../.cuboidfs");
        edit("project.json", "`kafka`", text("`kafka`, `options`: {%s}", cases[i][0]));
        ck_assert_has(shell(&status, "$C build ."), cases[i][1]);
        ck_assert_int_eq(status, 1);
    }
}

struct producer {
    pthread_t thread;
    const struct broker *broker;
    int log;
    atomic_int sent;
    atomic_bool stops;
};

enum { PARTITIONS = 8, BATCH = 20 };

/* Each row goes to the topic and to a log; a message that does not fit comes with each batch. */
static void *produce(void *context) {
    struct producer *producer = context;
    for (; !producer->stops; producer->sent += BATCH) {
        clock_sleep(0.02);
        broker_send(producer->broker, producer->sent / BATCH % PARTITIONS, "?", 1);
        send_rows(producer->broker, PARTITIONS, producer->sent, BATCH);
        for (int id = producer->sent; id < producer->sent + BATCH; id++)
            dprintf(producer->log, "%d,p%d\n", id, id % 3);
    }
    return NULL;
}

static pid_t start_daemon(void) {
    const char *words[] = {PROGRAM, "serve", "-o", "http=0,log=error", site.workspace, NULL};
    posix_spawn_file_actions_t quiet;
    pid_t daemon;
    posix_spawn_file_actions_init(&quiet);
    for (int fd = 1; fd <= 2; fd++)
        posix_spawn_file_actions_addopen(&quiet, fd, "/dev/null", O_WRONLY, 0);
    ck_assert_int_eq(posix_spawn(&daemon, PROGRAM, &quiet, NULL, (char **)words, environ), 0);
    posix_spawn_file_actions_destroy(&quiet);
    return daemon;
}

TEST_LOOP(site_empty, kills_during_intake_lose_and_repeat_no_row, (int)setting("KILLS", 10) / 10) {
    struct broker broker = broker_start(PARTITIONS);
    put("log.csv", "id,page\n");
    define_model("auto");
    define(&broker, COLUMNS "}}, `log`: {`path`: `log.csv`, `append`: true, `columns`: {`id`: `BIGINT`");
    sh("mkdir n; cp m/indexes.json n; sed 's/\"t\"/\"log\"/; s/, \"segments.*/}/' m/model.json > n/model.json");
    struct producer producer = {.broker = &broker,
                                .log = open(text("%s/log.csv", site.folder), O_WRONLY | O_APPEND | O_CLOEXEC)};
    pthread_create(&producer.thread, NULL, produce, &producer);
    seed_random((uint64_t)(setting("SEED", 1) * 1000 + _i));
    for (int kills = 0; kills < 10; kills++) {
        int status;
        pid_t daemon = start_daemon();
        /* Most kills come while a file or a cuboid is being written. */
        sh("timeout 3 sh -c 'sleep 0.%03zu; until ls %s 2>/dev/null; do :; done' || true", below(900),
           ONE_OF("landed/.draft-*", "landed/.draft-*", "."));
        if (kills % 3 == 2)
            sh("timeout -s KILL 0.%03zu $C build . || true", 100 + below(400));
        kill(daemon, SIGKILL);
        waitpid(daemon, &status, 0);
        ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
        ck_assert_str_eq(ask("SELECT count(*) = count(DISTINCT id) AS once FROM t").csv, "once\ntrue\n");
    }
    ck_assert_str_ne(ask("SELECT count(*) AS n FROM t").csv, "n\n0\n");
    producer.stops = true;
    pthread_join(producer.thread, NULL);
    close(producer.log);
    sh("$C build .");
    ck_assert_str_eq(sums_now(), sums_of(producer.sent));
    expect_by_page("index", producer.sent);
    expect("index", "SELECT page, count(*), sum(id) FROM log GROUP BY 1");
    ck_assert_int_eq(cell_integer(sh("wc -l < landed/set-aside.jsonl")), producer.sent / BATCH);
    broker_stop(&broker);
}

TEST(site_empty, a_table_that_starts_at_the_end_remembers_where_that_was) {
    struct broker broker = broker_start(2);
    define(&broker, COLUMNS);
    sh("sed -i 's/\"brokers\"/\"options\": {\"auto.offset.reset\": \"latest\"}, &/' project.json");
    ck_assert_has(sh("$C query . 'FROM t' 2>&1"), "nothing of t has landed yet");
    send_rows(&broker, 2, 100, 10);
    land();
    send_rows(&broker, 1, 0, 5);
    land();
    land();
    ck_assert_str_eq(sums_now(), sums_of(5));
    sh("sed -i 's/\"" TOPIC "\"/\"other\"/' project.json");
    ck_assert_str_eq(ask("FROM t").csv, "id,ts,page\n");
    ck_assert_has(status_file(NULL, "files"), "it is of another topic");
    broker_stop(&broker);
}

TEST(site_empty, a_value_that_a_cast_would_bend_is_set_aside) {
    static const char *const all[] = {"{\"s\": {\"x\": 1.7}}", "{\"l\": [1, 1.5]}", "{\"f\": 1e300}",
                                      "{\"i\": \"7\\u00009\"}",
                                      "{\"s\": {\"x\": 2.0}, \"l\": [1, null], \"f\": 0.5, \"i\": 7}"};
    struct broker broker = broker_start(1);
    define(&broker, "`s`: `STRUCT(x INT)`, `l`: `INT[]`, `f`: `FLOAT`, `i`: `INT`");
    for (size_t i = 0; i < COUNT_OF(all); i++)
        broker_send(&broker, 0, all[i], strlen(all[i]));
    broker_flush(&broker);
    land();
    ck_assert_str_eq(ask("FROM t").csv, "s,l,f,i\n{'x': 2},\"[1, NULL]\",0.5,7\n");
    ck_assert_str_eq(sh("wc -l < landed/set-aside.jsonl"), "4\n");
    broker_stop(&broker);
}

TEST(site_empty, exponents_and_nested_times_are_kept_exactly_or_set_aside) {
    static const char *const all[] = {"{\"i\": 9007199254740993.5e0}",
                                      "{\"i\": 15e-1}",
                                      "{\"i\": 1.25e1}",
                                      "{\"l\": [\"2024-01-01T00:00:00+05:00\"]}",
                                      "{\"i\": 1.50e1, \"l\": [\"2024-01-01T00:00:00+00:00\"]}",
                                      "{\"i\": 200e-2, \"l\": [\"2024-01-02 03:04:05\"]}",
                                      "{\"i\": 0.0e-3}"};
    struct broker broker = broker_start(1);
    define(&broker, "`i`: `BIGINT`, `l`: `TIMESTAMP[]`");
    for (size_t i = 0; i < COUNT_OF(all); i++)
        broker_send(&broker, 0, all[i], strlen(all[i]));
    broker_flush(&broker);
    land();
    ck_assert_str_eq(ask("SELECT i, l[1] AS first FROM t").csv,
                     "i,first\n15,2024-01-01 00:00:00\n2,2024-01-02 03:04:05\n0,\n");
    ck_assert_str_eq(sh("wc -l < landed/set-aside.jsonl"), "4\n");
    define(&broker, "`l`: `INTERVAL[]`");
    ck_assert_has(problems(), "a Parquet file cannot keep a INTERVAL[] unchanged");
    broker_stop(&broker);
}
