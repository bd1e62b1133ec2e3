#include "engine/query/results.h"

#include "base/cache.h"
#include "base/clock.h"
#include "base/map.h"

#define CANCEL_CHECK_SECONDS 0.05
enum { ENCODINGS_EXPECTED = 2 };

struct flight {
    unsigned passengers;
    bool landed;
    struct answer *answer; /* to share, or NULL */
};

struct results {
    struct cache *answers;
    pthread_mutex_t lock;
    pthread_cond_t landed;
    struct map flights; /* under lock; each key is its claimer's */
};

static void retain(void *answer) {
    answer_retain(answer);
}

static void release(void *answer) {
    answer_release(answer);
}

struct results *results_new(size_t budget) {
    struct results *results = heap_alloc(sizeof *results);
    *results = (struct results){cache_new(budget, (struct cache_values){retain, release}),
                                PTHREAD_MUTEX_INITIALIZER,
                                PTHREAD_COND_INITIALIZER,
                                {0}};
    return results;
}

void results_free(struct results *results) {
    cache_free(results->answers);
    map_free(&results->flights);
    free(results);
}

static void leave(struct flight *flight) {
    if (--flight->passengers)
        return;
    answer_release(flight->answer);
    free(flight);
}

struct answer *results_find(struct results *results, const char *key, const struct cancel *cancel, bool *claimed) {
    pthread_mutex_lock(&results->lock);
    struct answer *answer = cache_get(results->answers, key);
    struct flight *flight = answer ? NULL : map_get(&results->flights, key);
    *claimed = !answer && !flight;
    if (*claimed) {
        flight = heap_alloc(sizeof *flight);
        flight->passengers = 1;
        map_put(&results->flights, key, flight);
    } else if (flight) {
        flight->passengers++;
        while (!flight->landed && !cancel_fired(cancel))
            clock_wait(&results->landed, &results->lock, CANCEL_CHECK_SECONDS);
        answer = flight->answer ? answer_retain(flight->answer) : NULL;
        leave(flight);
    }
    pthread_mutex_unlock(&results->lock);
    return answer;
}

void results_settle(struct results *results, const char *key, struct answer *answer) {
    bool shares = answer && !answer->failure && !answer->varies;
    if (shares)
        cache_put(results->answers, key, answer,
                  arena_size(answer->arena) + (1 + ENCODINGS_EXPECTED) * spool_size(&answer->result.cells));
    pthread_mutex_lock(&results->lock);
    struct flight *flight = map_get(&results->flights, key);
    map_remove(&results->flights, key);
    flight->landed = true;
    flight->answer = shares ? answer_retain(answer) : NULL;
    if (flight->passengers > 1)
        pthread_cond_broadcast(&results->landed);
    leave(flight);
    pthread_mutex_unlock(&results->lock);
}
