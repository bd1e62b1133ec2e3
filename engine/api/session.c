#include "engine/api/internal.h"

#include "base/text.h"

#include <string.h>

struct session *session_open(struct engine *engine, struct arena *arena, const char *project,
                             struct principal principal, struct error *err) {
    bool is_a_name = *project && !name_listed(project, ". ..") && !strchr(project, '/');
    struct session session = {.engine = engine,
                              .project = is_a_name ? workspace_project(engine->workspace, project) : NULL,
                              .principal = principal_copy(arena, principal)};
    if (session.project)
        return arena_copy(arena, &session, sizeof session);
    error_set(err, ENOENT, "there is no project %s", project);
    return NULL;
}

const char *session_project(const struct session *session) {
    return project_name(session->project);
}

const char *session_folder(const struct session *session) {
    return project_folder(session->project);
}

struct snapshot *session_admin_snapshot(const struct session *session, const char *deed, struct reads reads,
                                        const struct cancel *cancel, struct error *err) {
    struct snapshot *snapshot = project_snapshot(session->project, reads, cancel, err);
    if (!snapshot || access_is_admin(snapshot->bound, session->principal.user))
        return snapshot;
    snapshot_release(snapshot);
    error_set(err, EACCES, "%s is for admins", deed);
    return NULL;
}

struct status_request session_status_request(const struct session *session, struct arena *arena,
                                             const struct cancel *cancel, struct error *err) {
    return (struct status_request){.recorder = query_service_recorder(session->engine->queries),
                                   .project = session->project,
                                   .reader = &session->principal,
                                   .arena = arena,
                                   .err = err,
                                   .cancel = cancel};
}
