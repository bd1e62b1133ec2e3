#include "tests/support/broker.h"

#include <stdio.h>
#include <stdlib.h>

enum { FLUSH_MS = 30000 };

static void insist(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "the mock broker: %s\n", what);
    abort();
}

static rd_kafka_t *client_for(const char *address) {
    const char *const options[][2] = {{"log_level", "0"},
                                      {"linger.ms", "5"},
                                      {"enable.idempotence", "true"},
                                      {"reconnect.backoff.max.ms", "200"},
                                      {"bootstrap.servers", address}};
    char words[256];
    rd_kafka_conf_t *settings = rd_kafka_conf_new();
    for (size_t i = 0; i < COUNT_OF(options); i++)
        insist(rd_kafka_conf_set(settings, options[i][0], options[i][1], words, sizeof words) == RD_KAFKA_CONF_OK,
               words);
    rd_kafka_t *client = rd_kafka_new(RD_KAFKA_PRODUCER, settings, words, sizeof words);
    insist(client, words);
    return client;
}

struct broker broker_start(int partitions) {
    struct broker broker = {.host = client_for("")};
    insist((broker.cluster = rd_kafka_mock_cluster_new(broker.host, 1)), "it does not start");
    insist(!rd_kafka_mock_topic_create(broker.cluster, TOPIC, partitions, 1), "it makes no topic");
    broker.address = rd_kafka_mock_cluster_bootstraps(broker.cluster);
    broker.producer = client_for(broker.address);
    broker.topic = rd_kafka_topic_new(broker.producer, TOPIC, NULL);
    return broker;
}

void broker_send(const struct broker *broker, int partition, const char *bytes, size_t size) {
    while (rd_kafka_produce(broker->topic, partition, RD_KAFKA_MSG_F_COPY, (void *)bytes, size, NULL, 0, NULL) != 0) {
        insist(rd_kafka_last_error() == RD_KAFKA_RESP_ERR__QUEUE_FULL, rd_kafka_err2str(rd_kafka_last_error()));
        rd_kafka_poll(broker->producer, 10);
    }
}

void broker_flush(const struct broker *broker) {
    insist(!rd_kafka_flush(broker->producer, FLUSH_MS), "it takes no messages");
}

void broker_stop(const struct broker *broker) {
    rd_kafka_topic_destroy(broker->topic);
    rd_kafka_destroy(broker->producer);
    rd_kafka_mock_cluster_destroy(broker->cluster);
    rd_kafka_destroy(broker->host);
}
