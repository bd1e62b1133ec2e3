/* cuboidfs build. */
#include "cli/command.h"

#include "base/clock.h"
#include "engine/api/control.h"

#include <stdio.h>
#include <unistd.h>

enum { BAR_WIDTH = 30 };

static void show_bar(const char *project, const char *model, const char *step, int percent) {
    static const char full[] = "##############################";
    fprintf(stderr, "\r%s/%s [%-*.*s] %3d%% %s\033[K", project, model, BAR_WIDTH, percent * BAR_WIDTH / 100, full,
            percent, step);
}

static bool build_model(const struct session *session, struct build_order order) {
    double started = clock_seconds();
    size_t written = 0;
    struct error err;
    bool ok = control_build(session, order, &written, &err);
    if (order.show)
        fputs("\r\033[K", stderr);
    if (!ok)
        report_in_project(session, &err);
    else if (written)
        printf("%s/%s: built %zu cuboid%s in %.1f s\n", session_project(session), order.model, written,
               written == 1 ? "" : "s", clock_seconds() - started);
    else
        printf("%s/%s: up to date\n", session_project(session), order.model);
    fflush(stdout);
    return ok;
}

/* The order's model is the one that was asked for, or NULL. */
static bool build_project(struct arena *arena, const struct session *session, struct build_order order) {
    const char *project = session_project(session), *only = order.model;
    struct project_facts facts;
    struct error err, landing;
    bool has_landed = control_land(session, order.cancel, &landing),
         ok = control_survey(session, only, order.cancel, arena, &facts, &err);
    if (ok && !has_landed)
        report_in_project(session, &landing);
    if (!ok)
        report_in_project(session, &err);
    fputs(facts.notes, stderr);
    if (!ok)
        return false;
    for (size_t i = 0; i < facts.models.len && !cancel_fired(order.cancel); i++) {
        const struct model_facts *model = &facts.models.at[i];
        order.model = model->name;
        if (model->problem)
            report_in_project(session, model->problem);
        else if (!model->has_indexes)
            printf("%s/%s: nothing to build; indexes.json lists the indexes\n", project, model->name);
        else if (!only && !model->is_enabled)
            printf("%s/%s: disabled\n", project, model->name);
        else
            ok &= build_model(session, order);
        ok &= !model->problem;
    }
    if (!facts.models.len)
        printf("%s: nothing to build; a model is a folder with model.json\n", project);
    return ok && has_landed;
}

int command_build(struct invocation *invocation) {
    struct target target;
    struct error err;
    strings spark_options = {.at = invocation->arguments.at + 1, .len = invocation->arguments.len - 1};
    if (!invocation->spark && spark_options.len)
        return report_usage("usage: cuboidfs build PATH");
    if (!target_open(invocation, invocation->arguments.at[0], &target, &err))
        return report_failure(&err);
    struct build_order order = {.model = target.model,
                                .spark_master = invocation->spark,
                                .spark_options = spark_options,
                                .cancel = cancel_on_interrupt(),
                                .show = isatty(STDERR_FILENO) ? show_bar : NULL};
    bool is_builder = control_become_builder(target.engine, order.cancel, &err), ok = is_builder;
    if (!is_builder)
        report_failure(&err);
    EACH (session, target.sessions)
        ok &= is_builder && !cancel_fired(order.cancel) && build_project(invocation->arena, *session, order);
    engine_close(target.engine);
    return ok ? STATUS_DONE : STATUS_FAILED;
}
