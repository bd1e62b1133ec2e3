/* librdkafka's mock cluster on loopback, in this process, and a producer for it. It keeps about 5 MB of a partition.
 * A failure aborts. */
#pragma once

#include "base/arena.h"

#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#define TOPIC "events"

struct broker {
    rd_kafka_t *host, *producer;
    rd_kafka_mock_cluster_t *cluster;
    rd_kafka_topic_t *topic;
    const char *address;
};

struct broker broker_start(int partitions);
void broker_send(const struct broker *broker, int partition, const char *bytes, size_t size); /* bytes may be NULL */
void broker_flush(const struct broker *broker);
void broker_stop(const struct broker *broker);
