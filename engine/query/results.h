/* The result cache. Equal queries that are in flight together run once: the others wait for the first. */
#pragma once

#include "base/cancel.h"
#include "engine/query/outcome.h"

struct results;
struct results *results_new(size_t budget);
void results_free(struct results *results);

struct result_key {
    const char *text; /* a digest */
    uint64_t version; /* of the streams that it reads; only the latest is worth keeping */
};

/* An outcome for the caller to release. Or NULL: then, if *claimed, the caller must call results_settle(). */
struct outcome *results_find(struct results *results, struct result_key key, const struct cancel *cancel,
                             bool *claimed);
/* Keeps the outcome, unless it is NULL, failed, or may differ from one run to the next. */
void results_settle(struct results *results, struct result_key key, struct outcome *outcome);
