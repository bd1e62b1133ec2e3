#include "fs/mount/virtual.h"

#include "base/file.h"
#include "base/text.h"
#include "engine/advice/advice.h"
#include "engine/query/cube_path.h"
#include "fs/tree/result_names.h"

#include <string.h>
#include <unistd.h>
#include <xxhash.h>

static const struct report project_reports[] = {
    {"project.error", .explain = problems_of_project},
    {"acl.error", .explain = problems_of_acl},
    {"history.csv", status_history, .open_to_all = true},
    {"tables.csv", status_tables, .open_to_all = true, .yields_to = "tables.sql"},
    {"files.csv", status_files, .yields_to = "files.sql"},
    {0}};
static const struct report model_reports[] = {
    {"model.error", .explain = problems_of_model}, {"indexes.error", .explain = problems_of_indexes}, {0}};
static const struct report status_reports[] = {{"segments.csv", .table = status_segments},
                                               {"indexes.csv", .table = status_indexes},
                                               {"jobs.csv", .table = status_jobs},
                                               {"advice.json", .render = advice_write},
                                               {"report.html", .render = status_report},
                                               {"sources.csv", .table = status_sources},
                                               {0}};
static const struct report no_reports[] = {{0}};

static const struct fixture {
    const char *name;
    enum node_kind kind;
} model_fixtures[] = {{"ctl", NODE_CTL}, {"status", NODE_VIRTUAL_FOLDER}, {"cube", NODE_VIRTUAL_FOLDER}};

struct folder {
    struct project *project;
    const struct manifest *manifest;
    const struct project_state *state;
    const struct model_files *model;
    const struct report *reports;
    bool is_model, has_queries;
    const char *cube_path; /* under cube/: "" for that folder itself; else NULL */
};

/* False outside a project. Otherwise the caller releases the look. */
static bool place_folder(const struct request *request, struct folder *folder) {
    strings parts = request->path && request->node->id != FUSE_ROOT_ID ? text_split(request->arena, request->path, "/")
                                                                       : (strings){0};
    *folder = (struct folder){.project = parts.len && parts.at[0][0] != '.'
                                             ? workspace_project(engine_workspace(request->mount->engine), parts.at[0])
                                             : NULL};
    if (!folder->project ||
        !(folder->manifest = (folder->state = project_state(folder->project, request->arena))->manifest))
        return false;
    folder->model = parts.len > 1 ? manifest_model(folder->manifest, parts.at[1]) : NULL;
    folder->is_model = folder->model && parts.len == 2;
    folder->has_queries = request->node->kind == NODE_REAL;
    bool in_fixture = folder->model && !folder->has_queries;
    folder->reports = parts.len == 1                                    ? project_reports
                      : folder->is_model                                ? model_reports
                      : in_fixture && text_equal(parts.at[2], "status") ? status_reports
                                                                        : no_reports;
    if (in_fixture && text_equal(parts.at[2], "cube"))
        folder->cube_path = text_join(request->arena, (strings){parts.at + 3, parts.len - 3, 0}, "/");
    return true;
}

static bool find_in_cube(struct arena *arena, const struct folder *folder, const char *name, struct virtual *found) {
    strings dimensions = cube_dimensions(arena, folder->model);
    if (cube_is_filter(arena, dimensions, name)) {
        found->kind = NODE_VIRTUAL_FOLDER;
        return true;
    }
    found->stem = output_stem(arena, name, &found->output);
    if (!found->stem || !cube_is_grouping(arena, dimensions, found->stem))
        return false;
    found->cube_path = arena_printf(arena, "%s/%s", folder->cube_path, found->stem);
    return true;
}

static bool has_yielded(const struct request *request, const struct report *report) {
    struct stat status;
    return report->yields_to &&
           backing_stat(request->mount, request_child_path(request, report->yields_to), &status) == 0 &&
           S_ISREG(status.st_mode);
}

