#include "engine/intake/compactor.h"

#include "base/background.h"
#include "base/log.h"
#include "engine/intake/landing.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define REST_SECONDS 1.0
#define RETRY_SECONDS 30.0
enum { BACKGROUND_NICENESS = 15 };

struct compactor {
    const char *folder;
    struct db *db;
    struct cancel cancel; /* of a round, which may outlast the stop */
    struct background background;
};

static void *serve(void *context) {
    struct compactor *compactor = context;
    struct map covered_since = {0};
    struct error err;
    setpriority(PRIO_PROCESS, (id_t)gettid(), BACKGROUND_NICENESS);
    for (bool goes_on = true; goes_on;) {
        struct db_call call = {.db = compactor->db, .arena = arena_new(), .cancel = &compactor->cancel, .err = &err};
        bool ok = landing_compact(call, compactor->folder, &covered_since);
        arena_free(call.arena);
        if (!ok && err.code != ECANCELED)
            log_line(LOG_WARNING, "cannot compact %s: %s", compactor->folder, err.message);
        goes_on = background_rest(&compactor->background, ok ? REST_SECONDS : RETRY_SECONDS);
    }
    arena_free(covered_since.arena);
    return NULL;
}

struct compactor *compactor_start(const char *folder, struct db_options limits, struct error *err) {
    struct compactor *compactor = heap_alloc(sizeof *compactor);
    *compactor = (struct compactor){.folder = folder, .db = db_open(limits, err)};
    if (compactor->db && background_start(&compactor->background, serve, compactor, err))
        return compactor;
    db_close(compactor->db);
    free(compactor);
    return NULL;
}

void compactor_stop(struct compactor *compactor, bool finishes) {
    if (!compactor)
        return;
    compactor->cancel.requested = !finishes;
    background_stop(&compactor->background);
    db_close(compactor->db);
    free(compactor);
}
