/* How far a topic has landed, as its intake last wrote it in the folder: for any process, on any machine. */
#pragma once

#include "base/error.h"

struct partition_state {
    int32_t partition;
    int64_t landed, end; /* offsets; the second is the broker's */
    int64_t set_aside, lost, restarts;
    int64_t as_of_ms; /* all messages from before this have landed; 0 if that was never so */
};

struct intake_state {
    VEC(struct partition_state) partitions;
    const char *problem; /* or NULL */
};

void intake_state_write(const char *folder, struct intake_state state);
struct intake_state intake_state_read(struct arena *arena, const char *folder); /* empty if there is none */
int64_t intake_state_as_of(struct intake_state state);                          /* of all partitions; or 0 */
