#include "engine/project/workspace.h"

#include "base/file.h"
#include "base/log.h"
#include "base/map.h"
#include "base/text.h"
#include "engine/project/project.h"
#include "engine/project/scratch.h"
#include "meta/exchange.h"

#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

/* A project that is awake holds about a fifth of this. */
enum { MEMORY_FOR_A_PROJECT = 40 << 20, FEWEST_AWAKE = 4 };

struct open_workspace {
    struct workspace shown;
    struct scratch scratch;
    char followed[128];   /* the fingerprint of the export that was last imported */
    pthread_mutex_t lock; /* guards all below */
    struct arena *arena;
    struct map projects;
};

static struct workspace_options with_defaults(struct arena *arena, const char *folder,
                                              struct workspace_options options) {
    options.state = options.state ? arena_text(arena, options.state) : path_join(arena, folder, STORE_FOLDER);
    options.mountpoint = arena_text(arena, options.mountpoint);
    options.follows = arena_text(arena, options.follows);
    options.cluster.store = arena_text(arena, options.cluster.store);
    if (!options.memory)
        options.memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE) / 2;
    return options;
}

static bool claim_scratch(struct open_workspace *opened, struct error *err) {
    struct workspace *workspace = &opened->shown;
    bool in_store = catalog_is_writable(workspace->catalog, err) &&
                    scratch_claim(opened->arena, workspace->options.state, &opened->scratch, err);
    if (!in_store && !scratch_claim_elsewhere(opened->arena, &opened->scratch, err))
        return false;
    workspace->scratch = opened->scratch.folder;
    return true;
}

struct workspace *workspace_open(const char *folder, struct workspace_options options, struct error *err) {
    struct arena *arena = arena_new();
    struct open_workspace *opened = NEW(arena, struct open_workspace);
    *opened = (struct open_workspace){.lock = PTHREAD_MUTEX_INITIALIZER, .arena = arena, .projects.arena = arena};
    options = with_defaults(arena, folder, options);
    opened->shown = (struct workspace){.folder = arena_text(arena, folder),
                                       .options = options,
                                       .catalog = cluster_allows_state(options.state, options.cluster.store, err)
                                                      ? catalog_open(options.state, err)
                                                      : NULL,
                                       .builders_store = options.follows ? options.follows : options.state,
                                       .notifier = notifier_open()};
    if (!opened->shown.catalog || !claim_scratch(opened, err) ||
        (options.cluster.store &&
         !(opened->shown.cluster = cluster_open(options.cluster, opened->shown.catalog, err)))) {
        workspace_close(&opened->shown);
        return NULL;
    }
    if (options.follows)
        workspace_follow(&opened->shown);
    return &opened->shown;
}

void workspace_close(struct workspace *workspace) {
    struct open_workspace *opened = (struct open_workspace *)workspace;
    if (!opened)
        return;
    size_t cursor = 0;
    for (struct project *project; (project = map_next(&opened->projects, &cursor));)
        project_free(project);
    cluster_close(workspace->cluster);
    notifier_close(workspace->notifier);
    if (workspace->scratch)
        scratch_release(&opened->scratch);
    catalog_close(workspace->catalog);
    arena_free(opened->arena);
}

static bool holds_project(struct arena *arena, const struct workspace *workspace, const char *name) {
    const char *folder = path_join(arena, workspace->folder, name);
    struct stat status;
    return lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) &&
           lstat(path_join(arena, folder, "project.json"), &status) == 0;
}

strings workspace_project_names(struct workspace *workspace, struct arena *arena) {
    strings names = {0}, projects = {0};
    struct error ignored;
    folder_list(arena, workspace->folder, &names, &ignored);
    EACH (name, names)
        if (holds_project(arena, workspace, *name))
            PUSH(arena, projects, *name);
    return projects;
}

struct project *workspace_project(struct workspace *workspace, const char *name) {
    struct open_workspace *opened = (struct open_workspace *)workspace;
    pthread_mutex_lock(&opened->lock);
    struct project *project = map_get(&opened->projects, name);
    struct arena *passing = project ? NULL : arena_new();
    if (!project && holds_project(passing, workspace, name)) {
        project = project_new(workspace, name);
        map_put(&opened->projects, project_name(project), project);
    }
    pthread_mutex_unlock(&opened->lock);
    arena_free(passing);
    return project;
}

/* How many more may wake. */
static ptrdiff_t find_room(struct workspace *workspace, struct project **longest_unused) {
    struct open_workspace *opened = (struct open_workspace *)workspace;
    ptrdiff_t room = (ptrdiff_t)MAX(workspace->options.memory / MEMORY_FOR_A_PROJECT, FEWEST_AWAKE);
    double earliest = INFINITY;
    size_t cursor = 0;
    pthread_mutex_lock(&opened->lock);
    for (struct project *project; (project = map_next(&opened->projects, &cursor));) {
        double used_at = project_used_at(project);
        room -= used_at > 0;
        if (used_at > 0 && used_at < earliest) {
            earliest = used_at;
            *longest_unused = project;
        }
    }
    pthread_mutex_unlock(&opened->lock);
    return room;
}

bool workspace_has_room(struct workspace *workspace) {
    return find_room(workspace, &(struct project *){NULL}) > 0;
}

void workspace_make_room(struct workspace *workspace) {
    struct project *longest_unused = NULL;
    while (find_room(workspace, &longest_unused) < 0 && project_rest(longest_unused))
        malloc_trim(0);
}

int64_t workspace_term(const struct workspace *workspace) {
    return workspace->cluster ? cluster_term(workspace->cluster) : !workspace->options.follows;
}

/* A follower that is behind is still right: its cuboids are held against the sources, as anyone's are. */
void workspace_follow(struct workspace *workspace) {
    struct open_workspace *opened = (struct open_workspace *)workspace;
    struct arena *arena = arena_new();
    struct stat status;
    struct error err;
    bool exists = stat(exchange_export_path(arena, workspace->builders_store), &status) == 0;
    const char *now = exists ? file_fingerprint(arena, &status) : opened->followed;
    if (!text_equal(now, opened->followed)) {
        if (exchange_import(workspace->catalog, workspace->builders_store, &err))
            snprintf(opened->followed, sizeof opened->followed, "%s", now);
        else
            log_error(LOG_WARNING, &err);
    }
    arena_free(arena);
}
