/* A command on a model, as status/jobs.csv shows it: queued, then running, then ended. */
#pragma once

#include "base/cancel.h"
#include "engine/build/command.h"
#include "meta/jobs.h"

#include <pthread.h>

enum step { STEP_WAIT, STEP_SURVEY, STEP_JOIN, STEP_AGGREGATE, STEP_WRITE, STEP_PUBLISH, STEP_SWEEP, STEP_COUNT };

struct job {
    struct arena *arena;
    struct model_key key;
    struct command command;
    struct cancel cancel;
    /* Called a few times a second, from another thread, while it runs. May be NULL. */
    void (*show)(const char *project, const char *model, const char *step, int percent);
    const struct spark_settings *spark; /* to use whatever the size; NULL leaves it to project.json */
    struct sparks *sparks;              /* the process's sessions; needed only if Spark is to be used */
    atomic_int percent;
    size_t cuboids_written;
    struct job *next; /* for whoever queues it */

    /* The rest is job.c's. */
    struct job_record record;
    int claim;
    _Atomic enum step step;
    double step_began, step_seconds[STEP_COUNT];
    pthread_t monitor;
    pthread_mutex_t lock;
    pthread_cond_t ended;
    bool monitored;
};

/* Records it as queued. It stops when `stop`, which may be NULL, fires. */
struct job *job_new(struct model_key key, const char *command, const struct cancel *stop, struct error *err);
/* Lists a line that was not accepted among the jobs, since a failed write can carry no message. */
void job_record_refusal(struct model_key key, const char *line, const struct error *why);
void job_start(struct job *job);
void job_set_engine(struct job *job, const char *engine);
void job_step(struct job *job, enum step step);
void job_end(struct job *job, const struct error *failure); /* NULL for success. This frees the job. */
