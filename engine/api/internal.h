/* What the handles of this folder hold. No door includes this. */
#pragma once

#include "engine/api/session.h"
#include "engine/build/scheduler.h"
#include "engine/intake/intakes.h"
#include "engine/postgres/catalog.h"
#include "engine/project/refresher.h"
#include "engine/query/service.h"
#include "engine/query/warmer.h"
#include "engine/status/status.h"

struct engine {
    struct workspace *workspace;
    struct sparks *sparks;
    struct redis *redis; /* or NULL */
    struct query_service *queries;
    struct postgres_catalogs *catalogs;
    struct refresher *refresher; /* all NULL without a background */
    struct scheduler *scheduler;
    struct warmer *warmer;
    struct auto_tuner *tuner;
    struct intakes *intakes;
};

struct session {
    struct engine *engine;
    struct project *project;
    struct principal principal;
};

/* As project_snapshot(), but only for an admin. `deed` is for the message. */
struct snapshot *session_admin_snapshot(const struct session *session, const char *deed, struct reads reads,
                                        const struct cancel *cancel, struct error *err);
/* The caller adds the snapshot, and the model if there is one. */
struct status_request session_status_request(const struct session *session, struct arena *arena,
                                             const struct cancel *cancel, struct error *err);
