#include "engine/build/job.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

#include <unistd.h>

#define MONITOR_SECONDS 0.1
#define RECORD_SECONDS 1.0

static const char *const step_names[STEP_COUNT] = {"wait", "survey", "join", "aggregate", "write", "publish", "sweep"};

struct job *job_new(struct model_key key, const char *command, const struct cancel *stop, struct error *err) {
    struct arena *arena = arena_new();
    struct job *job = NEW(arena, struct job);
    key.model = arena_text(arena, key.model);
    *job = (struct job){.arena = arena,
                        .key = key,
                        .cancel = {.parent = stop},
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .ended = PTHREAD_COND_INITIALIZER};
    if (command_parse(arena, command, &job->command, err)) {
        job->record = (struct job_record){
            .command = job->command.text, .state = "queued", .engine = "local", .queued_at = clock_unix_ms()};
        if (jobs_add(key, &job->record, &job->claim, err))
            return job;
    }
    arena_free(arena);
    return NULL;
}

void job_record_refusal(struct model_key key, const char *line, const struct error *why) {
    enum { LONGEST_SHOWN = 200 };
    struct arena *arena = arena_new();
    struct job_record refusal = {.command = arena_slice(arena, line, text_clip(line, LONGEST_SHOWN)),
                                 .state = "refused",
                                 .engine = "local",
                                 .queued_at = clock_unix_ms(),
                                 .ended_at = clock_unix_ms(),
                                 .error =
                                     arena_printf(arena, "%s%s%s", why->message, why->hint[0] ? "; " : "", why->hint)};
    struct error ignored;
    int claim;
    if (jobs_add(key, &refusal, &claim, &ignored)) {
        jobs_update(key.catalog, &refusal, &ignored);
        close(claim);
    }
    arena_free(arena);
}

static void record(struct job *job) {
    struct error err;
    job->record.percent = job->percent;
    if (!jobs_update(job->key.catalog, &job->record, &err))
        log_error(LOG_INFO, &err);
}

static void *monitor(void *context) {
    struct job *job = context;
    double recorded = clock_seconds();
    pthread_mutex_lock(&job->lock);
    while (job->monitored) {
        if (jobs_cancel_requested(job->key.catalog, job->record.id))
            job->cancel.requested = true;
        if (job->percent != job->record.percent && clock_seconds() > recorded + RECORD_SECONDS) {
            record(job);
            recorded = clock_seconds();
        }
        if (job->show)
            job->show(job->key.project, job->key.model, step_names[job->step], job->percent);
        clock_wait(&job->ended, &job->lock, MONITOR_SECONDS);
    }
    pthread_mutex_unlock(&job->lock);
    return NULL;
}

void job_start(struct job *job) {
    job->record.state = "running";
    job->record.started_at = clock_unix_ms();
    job->step_began = clock_seconds();
    if (jobs_cancel_requested(job->key.catalog, job->record.id))
        job->cancel.requested = true;
    record(job);
    job->monitored = true;
    if (pthread_create(&job->monitor, NULL, monitor, job) != 0)
        job->monitored = false;
}

void job_set_engine(struct job *job, const char *engine) {
    pthread_mutex_lock(&job->lock);
    job->record.engine = engine;
    record(job);
    pthread_mutex_unlock(&job->lock);
}

void job_step(struct job *job, enum step step) {
    double now = clock_seconds();
    job->step_seconds[job->step] += now - job->step_began;
    job->step_began = now;
    job->step = step;
}

void job_end(struct job *job, const struct error *failure) {
    pthread_mutex_lock(&job->lock);
    bool monitored = job->monitored;
    job->monitored = false;
    pthread_cond_signal(&job->ended);
    pthread_mutex_unlock(&job->lock);
    if (monitored)
        pthread_join(job->monitor, NULL);

    struct buf steps = {.arena = job->arena};
    if (job->record.started_at)
        job_step(job, STEP_WAIT);
    for (size_t i = 0; job->record.started_at && i < STEP_COUNT; i++)
        buf_printf(&steps, "%s%s=%.0f", i ? " " : "", step_names[i], job->step_seconds[i] * 1000);
    job->record.steps = buf_text(&steps);
    job->record.ended_at = clock_unix_ms();
    job->record.state = "done";
    if (failure)
        job->record.state = failure->code == ECANCELED ? "cancelled" : "failed";
    job->record.error = failure && failure->code != ECANCELED ? failure->message : NULL;
    job->percent = failure ? job->percent : 100;
    record(job);
    close(job->claim);
    arena_free(job->arena);
}
