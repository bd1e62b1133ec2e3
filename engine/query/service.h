/* Answers queries on a workspace's projects: the caches, the admission, the retries and the history around each run.
 * Any thread may ask. */
#pragma once

#include "engine/exec/spark/spark.h"
#include "engine/project/access.h"
#include "engine/project/project.h"
#include "engine/query/recorder.h"
#include "engine/query/redis.h"

struct query_service;
/* It borrows all three; `redis` may be NULL. */
struct query_service *query_service_start(struct workspace *workspace, struct sparks *sparks, struct redis *redis);
void query_service_start_background(struct query_service *service); /* in a daemon, before any query */
void query_service_stop(struct query_service *service);             /* accepts NULL; no query may be under way */
struct recorder *query_service_recorder(const struct query_service *service);

struct query_request {
    struct project *project;
    const char *model; /* the one whose folder the query is in, or NULL */
    const char *file;  /* for messages; may be NULL */
    const char *sql;
    size_t size;
    struct principal reader;
    const struct format *format;                    /* the one to encode at once, or NULL */
    size_t row_limit;                               /* as in struct execution */
    bool requires_index, bars_indexes, skips_cache; /* as the hints would */
    bool is_rehearsal; /* it only readies plans, columns and deltas; it is not recorded, and may have no rows */
    struct early_reader early;
    const struct cancel *cancel; /* may be NULL */
};

/* Never NULL: a failure is an answer too. */
struct answer *query_answer(struct query_service *service, const struct query_request *request);
/* Binds the query without running it. The columns live in the arena; a PIVOT has none until it runs. */
bool query_describe(const struct query_request *request, struct arena *arena, columns *described, struct error *err);
