/* The result cache. Equal queries that are in flight together run once: the others wait for the first. */
#pragma once

#include "engine/query/answer.h"

struct results;
struct results *results_new(size_t budget);
void results_free(struct results *results);

/* An answer for the caller to release. Or NULL: then, if *claimed, the caller must call results_settle(). */
struct answer *results_find(struct results *results, const char *key, const struct cancel *cancel, bool *claimed);
/* Keeps the answer, unless it is NULL, failed, or may differ from one run to the next. */
void results_settle(struct results *results, const char *key, struct answer *answer);
