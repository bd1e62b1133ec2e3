/* Time: for durations, for records, and for waiting. Any thread may call these. */
#pragma once

#include "base/arena.h"

#include <pthread.h>

double clock_seconds(void); /* monotonic: for durations and deadlines */
int64_t clock_unix_ms(void);
void clock_sleep(double seconds);
/* Waits for a signal on the condition, for so long at most. */
void clock_wait(pthread_cond_t *condition, pthread_mutex_t *lock, double seconds);
char *clock_format(struct arena *arena, int64_t unix_ms); /* "2024-03-05 14:00:00", in UTC */
