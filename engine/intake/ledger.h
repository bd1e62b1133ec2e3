/* SET_ASIDE_FILE: a line of JSON for each message that does not fit its table, and for each run of offsets that was
 * lost or passed over. It is written before the file that lands beside such a message, so after a kill the same may
 * come again; it is then not written twice. For one thread at a time. */
#pragma once

#include "base/rows.h"

struct ledger_place {
    const char *topic;
    int32_t partition, generation;
    int64_t offset;
};

struct ledger_counts {
    int64_t set_aside, lost, restarts;
    int32_t generation; /* the latest that it has a line for */
    int64_t beginning;  /* the offsets before it were passed over on purpose */
};

struct ledger;
struct ledger *ledger_open(struct arena *arena, const char *folder, const char *topic,
                           struct error *err); /* NULL on failure */
void ledger_set_aside(struct ledger *ledger, struct ledger_place place, const char *reason, struct cell message);
void ledger_note_loss(struct ledger *ledger, struct ledger_place place, const char *reason, int64_t offsets);
void ledger_note_beginning(struct ledger *ledger, struct ledger_place place);
bool ledger_has_a_beginning(const struct ledger *ledger);
bool ledger_sync(struct ledger *ledger, struct error *err); /* writes those; after a failure it must be opened again */
struct ledger_counts ledger_counts(const struct ledger *ledger, int32_t partition);
