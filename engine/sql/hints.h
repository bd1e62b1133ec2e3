/* What a query says of how to run it, in a comment that starts with a plus sign. The names live in the arena. */
#pragma once

#include "engine/sql/token.h"

struct hints {
    bool no_index, require_index, no_cache, no_native, no_limit;
    strings model_priority;
};

/* Hints that are not ours are ignored, as other databases ignore ours. */
struct hints hints_read(struct arena *arena, const struct tokens *tokens);
