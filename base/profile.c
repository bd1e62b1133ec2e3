#include "base/profile.h"

#include "base/clock.h"

void profile_note(struct profile *profile, const char *name, size_t rows) {
    double now = clock_seconds();
    PUSH(profile->arena, profile->operators,
         (struct operator_time){.name = name, .seconds = now - profile->last_ended, .rows = (int64_t)rows});
    profile->last_ended = now;
}
