#include "engine/api/tuning.h"

#include "base/background.h"
#include "base/clock.h"
#include "base/log.h"
#include "engine/api/control.h"

#define LOOK_SECONDS 2.0
enum { MISSES_THAT_REPEAT = 2, RESTS_FOR_A_WORK = 10 };

struct watch {
    double rests_until;
    struct map tried; /* the patterns that it has tuned for, which may still miss */
};

struct auto_tuner {
    struct engine *engine;
    struct background background;
    struct map watches; /* the thread's own: a project's name -> its watch */
};

static bool has_new_repeats(struct watch *watch, const struct workload *workload) {
    bool has = false;
    EACH (demand, workload->list) {
        const struct pattern *pattern = (*demand)->pattern;
        size_t misses = 0;
        EACH (alike, pattern->demands)
            misses += (*alike)->misses;
        if (misses < MISSES_THAT_REPEAT || map_get(&watch->tried, pattern->key))
            continue;
        const char *key = arena_text(watch->tried.arena, pattern->key);
        map_put(&watch->tried, key, key);
        has = true;
    }
    return has;
}

static bool is_due(const struct session *session, struct arena *arena, struct watch *watch, const struct cancel *stop) {
    struct error err;
    struct status_request request = session_status_request(session, arena, stop, &err);
    struct snapshot *snapshot = project_snapshot(session->project, NO_TABLES, stop, &err);
    struct workload workload = workload_begin(arena);
    request.snapshot = snapshot;
    bool is = snapshot && workload_add_history(&workload, &request) && has_new_repeats(watch, &workload);
    snapshot_release(snapshot);
    return is;
}

static void tune_project(const struct session *session, struct arena *arena, struct watch *watch,
                         const struct cancel *stop) {
    struct tune_outcome outcome;
    struct error err;
    if (control_tune(session, (struct tune_order){.cancel = stop}, arena, &outcome, &err) || err.code == ECANCELED)
        return;
    if (err.code == EAGAIN)
        watch->tried = (struct map){.arena = watch->tried.arena};
    else
        log_line(LOG_WARNING, "%s: cannot tune: %s", session_project(session), err.message);
}

/* It rests much longer than it has worked, so that it takes little of the machine. */
static void look_at(struct auto_tuner *tuner, struct arena *arena, const char *name) {
    const struct session *session =
        session_open(tuner->engine, arena, name, principal_of_process(), &(struct error){0});
    const struct manifest *manifest = session ? project_state(session->project, arena)->manifest : NULL;
    if (!manifest || !manifest->def || !manifest->def->settings.auto_tune || !project_may_wake(session->project))
        return;
    struct watch *watch = map_get(&tuner->watches, name);
    if (!watch) {
        struct arena *own = tuner->watches.arena;
        map_put(&tuner->watches, arena_text(own, name),
                watch = arena_copy(own, &(struct watch){.tried.arena = own}, sizeof *watch));
    }
    double began = clock_seconds();
    if (began < watch->rests_until)
        return;
    if (is_due(session, arena, watch, &tuner->background.stop))
        tune_project(session, arena, watch, &tuner->background.stop);
    watch->rests_until = clock_seconds() + RESTS_FOR_A_WORK * (clock_seconds() - began);
}

static void *serve(void *context) {
    struct auto_tuner *tuner = context;
    while (background_rest(&tuner->background, LOOK_SECONDS)) {
        struct arena *arena = arena_new();
        strings names =
            workspace_term(tuner->engine->workspace) ? engine_project_names(tuner->engine, arena) : (strings){0};
        EACH (name, names)
            look_at(tuner, arena, *name);
        arena_free(arena);
    }
    return NULL;
}

struct auto_tuner *auto_tuner_start(struct engine *engine, struct error *err) {
    struct arena *arena = arena_new();
    struct auto_tuner *tuner = NEW(arena, struct auto_tuner);
    *tuner = (struct auto_tuner){.engine = engine, .watches.arena = arena};
    if (background_start(&tuner->background, serve, tuner, err))
        return tuner;
    arena_free(arena);
    return NULL;
}

void auto_tuner_stop(struct auto_tuner *tuner) {
    if (!tuner)
        return;
    background_stop(&tuner->background);
    arena_free(tuner->watches.arena);
}
