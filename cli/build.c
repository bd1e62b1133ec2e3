#include "cli/command.h"

#include "base/clock.h"
#include "base/text.h"
#include "engine/build/build.h"

#include <stdio.h>
#include <unistd.h>

enum { BAR_WIDTH = 30 };

struct order {
    const struct cancel *cancel;
    const struct spark_settings *spark; /* or NULL */
    struct sparks *sparks;
};

static void show_bar(const struct job *job, const char *step, int percent) {
    static const char full[] = "##############################";
    fprintf(stderr, "\r%s/%s [%-*.*s] %3d%% %s\033[K", job->key.project, job->key.model, BAR_WIDTH,
            percent * BAR_WIDTH / 100, full, percent, step);
}

static bool build_model(struct project *project, const char *model, const struct order *order, struct error *err) {
    double started = clock_seconds();
    struct job *job = job_new(project_model_key(project, model), "build", order->cancel, err);
    if (!job)
        return false;
    job->show = isatty(STDERR_FILENO) ? show_bar : NULL;
    job->spark = order->spark;
    job->sparks = order->sparks;
    job_start(job);
    /* DuckDB counts only part of what it allocates. */
    bool ok = build_run(project, job, project_workspace(project)->options.memory / 5 * 3, err);
    size_t written = job->cuboids_written;
    job_end(job, ok ? NULL : err);
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
    if (ok && written)
        printf("%s/%s: built %zu cuboid%s in %.1f s\n", project_name(project), model, written, written == 1 ? "" : "s",
               clock_seconds() - started);
    else if (ok)
        printf("%s/%s: up to date\n", project_name(project), model);
    fflush(stdout);
    return ok;
}

static bool report(struct project *project, const struct error *problem) {
    if (problem)
        report_in_project(project, problem);
    return !problem;
}

static bool build_project(struct project *project, const char *only, const struct order *order) {
    struct error err;
    struct snapshot *snapshot = project_snapshot(project, ALL_TABLES, order->cancel, &err);
    bool sound = report(project, snapshot ? snapshot->bound->manifest->problem : &err), ok = sound;
    if (snapshot)
        print_notes(snapshot->bound);
    for (size_t i = 0; snapshot && sound && i < snapshot->bound->models.len && !cancel_fired(order->cancel); i++) {
        const struct model_entry *entry = &snapshot->bound->models.at[i];
        if (only && !text_equal(entry->name, only))
            continue;
        if (!report(project, entry->model_problem) || !report(project, entry->indexes_problem))
            ok = false;
        else if (!entry->model->indexes.len)
            printf("%s/%s: nothing to build; indexes.json lists the indexes\n", project_name(project), entry->name);
        else if (!only && !entry->model->def->enabled)
            printf("%s/%s: disabled\n", project_name(project), entry->name);
        else
            ok &= report(project, build_model(project, entry->name, order, &err) ? NULL : &err);
    }
    if (snapshot && !snapshot->bound->models.len)
        printf("%s: nothing to build; a model is a folder with model.json\n", project_name(project));
    snapshot_release(snapshot);
    return ok;
}

int command_build(struct invocation *invocation) {
    struct target target;
    struct error err;
    struct spark_settings spark = {
        invocation->spark, {invocation->arguments.at + 1, invocation->arguments.len - 1, 0}, 0, false};
    if (!spark.master && spark.options.len)
        return report_usage("usage: cuboidfs build PATH");
    if (!target_open(invocation, invocation->arguments.at[0], &target, &err))
        return report_failure(&err);
    const struct order *order =
        &(struct order){cancel_on_interrupt(), invocation->spark ? &spark : NULL, engine_sparks(target.engine)};
    bool ok = true;
    EACH (project, target.projects)
        ok &= !cancel_fired(order->cancel) && build_project(*project, target.model, order);
    engine_close(target.engine);
    return ok ? STATUS_DONE : STATUS_FAILED;
}
