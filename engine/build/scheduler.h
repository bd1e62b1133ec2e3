/* A daemon's background builds: those that ctl asks for, and those that "refresh": "auto" finds due.
 * They run one at a time, at a low priority. */
#pragma once

#include "engine/engine.h"

#define SETTLE_SECONDS 1.0 /* how long a project must be left alone before it is built */
#define RETRY_SECONDS 300.0

struct scheduler;
struct scheduler *scheduler_start(struct engine *engine, struct error *err);
void scheduler_stop(struct scheduler *scheduler); /* cancels its jobs; accepts NULL */
/* Takes the lines that an admin wrote to a model's ctl. If one is bad, none is carried out. */
bool scheduler_submit(struct scheduler *scheduler, struct project *project, const char *model, uid_t user,
                      const char *lines, struct error *err);
