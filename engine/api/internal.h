/* What the handles of this folder hold. No door includes this. */
#pragma once

#include "engine/api/session.h"
#include "engine/build/scheduler.h"
#include "engine/project/refresher.h"
#include "engine/query/service.h"

struct engine {
    struct workspace *workspace;
    struct sparks *sparks;
    struct redis *redis; /* or NULL */
    struct query_service *queries;
    struct refresher *refresher; /* both NULL without a background */
    struct scheduler *scheduler;
};

struct session {
    struct engine *engine;
    struct project *project;
    struct principal principal;
};

/* As project_snapshot(), but only for an admin. `deed` is for the message. */
struct snapshot *session_admin_snapshot(const struct session *session, const char *deed, struct reads reads,
                                        const struct cancel *cancel, struct error *err);
