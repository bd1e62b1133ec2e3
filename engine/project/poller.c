#include "engine/project/poller.h"

#include "base/clock.h"

#define CANCEL_CHECK_SECONDS 0.02

struct poller {
    double (*look)(void *context, bool was_asked);
    void *context;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    pthread_t thread;
    bool is_running, is_stopped, is_asked;
    uint64_t begun, ended;
};

struct poller *poller_new(struct arena *arena, double (*look)(void *context, bool was_asked), void *context) {
    struct poller *poller = NEW(arena, struct poller);
    *poller = (struct poller){
        .look = look, .context = context, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    return poller;
}

static void *keep_looking(void *context) {
    struct poller *poller = context;
    pthread_mutex_lock(&poller->lock);
    while (!poller->is_stopped) {
        bool was_asked = poller->is_asked;
        poller->is_asked = false;
        poller->begun++;
        pthread_mutex_unlock(&poller->lock);
        double rest = poller->look(poller->context, was_asked), due = clock_seconds() + rest;
        pthread_mutex_lock(&poller->lock);
        poller->ended++;
        pthread_cond_broadcast(&poller->changed);
        while (!poller->is_stopped && !poller->is_asked && (rest = due - clock_seconds()) > 0)
            clock_wait(&poller->changed, &poller->lock, rest);
    }
    pthread_mutex_unlock(&poller->lock);
    return NULL;
}

/* With the lock held. */
static bool start(struct poller *poller, struct error *err) {
    if (!poller->is_running && (errno = pthread_create(&poller->thread, NULL, keep_looking, poller)) != 0)
        return fail_errno(err, "cannot start a thread");
    return poller->is_running = true;
}

void poller_start(struct poller *poller) {
    struct error ignored; /* waiting tries again, and tells */
    pthread_mutex_lock(&poller->lock);
    start(poller, &ignored);
    pthread_mutex_unlock(&poller->lock);
}

void poller_stop(struct poller *poller) {
    pthread_mutex_lock(&poller->lock);
    poller->is_stopped = true;
    pthread_cond_broadcast(&poller->changed);
    pthread_mutex_unlock(&poller->lock);
    if (poller->is_running)
        pthread_join(poller->thread, NULL);
}

uint64_t poller_ask(struct poller *poller) {
    pthread_mutex_lock(&poller->lock);
    uint64_t look = poller->begun + 1;
    poller->is_asked = true;
    pthread_cond_broadcast(&poller->changed);
    pthread_mutex_unlock(&poller->lock);
    return look;
}

bool poller_wait(struct poller *poller, uint64_t look, const struct cancel *cancel, struct error *err) {
    pthread_mutex_lock(&poller->lock);
    bool ok = start(poller, err);
    while (ok && poller->ended < look && (ok = cancel_allows(cancel, err)))
        clock_wait(&poller->changed, &poller->lock, CANCEL_CHECK_SECONDS);
    pthread_mutex_unlock(&poller->lock);
    return ok;
}
