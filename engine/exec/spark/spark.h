/* Spark, as a scheduler of our own program: each task is `cuboidfs task` with a JSON object on its standard input.
 * A session starts on first use, stays until the workspace is closed, and is started again if it is lost. */
#pragma once

#include "base/cancel.h"
#include "meta/cuboids.h"
#include "meta/project_def.h"

#include <jansson.h>

struct sparks;
struct sparks *sparks_new(const char *builders_store);
void sparks_free(struct sparks *sparks);

struct spark_call {
    struct sparks *sparks;
    const struct spark_settings *settings;
    struct arena *arena;
    const struct cancel *cancel;
    struct error *err;
};

/* Starts the session if need be, without waiting. If it is ready, gives a path in its folder for the caller's files. */
const char *spark_if_ready(struct spark_call call);
/* Gives each task's result, in order; they live in the arena. Each task gets the key "ticket": a file that is removed
 * when it is no longer wanted. */
json_t *spark_run(struct spark_call call, json_t *tasks);
