#include "engine/query/warmer.h"

#include "base/background.h"
#include "base/clock.h"
#include "base/text.h"
#include "engine/exec/native/program.h"
#include "engine/query/bound_statement.h"

#include <stdlib.h>

#define LOOK_SECONDS 0.5
enum { MOST_FORMS = 32, MOST_RECORDS = 1000 };

struct watch {
    int64_t seen, warmed; /* revisions of the catalog */
};

struct warmer {
    struct workspace *workspace;
    struct query_service *service;
    struct background background;
    struct map watches;  /* the thread's own: a project's name -> its watch */
    bool has_gone_round; /* under the lock */
};

/* Equal for queries that differ only in their constants; NULL if it is not worth rehearsing. */
static const char *form_of(struct arena *arena, const struct query_record *record) {
    struct tokens tokens;
    if (record->error || !record->indexes || !*record->indexes ||
        !query_tokenize(arena, record->sql, strlen(record->sql), &tokens, &(struct error){0}))
        return NULL;
    return CONCAT(arena, record->model ? record->model : "", "/", query_template_of(arena, &tokens).key);
}

static void warm(struct warmer *warmer, struct project *project) {
    struct arena *arena = arena_new();
    struct map forms = {.arena = arena};
    struct error ignored;
    query_records history = {0};
    snapshot_release(project_snapshot(project, ALL_TABLES, &warmer->background.stop, &ignored));
    recorder_history(query_service_recorder(warmer->service), project_name(project), arena, &history, &ignored);
    for (size_t age = 0;
         age < MIN(history.len, MOST_RECORDS) && forms.len < MOST_FORMS && !cancel_fired(&warmer->background.stop);
         age++) {
        const struct query_record *record = &history.at[history.len - 1 - age];
        const char *form = form_of(arena, record);
        if (!form || map_get(&forms, form))
            continue;
        map_put(&forms, form, form);
        struct answer *answer =
            query_answer(warmer->service, &(struct query_request){.project = project,
                                                                  .model = record->model,
                                                                  .sql = record->sql,
                                                                  .size = strlen(record->sql),
                                                                  .reader = usage_reader(record),
                                                                  .is_rehearsal = true,
                                                                  .cancel = &warmer->background.stop});
        outcome_release(answer->outcome);
        free(answer);
    }
    arena_free(arena);
}

/* A build publishes many times, so a revision must stand from one look to the next. */
static void look_at(struct warmer *warmer, struct arena *arena, struct project *project) {
    int64_t revision = project_state(project, arena)->revision;
    struct watch *watch = map_get(&warmer->watches, project_name(project));
    if (!watch) {
        watch = arena_copy(warmer->watches.arena, &(struct watch){.seen = revision}, sizeof *watch);
        map_put(&warmer->watches, project_name(project), watch);
    }
    if (revision == watch->seen && revision != watch->warmed) {
        watch->warmed = revision;
        if (project_may_wake(project))
            warm(warmer, project);
    }
    watch->seen = revision;
}

static void *serve(void *context) {
    struct warmer *warmer = context;
    while (!cancel_fired(&warmer->background.stop)) {
        struct arena *arena = arena_new();
        strings names = workspace_project_names(warmer->workspace, arena);
        EACH (name, names) {
            struct project *project = workspace_project(warmer->workspace, *name);
            if (project && !cancel_fired(&warmer->background.stop))
                look_at(warmer, arena, project);
        }
        arena_free(arena);
        pthread_mutex_lock(&warmer->background.lock);
        warmer->has_gone_round = true;
        pthread_cond_broadcast(&warmer->background.woken);
        pthread_mutex_unlock(&warmer->background.lock);
        background_rest(&warmer->background, LOOK_SECONDS);
    }
    return NULL;
}

struct warmer *warmer_start(struct workspace *workspace, struct query_service *service, struct error *err) {
    struct arena *arena = arena_new();
    struct warmer *warmer = NEW(arena, struct warmer);
    *warmer = (struct warmer){.workspace = workspace, .service = service, .watches.arena = arena};
    if (background_start(&warmer->background, serve, warmer, err))
        return warmer;
    arena_free(arena);
    return NULL;
}

void warmer_await(struct warmer *warmer, double seconds) {
    double until = clock_seconds() + seconds;
    pthread_mutex_lock(&warmer->background.lock);
    while (!warmer->has_gone_round && (seconds = until - clock_seconds()) > 0)
        clock_wait(&warmer->background.woken, &warmer->background.lock, seconds);
    pthread_mutex_unlock(&warmer->background.lock);
}

void warmer_stop(struct warmer *warmer) {
    if (!warmer)
        return;
    background_stop(&warmer->background);
    arena_free(warmer->watches.arena);
}
