/* Builds. One runs at a time in a store, whichever process starts it. */
#pragma once

#include "engine/build/job.h"
#include "engine/project/project.h"

#include <jansson.h>

/* Carries out a started job, in so much memory. The caller ends the job. */
bool build_run(struct project *project, struct job *job, size_t memory, struct error *err);
/* What a Spark executor does. The result lives in the arena. */
json_t *build_run_task(json_t *task, struct arena *arena, const struct cancel *cancel, struct error *err);
/* Whether a plain build would change anything. */
bool build_is_due(struct model_key key, const struct model_coverage *coverage);
/* Gives followers what a build had published when it was killed. */
void build_catch_up_export(struct catalog *catalog);
int64_t cuboid_row_group(int64_t rows); /* of an aggregate cuboid: it has several, so that a filter can skip some */
