/* Advice and tuning, for the rest of this folder. No door includes this. */
#pragma once

#include "engine/advice/advice.h"
#include "engine/api/internal.h"

bool tuning_write_advice(const struct status_request *request, struct buf *out);
bool tuning_apply_advice(const struct status_request *request);
bool tuning_list_misses(const struct status_request *request, struct status_table *out);

/* auto_tune.c. A thread that tunes the projects with "auto_tune" when their misses repeat. It borrows the engine. */
struct auto_tuner *auto_tuner_start(struct engine *engine, struct error *err);
void auto_tuner_stop(struct auto_tuner *tuner); /* accepts NULL */
