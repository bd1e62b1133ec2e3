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
    if (!snapshot || access_is_admin(snapshot->bound, &session->principal))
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

bool session_is_admin(const struct session *session) {
    if (access_is_owner(&session->principal))
        return true;
    struct snapshot *snapshot = session_admin_snapshot(session, "", NO_TABLES, NULL, &(struct error){0});
    snapshot_release(snapshot);
    return snapshot;
}

struct session_defaults session_defaults(const struct session *session, struct arena *arena) {
    struct arena *passing = arena_new();
    const struct manifest *manifest = project_state(session->project, passing)->manifest;
    struct session_defaults defaults = {.time_zone = "UTC"};
    if (manifest && manifest->def)
        defaults = (struct session_defaults){.time_zone = arena_text(arena, manifest->def->settings.time_zone),
                                             .schema = arena_text(arena, manifest->def->settings.default_schema)};
    arena_free(passing);
    return defaults;
}

bool session_tables(const struct session *session, struct arena *arena, const struct cancel *cancel,
                    shown_tables *tables, struct error *err) {
    struct arena *passing = arena_new();
    struct snapshot *snapshot = project_snapshot(session->project, ALL_TABLES, cancel, err);
    const struct snapshot *seen = snapshot ? access_restrict(passing, snapshot, &session->principal, err) : NULL;
    *tables = seen ? status_schema(arena, seen->bound) : (shown_tables){0};
    arena_free(passing);
    snapshot_release(snapshot);
    return seen;
}
