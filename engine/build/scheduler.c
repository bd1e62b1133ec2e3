#include "engine/build/scheduler.h"

#include "base/background.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/build/build.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#define POLL_SECONDS 0.25
enum { BACKGROUND_NICENESS = 15 };

struct watch {
    uint64_t generation;    /* of the definitions, the sources and the catalog */
    uint64_t examined;      /* the generation at which nothing more was due */
    uint64_t failed_inputs; /* with which a build last failed */
    double changed_at, retry_at;
    double due_at; /* even if it keeps changing; 0 while nothing waits */
    double rests_until;
    int64_t term; /* in which all that was found */
    bool polls;
    bool keeps_up; /* its last build was quick, so the next can afford to give way */
};

struct scheduler {
    struct sparks *sparks;
    struct workspace *workspace;
    struct background background;
    struct map watches; /* the thread's own: a project's name -> its watch */
    struct job *queue;  /* under the lock */
};

static bool run(struct scheduler *scheduler, struct project *project, struct job *job) {
    struct error err;
    job->sparks = scheduler->sparks;
    job_start(job);
    bool ok = build_run(project, job, scheduler->workspace->options.memory / 3, &err);
    if (!ok && err.code != ECANCELED)
        log_line(LOG_WARNING, "%s/%s: %s failed: %s", job->key.project, job->key.model, job->command.text, err.message);
    job_end(job, ok ? NULL : &err);
    if (!ok && scheduler->workspace->cluster &&
        (err.code == ENOSPC || err.code == EDQUOT || err.code == EROFS || err.code == EFBIG))
        cluster_resign(scheduler->workspace->cluster);
    return ok;
}

struct idle_run {
    struct scheduler *scheduler;
    struct project *project;
    struct job *job;
    bool ok;
};

static void *run_idly(void *context) {
    struct idle_run *own = context;
    sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    own->ok = run(own->scheduler, own->project, own->job);
    return NULL;
}

/* A query takes the core from it at once. It needs a thread of its own, since none may return from that priority. */
static bool run_giving_way(struct scheduler *scheduler, struct project *project, struct job *job) {
    struct idle_run own = {.scheduler = scheduler, .project = project, .job = job};
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_idly, &own) != 0)
        return run(scheduler, project, job);
    pthread_join(thread, NULL);
    return own.ok;
}

static bool refresh_models(struct scheduler *scheduler, struct project *project, bool gives_way, bool *has_built) {
    struct error err;
    struct snapshot *snapshot = project_snapshot(project, ALL_TABLES, &scheduler->background.stop, &err);
    bool ok = true;
    for (size_t i = 0; snapshot && i < snapshot->bound->models.len && !cancel_fired(&scheduler->background.stop); i++) {
        const struct model_coverage *coverage = snapshot->coverages[i];
        struct model_key key = project_model_key(project, snapshot->bound->models.at[i].name);
        if (!coverage || !workspace_term(scheduler->workspace) || coverage->model->def->manual_refresh ||
            !coverage->model->def->enabled || !build_is_due(key, coverage))
            continue;
        struct job *job = job_new(key, "build", &scheduler->background.stop, &err);
        if (!job)
            log_line(LOG_WARNING, "%s/%s: cannot build: %s", key.project, key.model, err.message);
        if (!job && scheduler->workspace->cluster)
            cluster_resign(scheduler->workspace->cluster);
        *has_built = true;
        ok &= job && (gives_way ? run_giving_way : run)(scheduler, project, job);
    }
    if (!scheduler->workspace->options.follows && !scheduler->workspace->cluster)
        build_catch_up_export(scheduler->workspace->catalog);
    snapshot_release(snapshot);
    return ok;
}

static void log_polling(struct project *project, struct watch *watch) {
    struct blind_spot blind = project_blind_spot(project);
    if (blind.why[0] && !watch->polls)
        log_line(LOG_WARNING, "%s: polling for changes every %g seconds: %s", project_name(project),
                 POLLED_LISTING_SECONDS, blind.why);
    watch->polls = blind.why[0];
}

