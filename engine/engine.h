/* The engine's front door: queries on a workspace. Any thread may ask. */
#pragma once

#include "engine/project/access.h"
#include "engine/project/project.h"
#include "engine/query/answer.h"
#include "engine/query/recorder.h"
#include "meta/usage.h"

struct engine;
struct engine *engine_open(const char *workspace_folder, struct workspace_options options, struct error *err);
void engine_close(struct engine *engine); /* accepts NULL; every answer must have been released */
struct workspace *engine_workspace(const struct engine *engine);
struct sparks *engine_sparks(const struct engine *engine);
struct recorder *engine_recorder(const struct engine *engine);

struct query_request {
    struct project *project;
    const char *model; /* the one whose folder the query is in, or NULL */
    const char *file;  /* for messages; may be NULL */
    const char *sql;
    size_t size;
    const struct principal *reader; /* NULL for this process's own user */
    const struct format *format;    /* the one to encode at once, or NULL */
    const struct cancel *cancel;    /* may be NULL */
};

/* Never NULL: a failure is an answer too. The caller releases it. */
struct answer *engine_ask(struct engine *engine, const struct query_request *request);
/* Binds the query without running it. */
bool engine_check(const struct query_request *request, struct error *err);
