/* What Spark's executors run: a task in JSON on standard input, and its result on standard output. */
#include "cli/command.h"

#include "base/clock.h"
#include "engine/build/build.h"
#include "engine/exec/spark/partials.h"
#include "meta/document.h"

#include <signal.h>
#include <sys/prctl.h>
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

int command_task(struct invocation *invocation) {
    struct arena *arena = invocation->arena;
    json_t *task = json_in_arena(arena, json_loadfd(STDIN_FILENO, 0, NULL));
    struct ticket ticket = {json_string_value(json_object_get(task, "ticket")), {0}};
    if (!ticket.path)
        return report_usage("task is for Spark's executors");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    pthread_t watcher;
    bool watched = pthread_create(&watcher, NULL, watch, &ticket) == 0;
    struct error err;
    json_t *result =
        (json_object_get(task, "partials") ? partials_run_task : build_run_task)(task, arena, &ticket.cancel, &err);
    ticket.cancel.requested = true;
    if (watched)
        pthread_join(watcher, NULL);
    return result ? json_dumpfd(result, STDOUT_FILENO, JSON_ENCODE_ANY) != 0 : report_failure(&err);
}
