#include "engine/duck/prepare.h"

#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LOOK_SECONDS 0.02
enum { SHORTEST_TO_LEAVE = 250, MOST_LEFT = 4 }; /* each keeps a core busy, so further callers must wait */

struct errand {
    struct preparation preparation;
    char *sql;
    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t finished;
    struct surroundings surroundings;
    bool is_done, was_left;
};

static atomic_size_t left; /* and still under way. Each keeps its instance alive */
static _Thread_local struct surroundings own_surroundings;
static _Thread_local struct errand *own_errand;

struct surroundings surroundings_swap(struct surroundings now) {
    struct surroundings before = own_surroundings;
    own_surroundings = now;
    return before;
}

/* A view may be spelled by a statement of its own, which then has its own surroundings. */
struct surroundings surroundings_enter(void) {
    if (!own_errand || own_surroundings.views)
        return own_surroundings;
    pthread_mutex_lock(&own_errand->lock);
    return own_errand->was_left ? (struct surroundings){0} : own_errand->surroundings;
}

void surroundings_leave(void) {
    if (own_errand && !own_surroundings.views)
        pthread_mutex_unlock(&own_errand->lock);
}

static void prepare(struct preparation *preparation) {
    preparation->count = duckdb_extract_statements(preparation->connection, preparation->sql, &preparation->statements);
    if (preparation->count)
        duckdb_prepare_extracted_statement(preparation->connection, preparation->statements, 0, &preparation->first);
}

static void *run_errand(void *context) {
    struct errand *errand = own_errand = context;
    prepare(&errand->preparation);
    pthread_mutex_lock(&errand->lock);
    bool was_left = errand->was_left;
    errand->is_done = true;
    pthread_cond_signal(&errand->finished);
    pthread_mutex_unlock(&errand->lock);
    if (!was_left)
        return NULL;
    duckdb_destroy_prepare(&errand->preparation.first);
    duckdb_destroy_extracted(&errand->preparation.statements);
    duckdb_disconnect(&errand->preparation.connection);
    free(errand->sql);
    free(errand);
    left--;
    return NULL;
}

/* DuckDB's destructors must not run under one. */
static void exit_at_once(int status, void *unused) {
    if (!left)
        return;
    fflush(NULL);
    _exit(status);
}

bool prepare_first(struct preparation *preparation, struct watched *watched) {
    const struct cancel *cancel = watched->cancel;
    if (!cancel || strnlen(preparation->sql, SHORTEST_TO_LEAVE) < SHORTEST_TO_LEAVE) {
        prepare(preparation);
        return true;
    }
    pthread_t thread;
    struct errand *errand = heap_alloc(sizeof *errand);
    *errand = (struct errand){.preparation = *preparation,
                              .sql = heap_copy(preparation->sql),
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .finished = PTHREAD_COND_INITIALIZER,
                              .surroundings = own_surroundings};
    errand->preparation.sql = errand->sql;
    if (pthread_create(&thread, NULL, run_errand, errand) != 0) {
        prepare(&errand->preparation);
    } else {
        pthread_mutex_lock(&errand->lock);
        while (!errand->is_done && !(cancel_fired(cancel) && left < MOST_LEFT))
            clock_wait(&errand->finished, &errand->lock, LOOK_SECONDS);
        bool is_left = errand->was_left = !errand->is_done;
        if (is_left) {
            left++;
            on_exit(exit_at_once, NULL);
            watchdog_remove(watched);
            watched->connection = NULL;
        }
        pthread_mutex_unlock(&errand->lock);
        if (is_left) {
            pthread_detach(thread);
            return false;
        }
        pthread_join(thread, NULL);
    }
    errand->preparation.sql = preparation->sql;
    *preparation = errand->preparation;
    free(errand->sql);
    free(errand);
    return true;
}
