#include "base/clock.h"

#include <time.h>

static struct timespec to_timespec(double seconds) {
    time_t whole = (time_t)seconds;
    return (struct timespec){whole, (long)((seconds - (double)whole) * 1e9)};
}

double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int64_t clock_unix_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void clock_sleep(double seconds) {
    struct timespec span = to_timespec(seconds);
    nanosleep(&span, NULL);
}

void clock_wait(pthread_cond_t *condition, pthread_mutex_t *lock, double seconds) {
    struct timespec deadline = to_timespec(clock_seconds() + seconds);
    pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &deadline);
}

char *clock_format(struct arena *arena, int64_t unix_ms) {
    time_t seconds = unix_ms / 1000;
    struct tm parts;
    char text[32];
    strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", gmtime_r(&seconds, &parts));
    return arena_text(arena, text);
}
