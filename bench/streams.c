/* Hits while 100,000 rows a second arrive, in a log and through Kafka. The producer shares the cores. */
#include "bench/bench.h"

#include "base/number.h"
#include "tests/support/broker.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

#define WORKSPACE WORK_FOLDER "/streams"
#define QUERY MOUNTPOINT "/p/m/q"
#define TICK_SECONDS 0.01
#define ASKING_SECONDS 0.05
enum { ROWS_IN_A_TICK = 1000, PARTITIONS = 8, PAGES = 200, AMOUNT = 7, STAGES = 10 };

struct producer {
    pthread_t thread;
    struct broker broker; /* without a cluster, it writes to the log */
    int log;
    double began;
    _Atomic int64_t sent;
    atomic_bool stops;
};

/* Time runs fast, so that the rows fill a day's segment each minute. */
static void add_row(struct buf *rows, const char *time, int64_t number) {
    static const char *const countries[] = {"BR", "CH", "DE", "IN", "US"};
    char digits[NUMBER_TEXT_SIZE];
    buf_add(rows, "{\"ts\":\"");
    buf_add(rows, time);
    buf_add(rows, "\",\"page\":\"/page/");
    buf_append(rows, digits, number_format(digits, number * 7 % PAGES, 0));
    buf_add(rows, "\",\"country\":\"");
    buf_add(rows, countries[number / PAGES % COUNT_OF(countries)]);
    buf_add(rows, "\",\"user\":");
    buf_append(rows, digits, number_format(digits, number * 7919 % 1000003, 0));
    buf_add(rows, ",\"amount\":7}\n");
}

static void *produce(void *context) {
    struct producer *producer = context;
    struct buf rows = {0};
    for (int64_t tick = 0; !producer->stops; tick++) {
        struct arena *arena = arena_new();
        const char *time = clock_format(arena, INT64_C(1704067200000) + tick * 14400);
        for (int64_t number = producer->sent; number < producer->sent + ROWS_IN_A_TICK; number++) {
            add_row(&rows, time, number);
            if (!producer->broker.cluster)
                continue;
            broker_send(&producer->broker, (int)(number % PARTITIONS), rows.bytes, rows.len - 1);
            buf_truncate(&rows, 0);
        }
        if (rows.len && !fd_write(producer->log, rows.bytes, rows.len))
            stop("cannot write the log");
        buf_truncate(&rows, 0);
        producer->sent += ROWS_IN_A_TICK;
        arena_free(arena);
        clock_sleep(MAX(producer->began + (double)(tick + 1) * TICK_SECONDS - clock_seconds(), 0));
    }
    buf_free(&rows);
    return NULL;
}

static void define(const char *table) {
    sh("rm -rf '" WORKSPACE "'; mkdir -p '" WORKSPACE "/p/m'");
    put(WORKSPACE "/p/project.json", text("{\"format\": 2, %s}", table));
    put(WORKSPACE "/p/m/model.json",
        "{\"fact\": \"t\", \"computed\": {\"day\": \"ts::DATE\"}, \"dimensions\": [\"page\", \"country\", \"day\"],"
        " \"measures\": {\"total\": \"sum(amount)\"}, \"segments\": {\"column\": \"ts\", \"every\": \"day\"}}");
    put(WORKSPACE "/p/m/indexes.json", "{\"indexes\": {\"all\": {\"dimensions\": [\"country\", \"page\", \"day\"]}}}");
}

/* Gives how many rows the answer has counted, which must be whole. */
static int64_t ask_totals(int round, samples *times) {
    struct asked asked =
        ask(QUERY, text("/*+ no_cache */ SELECT sum(n) AS n, sum(total) AS total FROM (SELECT page,"
                        " count(*) AS n, sum(amount) AS total FROM t WHERE country <> 'X%d' GROUP BY page)",
                        round));
    const char *row = strchr(asked.csv, '\n') + 1;
    if (cell_integer(strchr(row, ',') + 1) != AMOUNT * cell_integer(row))
        stop("a torn answer: %s", asked.csv);
    if (times)
        PUSH(scratch, *times, asked.seconds);
    return cell_integer(row);
}

