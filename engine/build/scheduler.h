/* A daemon's background builds: those that ctl asks for, and those that "refresh": "auto" finds due.
 * They run one at a time, at a low priority. */
#pragma once

#include "engine/build/job.h"
#include "engine/project/project.h"

#define SETTLE_SECONDS 1.0       /* how long a project must be left alone before it is built */
#define LONGEST_WAIT_SECONDS 5.0 /* for that; also the least between two builds of a stream */
#define RETRY_SECONDS 300.0
#define CLUSTER_RETRY_SECONDS 30.0 /* where the cause may have been the store */

struct scheduler;
struct scheduler *scheduler_start(struct workspace *workspace, struct sparks *sparks,
                                  struct error *err);                       /* it borrows both */
void scheduler_stop(struct scheduler *scheduler);                           /* cancels its jobs; accepts NULL */
const struct cancel *scheduler_stopping(const struct scheduler *scheduler); /* fires then */
void scheduler_queue(struct scheduler *scheduler, struct job *job); /* it takes over the job. Any thread may call it */
