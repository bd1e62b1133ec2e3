#pragma once

#include "engine/sql/token.h"

struct hints {
    bool no_index, require_index, no_cache, no_native, no_limit;
    strings model_priority;
};

/* Hints that are not ours are ignored, as other databases ignore ours. */
struct hints hints_read(struct arena *arena, const struct tokens *tokens);