static void measure_stage(struct producer *producer, double seconds, samples *all) {
    samples times = {0}, lags = {0};
    double began = clock_seconds();
    for (int round = 0; round < (int)(seconds / ASKING_SECONDS); round++) {
        clock_sleep(MAX(began + round * ASKING_SECONDS - clock_seconds(), 0));
        int64_t least = producer->sent, counted = ask_totals(round, &times);
        if (!producer->broker.cluster && counted < least)
            stop("a stale answer: %ld rows of %ld", (long)counted, (long)least);
        PUSH(scratch, lags, (double)MAX(least - counted, 0) / ROWS_IN_A_TICK * TICK_SECONDS);
        PUSH(scratch, *all, times.at[times.len - 1]);
    }
    if (text_equal(json_string_value(json_object_get(plan_of(QUERY), "route")), "source"))
        stop("no index answers");
    printf("  %5.1f million rows: median %4.1f ms, p99 %5.1f ms; at most %.2f s behind; %4.0f MB; %3ld files in the "
           "store, %3ld of data\n",
           (double)producer->sent / 1e6, percentile(times, 0.5) * 1e3, percentile(times, 0.99) * 1e3,
           percentile(lags, 1), daemon_memory_mb("VmRSS:"),
           (long)cell_integer(sh("find '" WORKSPACE "/.cuboidfs' -type f 2>/dev/null | wc -l")),
           (long)cell_integer(sh("find '" WORKSPACE "/p/data' -type f 2>/dev/null | wc -l")));
}

static void measure(const char *title, struct producer *producer, double seconds, const char *files) {
    samples all = {0};
    printf("%s, for %.0f s:\n", title, seconds);
    mount_workspace(WORKSPACE);
    producer->began = clock_seconds();
    pthread_create(&producer->thread, NULL, produce, producer);
    while (!strstr(slurp(MOUNTPOINT "/p/m/status/jobs.csv"), ",done,"))
        clock_sleep(0.2);
    for (int stage = 0; stage < STAGES; stage++)
        measure_stage(producer, seconds / STAGES, &all);
    producer->stops = true;
    pthread_join(producer->thread, NULL);
    double rate = (double)producer->sent / (clock_seconds() - producer->began);
    for (double until = clock_seconds() + 30; ask_totals(0, NULL) != producer->sent; clock_sleep(0.1))
        if (clock_seconds() > until)
            stop("%ld rows were sent, but %ld are counted", (long)producer->sent, (long)ask_totals(0, NULL));
    unmount_workspace();
    struct db *peer = peer_open();
    double peer_seconds =
        peer_ask(peer, text("SELECT page, count(*), sum(amount) FROM '%s' GROUP BY page", files)).seconds;
    db_close(peer);
    printf("  %.0f rows a second; of %zu hits, median %.1f ms, p99 %.1f ms; the median is %.0fx DuckDB on the final "
           "files (%.0f ms)\n",
           rate, all.len, percentile(all, 0.5) * 1e3, percentile(all, 0.99) * 1e3, peer_seconds / percentile(all, 0.5),
           peer_seconds * 1e3);
    sh("rm -rf '" WORKSPACE "'");
}

void bench_log(double seconds) {
    define("\"tables\": {\"t\": {\"path\": \"data/t.jsonl\", \"append\": true}}");
    sh("mkdir '" WORKSPACE "/p/data'");
    struct producer producer = {.log =
                                    open(WORKSPACE "/p/data/t.jsonl", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644)};
    measure("A log of JSON lines", &producer, seconds, WORKSPACE "/p/data/t.jsonl");
    close(producer.log);
}

void bench_topic(double seconds) {
    struct producer producer = {.broker = broker_start(PARTITIONS)};
    define(text(
        "\"connections\": {\"k\": {\"type\": \"kafka\", \"brokers\": \"%s\"}}, \"tables\": {\"t\": {\"connection\":"
        " \"k\", \"topic\": \"" TOPIC "\", \"path\": \"data\", \"columns\": {\"ts\": \"TIMESTAMP\", \"page\":"
        " \"VARCHAR\", \"country\": \"VARCHAR\", \"user\": \"BIGINT\", \"amount\": \"INTEGER\"}}}",
        producer.broker.address));
    measure("A topic of 8 partitions in librdkafka's mock cluster", &producer, seconds, WORKSPACE "/p/data/*.parquet");
    broker_stop(&producer.broker);
}