/* A build that failed or was cancelled is not tried again until a file changes, or much later. */
static void refresh_project(struct scheduler *scheduler, struct project *project) {
    struct watch *watch = map_get(&scheduler->watches, project_name(project));
    if (!watch)
        map_put(&scheduler->watches, project_name(project), watch = NEW(scheduler->watches.arena, struct watch));
    int64_t term = workspace_term(scheduler->workspace);
    if (term != watch->term)
        *watch = (struct watch){.term = term, .polls = watch->polls};
    struct arena *arena = arena_new();
    const struct project_state *state = project_state(project, arena);
    uint64_t inputs = project_inputs_version(state), generation = project_version(project, state, ALL_TABLES);
    bool exists = state->manifest, has_streams = state->tables && state->manifest->def->has_streams;
    arena_free(arena);
    log_polling(project, watch);
    double now = clock_seconds();
    if (generation != watch->generation)
        watch->changed_at = now;
    watch->generation = generation;
    bool held_back = inputs == watch->failed_inputs && now < watch->retry_at;
    if (!exists || generation == watch->examined || held_back)
        return;
    watch->due_at = watch->due_at ? watch->due_at : now + LONGEST_WAIT_SECONDS;
    if (now < MIN(watch->changed_at + SETTLE_SECONDS, watch->due_at) || now < watch->rests_until)
        return;
    bool has_built = false;
    if (refresh_models(scheduler, project, has_streams && watch->keeps_up, &has_built)) {
        watch->examined = generation;
    } else {
        watch->failed_inputs = inputs;
        watch->retry_at = clock_seconds() + (scheduler->workspace->cluster ? CLUSTER_RETRY_SECONDS : RETRY_SECONDS);
    }
    /* Builds of what keeps changing take half the time at most. */
    bool keeps_changing = has_streams ? has_built : now >= watch->due_at;
    watch->rests_until = keeps_changing ? now + MAX(LONGEST_WAIT_SECONDS, 2 * (clock_seconds() - now)) : 0;
    watch->keeps_up = has_built ? clock_seconds() - now < LONGEST_WAIT_SECONDS / 2 : watch->keeps_up;
    watch->due_at = 0;
}

static void refresh(struct scheduler *scheduler) {
    struct arena *arena = arena_new();
    strings names = workspace_project_names(scheduler->workspace, arena);
    EACH (name, names) {
        struct project *project = workspace_project(scheduler->workspace, *name);
        if (project)
            refresh_project(scheduler, project);
    }
    arena_free(arena);
}

static void *serve(void *context) {
    struct scheduler *scheduler = context;
    setpriority(PRIO_PROCESS, (id_t)gettid(), BACKGROUND_NICENESS); /* DuckDB's threads inherit it */
    for (;;) {
        pthread_mutex_lock(&scheduler->background.lock);
        if (!scheduler->queue && !cancel_fired(&scheduler->background.stop))
            clock_wait(&scheduler->background.woken, &scheduler->background.lock, POLL_SECONDS);
        struct job *job = scheduler->queue;
        scheduler->queue = job ? job->next : NULL;
        pthread_mutex_unlock(&scheduler->background.lock);
        if (job)
            run(scheduler, workspace_project(scheduler->workspace, job->key.project), job);
        else if (cancel_fired(&scheduler->background.stop))
            return NULL;
        else
            refresh(scheduler);
    }
}

struct scheduler *scheduler_start(struct workspace *workspace, struct sparks *sparks, struct error *err) {
    struct arena *arena = arena_new();
    struct scheduler *scheduler = NEW(arena, struct scheduler);
    *scheduler = (struct scheduler){.sparks = sparks, .workspace = workspace, .watches = {.arena = arena}};
    if (background_start(&scheduler->background, serve, scheduler, err))
        return scheduler;
    arena_free(arena);
    return NULL;
}

void scheduler_stop(struct scheduler *scheduler) {
    if (!scheduler)
        return;
    background_stop(&scheduler->background);
    arena_free(scheduler->watches.arena);
}

const struct cancel *scheduler_stopping(const struct scheduler *scheduler) {
    return &scheduler->background.stop;
}

void scheduler_queue(struct scheduler *scheduler, struct job *job) {
    pthread_mutex_lock(&scheduler->background.lock);
    struct job **end = &scheduler->queue;
    while (*end)
        end = &(*end)->next;
    *end = job;
    pthread_cond_signal(&scheduler->background.woken);
    pthread_mutex_unlock(&scheduler->background.lock);
}
