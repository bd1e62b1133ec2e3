#include "engine/query/pacer.h"

#include "base/background.h"
#include "base/clock.h"
#include "base/text.h"
#include "engine/query/bound_statement.h"

#include <stdlib.h>

#define LOOK_SECONDS 0.02
#define KEPT_SECONDS 300.0 /* after it was last asked */
#define RENEWED_SECONDS 1.0
enum { MOST_QUERIES = 32, RESTS_FOR_A_ROUND = 2 };

struct paced {
    struct arena *arena; /* shared by its references; NULL in a free place */
    const char *key;
    struct query_request request;
    double asked_at;
};

struct pacer {
    struct query_service *service;
    struct background background;
    uint64_t versions[MOST_QUERIES];    /* the thread's own: at which each was last rehearsed */
    struct paced queries[MOST_QUERIES]; /* under the lock */
};

void pacer_note(struct pacer *pacer, const struct query_request *request, strings indexes) {
    struct arena *arena = arena_new();
    const char *key = CONCAT(arena, project_name(request->project), " ", text_join(arena, indexes, " "));
    double now = clock_seconds();
    pthread_mutex_lock(&pacer->background.lock);
    struct paced *place = pacer->queries;
    for (struct paced *each = place; each < pacer->queries + MOST_QUERIES && !text_equal(place->key, key); each++)
        place = text_equal(each->key, key) || each->asked_at < place->asked_at ? each : place;
    if (!text_equal(place->key, key) || now > place->asked_at + RENEWED_SECONDS) {
        struct paced own = {.arena = arena,
                            .key = key,
                            .request = {.project = request->project,
                                        .model = arena_text(arena, request->model),
                                        .sql = arena_slice(arena, request->sql, request->size),
                                        .size = request->size,
                                        .reader = principal_copy(arena, request->reader),
                                        .is_rehearsal = true,
                                        .cancel = &pacer->background.stop},
                            .asked_at = now};
        arena = place->arena;
        *place = own;
        pthread_cond_signal(&pacer->background.woken);
    }
    pthread_mutex_unlock(&pacer->background.lock);
    arena_free(arena);
}

static void rehearse(struct pacer *pacer, struct arena *arena, const struct query_request *request, uint64_t *seen) {
    struct tokens tokens;
    if (!query_tokenize(arena, request->sql, request->size, &tokens, &(struct error){0}))
        return;
    uint64_t version = project_version(request->project, project_state(request->project, arena), TABLES_IN(&tokens));
    if (version == *seen)
        return;
    *seen = version;
    struct answer *answer = query_answer(pacer->service, request);
    outcome_release(answer->outcome);
    free(answer);
}

/* Whether any query is still wanted. */
static bool go_round(struct pacer *pacer) {
    bool any = false;
    for (size_t i = 0; i < MOST_QUERIES && !cancel_fired(&pacer->background.stop); i++) {
        pthread_mutex_lock(&pacer->background.lock);
        struct paced paced = pacer->queries[i];
        struct arena *arena = paced.arena && clock_seconds() < paced.asked_at + KEPT_SECONDS ? arena_new() : NULL;
        if (arena)
            arena_keep(arena, paced.arena);
        pthread_mutex_unlock(&pacer->background.lock);
        if (arena)
            rehearse(pacer, arena, &paced.request, &pacer->versions[i]);
        any |= arena != NULL;
        arena_free(arena);
    }
    return any;
}

static void *serve(void *context) {
    struct pacer *pacer = context;
    while (!cancel_fired(&pacer->background.stop)) {
        double began = clock_seconds();
        if (go_round(pacer)) /* a new query must not cut this rest short */
            clock_sleep(MIN(MAX(LOOK_SECONDS, RESTS_FOR_A_ROUND * (clock_seconds() - began)), 10 * LOOK_SECONDS));
        else
            background_rest(&pacer->background, RENEWED_SECONDS);
    }
    return NULL;
}

struct pacer *pacer_start(struct query_service *service) {
    struct pacer *pacer = heap_alloc(sizeof *pacer);
    *pacer = (struct pacer){.service = service};
    if (background_start(&pacer->background, serve, pacer, &(struct error){0}))
        return pacer;
    free(pacer);
    return NULL;
}

void pacer_stop(struct pacer *pacer) {
    if (!pacer)
        return;
    background_stop(&pacer->background);
    for (size_t i = 0; i < MOST_QUERIES; i++)
        arena_free(pacer->queries[i].arena);
    free(pacer);
}
