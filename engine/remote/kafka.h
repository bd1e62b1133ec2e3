/* Reads one topic's partitions from given offsets, through librdkafka. It joins no group and commits nothing: whoever
 * keeps the messages keeps their offsets. For one thread at a time. */
#pragma once

#include "base/error.h"
#include "base/rows.h"
#include "meta/connection_def.h"

struct kafka;
struct kafka *kafka_open(const struct connection_def *def, const char *topic, struct error *err); /* it does not wait */
void kafka_close(struct kafka *kafka);                                                            /* accepts NULL */
bool kafka_starts_at_the_end(const struct connection_def *def); /* by its auto.offset.reset */

/* These ask a broker, and wait a second or two at most. */
bool kafka_count_partitions(struct kafka *kafka, int32_t *count, struct error *err);
bool kafka_offsets(struct kafka *kafka, int32_t partition, int64_t *first, int64_t *end, struct error *err);

int64_t kafka_last_known_end(struct kafka *kafka, int32_t partition); /* negative if there is none */
/* From now on it fetches the partition from this offset, and from no other. */
bool kafka_fetch_from(struct kafka *kafka, int32_t partition, int64_t offset, struct error *err);

struct kafka_event {
    enum {
        KAFKA_MESSAGE,
        KAFKA_AT_THE_END,   /* there is nothing before the offset that has not come */
        KAFKA_OUT_OF_RANGE, /* the partition lacks the offset that is next, and is no longer fetched */
        KAFKA_TROUBLE,      /* which may pass; the value says what */
    } kind;
    int32_t partition;
    int64_t offset;
    struct cell value; /* borrowed for the call; it has no text if the message has none */
};
/* Hands over what comes within so many seconds, or fills a batch sooner. Gives how many events there were. */
size_t kafka_poll(struct kafka *kafka, double seconds, void (*take)(void *context, struct kafka_event event),
                  void *context);
