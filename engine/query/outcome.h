/* What running a query gave: its rows or its error, its plan, and its bytes in each format that has been asked for.
 * One thread fills it; after that any number of answers and the cache may share it. */
#pragma once

#include "base/profile.h"
#include "engine/output/format.h"
#include "engine/output/result.h"
#include "engine/plan/summary.h"

#include <pthread.h>
#include <stdatomic.h>

struct encoding {
    struct spool bytes;
    struct error *problem; /* of the last attempt */
    atomic_bool made;
};

struct outcome {
    struct arena *arena;   /* shared by its references */
    struct error *failure; /* or NULL */
    struct result result;
    struct plan_summary plan;
    struct profile profile;
    bool varies; /* another run may give other rows */
    bool guards_formulas;

    pthread_mutex_t lock; /* guards these, and the arena once it is shared */
    struct encoding encodings[FORMAT_COUNT];
};

struct outcome *outcome_new(const char *scratch_folder); /* it borrows the folder's name */
struct outcome *outcome_retain(struct outcome *outcome);
void outcome_release(struct outcome *outcome); /* accepts NULL */
void outcome_fail(struct outcome *outcome, const struct error *err);

/* Encodes it on first use. The bytes last as long as the outcome. Fails as the query did. */
const struct spool *outcome_bytes(struct outcome *outcome, const struct format *format, struct error *err);
const struct spool *outcome_bytes_if_made(struct outcome *outcome, const struct format *format);
/* The query's error, or that of each format which could not hold its rows; nothing if there is neither. */
void outcome_write_errors(struct outcome *outcome, struct buf *out);
/* A new object with the keys of NAME.plan.json from "route" to "engine". */
json_t *outcome_to_json(const struct outcome *outcome);
/* The reverse, into a new outcome that then lacks only its cells. It borrows the object's texts. */
bool outcome_from_json(struct outcome *outcome, json_t *object);
