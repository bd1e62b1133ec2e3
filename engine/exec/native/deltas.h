/* The deltas that are in memory, and when others are read and merged. Private to engine/exec/native. Any thread may
 * use it. */
#pragma once

#include "engine/exec/native/delta.h"

struct deltas;
struct deltas *deltas_new(size_t memory);
void deltas_free(struct deltas *deltas);

/* Deltas that have just the scan's fresh rows between them; the call's arena keeps them. It reads the rows that none
 * has yet. One who `has_time` merges small ones too. This sets the call's limit of memory. */
bool deltas_take(struct deltas *deltas, struct delta_call *call, bool has_time, delta_list *taken);
