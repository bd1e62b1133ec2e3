#include "engine/remote/kafka.h"

#include "base/log.h"
#include "base/text.h"

#include <librdkafka/rdkafka.h>
#include <stdio.h>
#include <stdlib.h>

enum { ASKING_MS = 2000, BATCH = 4096, WORDS_SIZE = 512 };

struct kafka {
    struct arena *arena;
    const char *brokers;
    rd_kafka_t *client;
    rd_kafka_topic_t *topic;
    rd_kafka_queue_t *queue;
    VEC(bool) fetched;        /* for each partition */
    char trouble[WORDS_SIZE]; /* the last that the client reported, which says more than a timeout does */
};

static const char *const defaults[][2] = {
    {"client.id", "cuboidfs"},
    {"fetch.wait.max.ms", "100"},
    {"fetch.error.backoff.ms", "100"},
    {"reconnect.backoff.max.ms", "1000"},
    {"queued.max.messages.kbytes", "32768"},
    {"queued.min.messages", "200000"},
};
/* What exactly once rests on. */
static const char *const fixed[][2] = {
    {"enable.partition.eof", "true"},      {"auto.offset.reset", "error"},        {"enable.auto.commit", "false"},
    {"enable.auto.offset.store", "false"}, {"allow.auto.create.topics", "false"},
};

static void take_log(const rd_kafka_t *client, int level, const char *facility, const char *line) {
    log_line(LOG_DEBUG, "Kafka: %s", line);
}

static void take_trouble(rd_kafka_t *client, int code, const char *reason, void *context) {
    struct kafka *kafka = context;
    if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
        snprintf(kafka->trouble, sizeof kafka->trouble, "%s", reason);
}

static bool set(rd_kafka_conf_t *settings, const char *name, const char *value, struct error *err) {
    char words[WORDS_SIZE];
    return rd_kafka_conf_set(settings, name, value, words, sizeof words) == RD_KAFKA_CONF_OK ||
           fail(err, EINVAL, "options: %s", words);
}

static bool configure(rd_kafka_conf_t *settings, const struct connection_def *def, struct error *err) {
    const char *password = def->password_env ? getenv(def->password_env) : NULL;
    bool ok = !def->password_env || password ||
              fail(err, EINVAL, "password_env: the variable %s is not set", def->password_env);
    for (size_t i = 0; ok && i < COUNT_OF(defaults); i++)
        ok = set(settings, defaults[i][0], defaults[i][1], err);
    for (size_t i = 0; ok && i < def->options.len; i += 2)
        ok = set(settings, def->options.at[i], def->options.at[i + 1], err);
    for (size_t i = 0; ok && i < COUNT_OF(fixed); i++)
        ok = set(settings, fixed[i][0], fixed[i][1], err);
    return ok && set(settings, "bootstrap.servers", def->brokers, err) &&
           (!password || set(settings, "sasl.password", password, err));
}

bool kafka_starts_at_the_end(const struct connection_def *def) {
    for (size_t i = 0; i < def->options.len; i += 2)
        if (text_equal(def->options.at[i], "auto.offset.reset"))
            return name_listed(def->options.at[i + 1], "latest largest end");
    return false;
}

struct kafka *kafka_open(const struct connection_def *def, const char *topic, struct error *err) {
    struct arena *arena = arena_new();
    struct kafka *kafka = NEW(arena, struct kafka);
    rd_kafka_conf_t *settings = rd_kafka_conf_new();
    char words[WORDS_SIZE];
    *kafka = (struct kafka){.arena = arena, .brokers = arena_text(arena, def->brokers)};
    rd_kafka_conf_set_opaque(settings, kafka);
    rd_kafka_conf_set_log_cb(settings, take_log);
    rd_kafka_conf_set_error_cb(settings, take_trouble);
    bool ok = configure(settings, def, err) &&
              ((kafka->client = rd_kafka_new(RD_KAFKA_CONSUMER, settings, words, sizeof words)) ||
               fail(err, EINVAL, "options: %s", words));
    if (!ok)
        rd_kafka_conf_destroy(settings);
    if (ok && (kafka->topic = rd_kafka_topic_new(kafka->client, topic, NULL))) {
        kafka->queue = rd_kafka_queue_new(kafka->client);
        return kafka;
    }
    if (ok)
        error_set(err, EINVAL, "the topic %s: %s", topic, rd_kafka_err2str(rd_kafka_last_error()));
    kafka_close(kafka);
    return NULL;
}

