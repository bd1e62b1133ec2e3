/* The catalog's record of builds and other commands on a model. */
#pragma once

#include "meta/cuboids.h"

enum { JOBS_KEPT = 200 }; /* for each model */

struct job_record {
    int64_t id, percent, queued_at, started_at, ended_at; /* a time is 0 until it has come */
    const char *command, *engine, *error;
    const char *state; /* queued, running, done, failed, cancelled or refused */
    const char *steps; /* "name=milliseconds", with a space between each two */
};
typedef VEC(struct job_record) job_records;

/* Gives the job its id. It counts as alive until the caller closes *claim, or dies. */
bool jobs_add(struct model_key key, struct job_record *job, int *claim, struct error *err);
bool jobs_update(struct catalog *catalog, const struct job_record *job, struct error *err);
/* Oldest first. A job whose process died unfinished is reported as failed. */
bool jobs_list(struct model_key key, struct arena *arena, job_records *jobs, struct error *err);
bool jobs_request_cancel(struct model_key key, int64_t id, struct error *err); /* fails unless it is unfinished */
bool jobs_cancel_requested(struct catalog *catalog, int64_t id);

/* In a cluster, the builder tells the others of its unfinished and latest jobs. The text is NULL on failure. */
const char *jobs_tell(struct catalog *catalog, struct arena *arena, struct error *err);
bool jobs_hear(struct catalog *catalog, const char *told, struct error *err);
/* Each is for all the unfinished jobs: when a node stops being the builder, and when it becomes it. */
bool jobs_cancel_all(struct catalog *catalog, struct error *err);
bool jobs_give_up(struct catalog *catalog, struct error *err);
