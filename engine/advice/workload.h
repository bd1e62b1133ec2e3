/* The queries that a project is asked. It lives in one arena. */
#pragma once

#include "engine/status/status.h"

enum { MOST_DEMANDS = 500 };
#define PIVOT_PLACEHOLDER "any value" /* stands for those that a PIVOT takes from the data */

/* Queries that differ only in their constants. */
struct pattern {
    const char *key;
    strings constants; /* of the first */
    strings varying;   /* the values that were not the same in all */
    VEC(struct demand *) demands;
};

/* One query, and how often it has run. */
struct demand {
    const char *sql;
    const char *file;       /* where it is saved; or NULL */
    const char *home_model; /* or NULL */
    bool is_restricted;     /* it is from a reader under rules */
    struct pattern *pattern;
    size_t runs, misses;
    double missed_ms; /* in all */
    int64_t last_at;  /* or 0 */
};
typedef VEC(struct demand *) demands;

struct workload {
    struct arena *arena;
    demands list;
    size_t left_out; /* past MOST_DEMANDS */
    struct map by_text, patterns;
    struct map used_indexes; /* by the history: their full names */
    strings models_read;     /* as tables */
    bool has_history;
};

struct workload workload_begin(struct arena *arena);
/* `varying` are the values of its parameters. A text that is no query, or forbids indexes, is passed over. */
void workload_add_saved(struct workload *workload, struct demand saved, strings varying);
/* After the saved ones. It leaves the MOST_DEMANDS that matter most. */
bool workload_add_history(struct workload *workload, const struct status_request *request);

/* Its statement, ready for the planner, which may change it. NULL with an error if it does not bind or has no tree.
 * *reads_clock may be NULL. */
struct query *demand_bind(struct db_call call, const struct bound_project *bound, const struct demand *demand,
                          bool *reads_clock);
const char *demand_label(struct arena *arena, const struct demand *demand); /* its file, or its first words */