void kafka_close(struct kafka *kafka) {
    if (!kafka)
        return;
    for (size_t i = 0; i < kafka->fetched.len; i++)
        if (kafka->fetched.at[i])
            rd_kafka_consume_stop(kafka->topic, (int32_t)i);
    if (kafka->queue)
        rd_kafka_queue_destroy(kafka->queue);
    if (kafka->topic)
        rd_kafka_topic_destroy(kafka->topic);
    if (kafka->client)
        rd_kafka_destroy(kafka->client);
    arena_free(kafka->arena);
}

static bool fail_to_ask(struct kafka *kafka, rd_kafka_resp_err_t code, struct error *err) {
    rd_kafka_poll(kafka->client, 0);
    return fail(err, EIO, "cannot reach Kafka at %s: %s", kafka->brokers,
                kafka->trouble[0] ? kafka->trouble : rd_kafka_err2str(code));
}

bool kafka_count_partitions(struct kafka *kafka, int32_t *count, struct error *err) {
    const struct rd_kafka_metadata *metadata;
    rd_kafka_resp_err_t code = rd_kafka_metadata(kafka->client, false, kafka->topic, &metadata, ASKING_MS);
    if (code)
        return fail_to_ask(kafka, code, err);
    rd_kafka_poll(kafka->client, 0);
    kafka->trouble[0] = '\0';
    code = metadata->topic_cnt ? metadata->topics[0].err : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    *count = code ? 0 : metadata->topics[0].partition_cnt;
    rd_kafka_metadata_destroy(metadata);
    return !code || fail(err, EIO, "the topic %s: %s", rd_kafka_topic_name(kafka->topic), rd_kafka_err2str(code));
}

bool kafka_offsets(struct kafka *kafka, int32_t partition, int64_t *first, int64_t *end, struct error *err) {
    rd_kafka_resp_err_t code = rd_kafka_query_watermark_offsets(kafka->client, rd_kafka_topic_name(kafka->topic),
                                                                partition, first, end, ASKING_MS);
    return !code || fail(err, EIO, "cannot read partition %d: %s", (int)partition, rd_kafka_err2str(code));
}

int64_t kafka_last_known_end(struct kafka *kafka, int32_t partition) {
    int64_t first, end = -1;
    rd_kafka_get_watermark_offsets(kafka->client, rd_kafka_topic_name(kafka->topic), partition, &first, &end);
    return end;
}

bool kafka_fetch_from(struct kafka *kafka, int32_t partition, int64_t offset, struct error *err) {
    while (kafka->fetched.len <= (size_t)partition)
        PUSH(kafka->arena, kafka->fetched, false);
    if (kafka->fetched.at[partition])
        rd_kafka_consume_stop(kafka->topic, partition);
    kafka->fetched.at[partition] = rd_kafka_consume_start_queue(kafka->topic, partition, offset, kafka->queue) == 0;
    return kafka->fetched.at[partition] ||
           fail(err, EIO, "cannot read partition %d: %s", (int)partition, rd_kafka_err2str(rd_kafka_last_error()));
}

static struct kafka_event event_of(const rd_kafka_message_t *message) {
    struct kafka_event event = {.kind = KAFKA_MESSAGE, .partition = message->partition, .offset = message->offset};
    if (!message->err)
        event.value = (struct cell){message->payload, message->len};
    else if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF)
        event.kind = KAFKA_AT_THE_END;
    else if (message->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET ||
             message->err == RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE)
        event.kind = KAFKA_OUT_OF_RANGE;
    else
        event = (struct kafka_event){
            .kind = KAFKA_TROUBLE, .partition = message->partition, .value = cell_of(rd_kafka_message_errstr(message))};
    return event;
}

size_t kafka_poll(struct kafka *kafka, double seconds, void (*take)(void *context, struct kafka_event event),
                  void *context) {
    rd_kafka_message_t *messages[BATCH];
    ssize_t count = rd_kafka_consume_batch_queue(kafka->queue, (int)(seconds * 1000), messages, BATCH);
    for (ssize_t i = 0; i < count; i++) {
        take(context, event_of(messages[i]));
        rd_kafka_message_destroy(messages[i]);
    }
    return (size_t)MAX(count, 0);
}
