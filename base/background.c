#include "base/background.h"

#include "base/clock.h"

bool background_start(struct background *background, void *(*serve)(void *), void *context, struct error *err) {
    pthread_mutex_init(&background->lock, NULL);
    pthread_cond_init(&background->woken, NULL);
    return (errno = pthread_create(&background->thread, NULL, serve, context)) == 0 ||
           fail_errno(err, "cannot start a thread");
}

bool background_rest(struct background *background, double seconds) {
    pthread_mutex_lock(&background->lock);
    if (!cancel_fired(&background->stop))
        clock_wait(&background->woken, &background->lock, seconds);
    pthread_mutex_unlock(&background->lock);
    return !cancel_fired(&background->stop);
}

void background_interrupt(struct background *background) {
    pthread_mutex_lock(&background->lock);
    background->stop.requested = true;
    pthread_cond_broadcast(&background->woken);
    pthread_mutex_unlock(&background->lock);
}

void background_stop(struct background *background) {
    background_interrupt(background);
    pthread_join(background->thread, NULL);
}
