#include "engine/intake/compactor.h"

#include "base/clock.h"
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
    struct cancel cancel;
    pthread_t thread;
    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t stopped;
    bool stops;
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
        pthread_mutex_lock(&compactor->lock);
        if (!compactor->stops)
            clock_wait(&compactor->stopped, &compactor->lock, ok ? REST_SECONDS : RETRY_SECONDS);
        goes_on = !compactor->stops;
        pthread_mutex_unlock(&compactor->lock);
    }
    arena_free(covered_since.arena);
    return NULL;
}

struct compactor *compactor_start(const char *folder, struct db_options limits, struct error *err) {
    struct compactor *compactor = heap_alloc(sizeof *compactor);
    *compactor = (struct compactor){.folder = folder,
                                    .db = db_open(limits, err),
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .stopped = PTHREAD_COND_INITIALIZER};
    if (compactor->db && ((errno = pthread_create(&compactor->thread, NULL, serve, compactor)) == 0 ||
                          fail_errno(err, "cannot start a thread")))
        return compactor;
    db_close(compactor->db);
    free(compactor);
    return NULL;
}

void compactor_stop(struct compactor *compactor, bool finishes) {
    if (!compactor)
        return;
    pthread_mutex_lock(&compactor->lock);
    compactor->stops = true;
    compactor->cancel.requested = !finishes;
    pthread_cond_signal(&compactor->stopped);
    pthread_mutex_unlock(&compactor->lock);
    pthread_join(compactor->thread, NULL);
    db_close(compactor->db);
    free(compactor);
}
