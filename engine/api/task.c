/* The engine's end of a Spark task. */
#include "engine/api/engine.h"

#include "base/clock.h"
#include "base/document.h"
#include "engine/build/build.h"
#include "engine/exec/spark/partials.h"

#include <unistd.h>

#define TICKET_CHECK_SECONDS 0.02

struct ticket {
    const char *path;
    struct cancel cancel;
};

/* Spark does not stop the programs of a job that is cancelled. */
static void *watch(void *context) {
    struct ticket *ticket = context;
    for (; !ticket->cancel.requested; clock_sleep(TICKET_CHECK_SECONDS))
        ticket->cancel.requested |= access(ticket->path, F_OK) != 0 && errno == ENOENT;
    return NULL;
}

static json_t *run_watched(json_t *task, struct ticket *ticket, struct arena *arena, struct error *err) {
    pthread_t watcher;
    bool is_watched = pthread_create(&watcher, NULL, watch, ticket) == 0;
    json_t *result =
        (json_object_get(task, "partials") ? partials_run_task : build_run_task)(task, arena, &ticket->cancel, err);
    ticket->cancel.requested = true;
    if (is_watched)
        pthread_join(watcher, NULL);
    return result;
}

bool engine_run_task(int input, int output, struct error *err) {
    struct arena *arena = arena_new();
    json_t *task = json_in_arena(arena, json_loadfd(input, 0, NULL)), *result = NULL;
    struct ticket ticket = {.path = json_string_value(json_object_get(task, "ticket"))};
    bool ok = (ticket.path || fail(err, EBADMSG, "this is no task")) &&
              (result = run_watched(task, &ticket, arena, err)) &&
              (json_dumpfd(result, output, JSON_ENCODE_ANY) == 0 || fail_errno(err, "cannot write the task's result"));
    arena_free(arena);
    return ok;
}
