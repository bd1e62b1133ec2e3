#include "engine/intake/intakes.h"

#include "base/background.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/intake/intake.h"

#include <stdlib.h>

#define LOOK_SECONDS 0.25
#define RETRY_SECONDS 1.0

struct worker {
    struct arena *arena;
    struct worker *next;
    const char *key;
    struct intake_order order;
    struct background background;
    bool is_wanted;
};

struct intakes {
    struct workspace *workspace;
    struct worker *workers; /* the thread's own */
    struct background background;
};

static void *work(void *context) {
    struct worker *worker = context;
    struct error err, last = {0};
    while (!intake_run(worker->order, &err) && !cancel_fired(&worker->background.stop)) {
        if (!text_equal(err.message, last.message))
            log_line(err.code == EBUSY ? LOG_INFO : LOG_WARNING, "%s: %s: %s", project_name(worker->order.project),
                     worker->order.table->key, err.message);
        last = err;
        background_rest(&worker->background, RETRY_SECONDS);
    }
    return NULL;
}

/* All that an intake takes from the definition. */
static const char *key_of(struct arena *arena, struct intake_order order) {
    const struct connection_def *kafka = order.table->kafka;
    return CONCAT(arena, project_name(order.project), "\n", order.table->path, "\n", order.table->reading, "\n",
                  order.def->settings.time_zone, "\n", kafka->brokers, "\n",
                  kafka->password_env ? kafka->password_env : "", "\n", text_join(arena, kafka->options, "\n"));
}

static void want(struct intakes *intakes, struct arena *passing, struct intake_order order, struct arena *def_arena) {
    const char *key = key_of(passing, order);
    for (struct worker *worker = intakes->workers; worker; worker = worker->next) {
        if (text_equal(worker->key, key)) {
            worker->is_wanted = true;
            return;
        }
    }
    struct arena *arena = arena_new();
    struct worker *worker = NEW(arena, struct worker);
    *worker = (struct worker){.arena = arena,
                              .next = intakes->workers,
                              .key = arena_text(arena, key),
                              .order = order,
                              .background.stop.parent = &intakes->background.stop,
                              .is_wanted = true};
    worker->order.stop = &worker->background.stop;
    arena_keep(arena, def_arena);
    if (background_start(&worker->background, work, worker, &(struct error){0}))
        intakes->workers = worker;
    else
        arena_free(arena);
}

static void find_wanted(struct intakes *intakes) {
    struct arena *arena = arena_new();
    strings names =
        workspace_term(intakes->workspace) ? workspace_project_names(intakes->workspace, arena) : (strings){0};
    EACH (name, names) {
        struct project *project = workspace_project(intakes->workspace, *name);
        const struct project_state *state = project ? project_state(project, arena) : NULL;
        const struct project_def *def = state && state->tables ? state->manifest->def : NULL;
        for (size_t i = 0; def && i < def->tables.len; i++)
            if (def->tables.at[i].topic)
                want(intakes, arena, (struct intake_order){.project = project, .def = def, .table = &def->tables.at[i]},
                     state->manifest->def_arena);
    }
    arena_free(arena);
}

static void end_unwanted(struct intakes *intakes) {
    for (struct worker **link = &intakes->workers, *worker; (worker = *link);) {
        if (worker->is_wanted) {
            worker->is_wanted = false;
            link = &worker->next;
            continue;
        }
        background_stop(&worker->background);
        *link = worker->next;
        arena_free(worker->arena);
    }
}

static void *serve(void *context) {
    struct intakes *intakes = context;
    do {
        find_wanted(intakes);
        end_unwanted(intakes);
    } while (background_rest(&intakes->background, LOOK_SECONDS));
    end_unwanted(intakes);
    return NULL;
}

struct intakes *intakes_start(struct workspace *workspace, struct error *err) {
    struct intakes *intakes = heap_alloc(sizeof *intakes);
    *intakes = (struct intakes){.workspace = workspace};
    if (background_start(&intakes->background, serve, intakes, err))
        return intakes;
    free(intakes);
    return NULL;
}

void intakes_stop(struct intakes *intakes) {
    if (!intakes)
        return;
    background_stop(&intakes->background);
    free(intakes);
}
