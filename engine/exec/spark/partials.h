/* A missed aggregate on Spark: tasks group the fact table's files into partial states, which are merged here. */
#pragma once

#include "engine/exec/spark/spark.h"
#include "engine/plan/plan.h"

/* Rewrites each block that can be run so, once its partial states have been computed, and says if there was any.
 * Their files last as long as the request's arena. A block that Spark fails on is left as it is. */
bool partials_push_down(struct plan_request request, struct sparks *sparks, struct query *statement);
/* The other end. */
json_t *partials_run_task(json_t *task, struct arena *arena, const struct cancel *cancel, struct error *err);