static bool find_in(const struct request *request, const struct folder *folder, const char *name,
                    struct virtual *found) {
    struct arena *arena = request->arena;
    for (const struct report *report = folder->reports; report->name; report++) {
        if (text_equal(report->name, name) && !has_yielded(request, report)) {
            found->report = report;
            found->stem = name;
            return true;
        }
    }
    for (size_t i = 0; folder->is_model && i < COUNT_OF(model_fixtures); i++) {
        if (text_equal(model_fixtures[i].name, name)) {
            found->kind = model_fixtures[i].kind;
            return true;
        }
    }
    if (folder->cube_path)
        return find_in_cube(arena, folder, name, found);
    const char *stem = folder->has_queries ? output_stem(arena, name, &found->output) : NULL;
    found->stem = found->sql_name = stem ? sql_name_for(arena, stem) : NULL;
    return found->sql_name;
}

bool virtual_find(const struct request *request, const char *name, struct virtual *found) {
    struct folder folder;
    if (!place_folder(request, &folder))
        return false;
    *found = (struct virtual){NODE_OUTPUT, folder.project,
                              project_inputs_version(folder.state, ALL_TABLES) ^ (uint64_t)folder.state->revision,
                              folder.manifest->rules_name_groups,
                              .model = folder.model ? arena_text(request->arena, folder.model->name) : NULL};
    bool exists = find_in(request, &folder, name, found);
    return exists;
}

ino_t virtual_inode(const char *path) {
    return XXH3_64bits(path, strlen(path)) >> 2 | (ino_t)1 << 62;
}

struct lister {
    const struct request *request;
    struct arena *arena;
    entries *listing;
    struct map taken;
};

static void add(struct lister *lister, const char *name, mode_t type) {
    if (!map_get(&lister->taken, name))
        PUSH(lister->arena, *lister->listing,
             (struct entry){arena_text(lister->arena, name), virtual_inode(request_child_path(lister->request, name)),
                            type});
    map_put(&lister->taken, name, name);
}

static void add_outputs(struct lister *lister, const struct folder *folder, const char *stem) {
    struct arena *arena = lister->request->arena;
    strings listed =
        folder->manifest->def ? folder->manifest->def->settings.listed_formats : text_split(arena, "csv", " ");
    EACH (suffix, listed)
        add(lister, arena_printf(arena, "%s.%s", stem, *suffix), S_IFREG);
    add(lister, output_name(arena, stem, OUTPUT_PLAN), S_IFREG);
    add(lister, output_name(arena, stem, OUTPUT_ERROR), S_IFREG);
}

static strings dimensions_to_list(const struct request *request, const struct folder *folder) {
    if (!folder->model)
        return (strings){0};
    if (!folder->manifest->has_rules || request->user == geteuid())
        return cube_dimensions(request->arena, folder->model);
    struct error ignored;
    struct principal reader = request_principal(request, folder->manifest->rules_name_groups);
    struct snapshot *snapshot = project_snapshot(folder->project, ALL_TABLES, NULL, &ignored);
    const struct snapshot *seen = snapshot ? access_restrict(request->arena, snapshot, &reader, &ignored) : NULL;
    const struct model_coverage *coverage = seen ? snapshot_coverage(seen, folder->model->name) : NULL;
    strings names = coverage ? cube_dimensions_seen(request->arena, seen->bound, coverage->model) : (strings){0};
    snapshot_release(snapshot);
    return names;
}

void virtual_list(const struct request *request, struct arena *arena, entries *listing) {
    struct folder folder;
    if (!place_folder(request, &folder))
        return;
    struct lister lister = {request, arena, listing, {.arena = request->arena}};
    size_t real_count = listing->len;
    EACH (entry, *listing)
        map_put(&lister.taken, entry->name, entry->name);
    for (const struct report *report = folder.reports; report->name; report++)
        if ((report->explain != problems_of_acl || folder.manifest->has_rules) && !has_yielded(request, report))
            add(&lister, report->name, S_IFREG);
    for (size_t i = 0; folder.is_model && i < COUNT_OF(model_fixtures); i++)
        add(&lister, model_fixtures[i].name, model_fixtures[i].kind == NODE_CTL ? S_IFREG : S_IFDIR);
    strings dimensions = folder.cube_path ? dimensions_to_list(request, &folder) : (strings){0};
    EACH (dimension, dimensions)
        add(&lister, output_name(request->arena, *dimension, 0), S_IFREG);
    for (size_t i = 0; i < real_count; i++) {
        const char *stem = S_ISREG(listing->at[i].type) ? results_stem(request->arena, listing->at[i].name) : NULL;
        if (stem)
            add_outputs(&lister, &folder, stem);
    }
}
