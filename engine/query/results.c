#include "engine/query/results.h"

#include "base/cache.h"
#include "base/clock.h"
#include "base/map.h"

#include <assert.h>

#define CANCEL_CHECK_SECONDS 0.05
enum { ENCODINGS_EXPECTED = 2, FLIGHT_NAME_SIZE = 64 };

struct flight {
    char name[FLIGHT_NAME_SIZE];
    unsigned passengers;
    bool landed;
    struct outcome *outcome; /* to share, or NULL */
};

struct results {
    struct cache *outcomes;
    pthread_mutex_t lock;
    pthread_cond_t landed;
    struct map flights; /* under lock; by their names */
};

static void retain(void *outcome) {
    outcome_retain(outcome);
}

static void release(void *outcome) {
    outcome_release(outcome);
}

struct results *results_new(size_t budget) {
    struct results *results = heap_alloc(sizeof *results);
    *results =
        (struct results){.outcomes = cache_new(budget, (struct cache_values){.retain = retain, .release = release}),
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .landed = PTHREAD_COND_INITIALIZER,
                         .flights = {0}};
    return results;
}

void results_free(struct results *results) {
    cache_free(results->outcomes);
    map_free(&results->flights);
    free(results);
}

static void name_flight(char name[FLIGHT_NAME_SIZE], struct result_key key) {
    for (size_t i = 0; i < 2 * sizeof key.version; i++, key.version >>= 4)
        *name++ = (char)('a' + key.version % 16);
    *stpncpy(name, key.text, FLIGHT_NAME_SIZE - 2 * sizeof key.version - 1) = '\0';
}

static void leave(struct flight *flight) {
    if (--flight->passengers)
        return;
    outcome_release(flight->outcome);
    free(flight);
}

struct outcome *results_find(struct results *results, struct result_key key, const struct cancel *cancel,
                             bool *claimed) {
    char name[FLIGHT_NAME_SIZE];
    name_flight(name, key);
    pthread_mutex_lock(&results->lock);
    struct outcome *outcome = cache_get_version(results->outcomes, key.text, key.version);
    struct flight *flight = outcome ? NULL : map_get(&results->flights, name);
    *claimed = !outcome && !flight;
    if (*claimed) {
        flight = heap_alloc(sizeof *flight);
        flight->passengers = 1;
        map_put(&results->flights, memcpy(flight->name, name, sizeof name), flight);
    } else if (flight) {
        flight->passengers++;
        while (!flight->landed && !cancel_fired(cancel))
            clock_wait(&results->landed, &results->lock, CANCEL_CHECK_SECONDS);
        outcome = flight->outcome ? outcome_retain(flight->outcome) : NULL;
        leave(flight);
    }
    pthread_mutex_unlock(&results->lock);
    return outcome;
}

void results_settle(struct results *results, struct result_key key, struct outcome *outcome) {
    char name[FLIGHT_NAME_SIZE];
    name_flight(name, key);
    bool shares = outcome && !outcome->failure && !outcome->varies;
    if (shares)
        cache_put_version(results->outcomes, key.text, key.version, outcome,
                          arena_size(outcome->arena) + (1 + ENCODINGS_EXPECTED) * spool_size(&outcome->result.cells));
    pthread_mutex_lock(&results->lock);
    struct flight *flight = map_get(&results->flights, name);
    assert(flight && !flight->landed);
    map_remove(&results->flights, name);
    flight->landed = true;
    flight->outcome = shares ? outcome_retain(outcome) : NULL;
    if (flight->passengers > 1)
        pthread_cond_broadcast(&results->landed);
    leave(flight);
    pthread_mutex_unlock(&results->lock);
}
