#include "engine/api/outline.h"

#include "base/text.h"
#include "engine/api/internal.h"
#include "engine/query/bound_statement.h"
#include "engine/query/cube_path.h"

struct full_outline {
    struct outline shown;
    struct arena *arena;
    struct project *project;
    const struct project_state *state;
};

static const struct full_outline *in_full(const struct outline *outline) {
    return (const struct full_outline *)outline;
}

const struct outline *outline_take(struct engine *engine, struct arena *arena, const char *project) {
    struct project *found = workspace_project(engine->workspace, project);
    const struct project_state *state = found ? project_state(found, arena) : NULL;
    const struct manifest *manifest = state ? state->manifest : NULL;
    if (!manifest)
        return NULL;
    struct full_outline *outline = NEW(arena, struct full_outline);
    *outline = (struct full_outline){.shown = {.project = project_name(found),
                                               .has_rules = manifest->has_rules,
                                               .has_remote_tables = manifest->def && manifest->def->has_remote_tables,
                                               .has_streams = manifest->def && manifest->def->has_streams,
                                               .has_nodes = engine->workspace->cluster,
                                               .needs_groups = manifest->rules_name_groups,
                                               .listed_formats = manifest->def ? manifest->def->settings.listed_formats
                                                                               : text_split(arena, "csv", " ")},
                                     .arena = arena,
                                     .project = found,
                                     .state = state};
    return &outline->shown;
}

static const struct model_files *model_of(const struct outline *outline, const char *model) {
    return manifest_model(in_full(outline)->state->manifest, model);
}

bool outline_has_model(const struct outline *outline, const char *model) {
    return model_of(outline, model) != NULL;
}

uint64_t outline_version_of_sql(const struct outline *outline, const char *sql, size_t size) {
    const struct full_outline *full = in_full(outline);
    struct tokens tokens;
    bool is_text = query_tokenize(full->arena, sql, size, &tokens, &(struct error){0});
    return project_version(full->project, full->state, is_text ? TABLES_IN(&tokens) : NO_TABLES);
}

uint64_t outline_version_of_model(const struct outline *outline, const char *model) {
    return project_version(in_full(outline)->project, in_full(outline)->state, model ? TABLES_OF(model) : ALL_TABLES);
}

static strings all_dimensions(const struct outline *outline, const char *model) {
    const struct model_files *files = model_of(outline, model);
    return files ? cube_dimensions(in_full(outline)->arena, files) : (strings){0};
}

bool outline_is_cube_filter(const struct outline *outline, const char *model, const char *part) {
    return cube_is_filter(in_full(outline)->arena, all_dimensions(outline, model), part);
}

bool outline_is_cube_grouping(const struct outline *outline, const char *model, const char *part) {
    return cube_is_grouping(in_full(outline)->arena, all_dimensions(outline, model), part);
}

strings outline_cube_dimensions(const struct outline *outline, const char *model, const struct session *session) {
    if (!outline->has_rules || access_is_owner(&session->principal))
        return all_dimensions(outline, model);
    struct arena *passing = arena_new();
    struct error ignored;
    struct snapshot *snapshot = project_snapshot(session->project, TABLES_OF(model), NULL, &ignored);
    const struct snapshot *seen = snapshot ? access_restrict(passing, snapshot, &session->principal, &ignored) : NULL;
    const struct model_coverage *coverage = seen ? snapshot_coverage(seen, model) : NULL;
    strings names =
        coverage ? cube_dimensions_seen(in_full(outline)->arena, seen->bound, coverage->model) : (strings){0};
    arena_free(passing);
    snapshot_release(snapshot);
    return names;
}
