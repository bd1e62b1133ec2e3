#include "engine/project/workspace.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/project/scratch.h"
#include "meta/exchange.h"

#include <stdio.h>
#include <unistd.h>

struct open_workspace {
    struct workspace shown;
    struct scratch scratch;
    struct notifier *notifier;
    pthread_mutex_t following; /* guards these two */
    double followed_at;
    char followed[128];   /* the fingerprint of the export that was last imported */
    pthread_mutex_t lock; /* guards all below */
    struct arena *arena;
    struct map projects;
};

struct project {
    struct workspace *workspace;
    const char *name, *folder;

    pthread_mutex_t looking; /* guards these */
    struct watcher *watcher;
    struct manifest *manifest;
    double manifest_expires;
    int64_t revision;
    uint64_t generation;
    _Atomic uint64_t spoilings; /* how often the bound project has been declared unfit */
    char opened_data[64];       /* the data stamp of the latest snapshot */

    pthread_mutex_t opening; /* guards these, and is taken first */
    struct snapshot *snapshot;
    unsigned editions;
    uint64_t spoilings_heeded;
};

struct workspace *workspace_open(const char *folder, struct workspace_options options, struct error *err) {
    struct arena *arena = arena_new();
    struct open_workspace *opened = NEW(arena, struct open_workspace);
    *opened = (struct open_workspace){.notifier = notifier_open(),
                                      .following = PTHREAD_MUTEX_INITIALIZER,
                                      .lock = PTHREAD_MUTEX_INITIALIZER,
                                      .arena = arena,
                                      .projects = {.arena = arena}};
    options.state = options.state ? arena_text(arena, options.state) : path_join(arena, folder, STORE_FOLDER);
    options.mountpoint = arena_text(arena, options.mountpoint);
    if (!options.memory)
        options.memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE) / 2;
    options.follows = arena_text(arena, options.follows);
    const char *builders_store = options.follows ? options.follows : options.state;
    opened->shown =
        (struct workspace){arena_text(arena, folder),  options, catalog_open(options.state, err), builders_store,
                           sparks_new(builders_store), NULL};
    if (opened->shown.catalog && ((catalog_is_writable(opened->shown.catalog, err) &&
                                   scratch_claim(arena, options.state, &opened->scratch, err)) ||
                                  scratch_claim_elsewhere(arena, &opened->scratch, err))) {
        opened->shown.scratch = opened->scratch.folder;
        return &opened->shown;
    }
    workspace_close(&opened->shown);
    return NULL;
}

void workspace_close(struct workspace *workspace) {
    struct open_workspace *opened = (struct open_workspace *)workspace;
    if (!opened)
        return;
    size_t cursor = 0;
    for (struct project *project; (project = map_next(&opened->projects, &cursor));) {
        snapshot_release(project->snapshot);
        manifest_release(project->manifest);
    }
    notifier_close(opened->notifier);
    sparks_free(workspace->sparks);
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
        project = NEW(opened->arena, struct project);
        *project = (struct project){.workspace = workspace,
                                    .name = arena_text(opened->arena, name),
                                    .folder = path_join(opened->arena, workspace->folder, name),
                                    .watcher = watcher_new(opened->notifier),
                                    .looking = PTHREAD_MUTEX_INITIALIZER,
                                    .opening = PTHREAD_MUTEX_INITIALIZER};
        map_put(&opened->projects, project->name, project);
    }
    pthread_mutex_unlock(&opened->lock);
    arena_free(passing);
    return project;
}

struct workspace *project_workspace(const struct project *project) {
    return project->workspace;
}

const char *project_name(const struct project *project) {
    return project->name;
}

struct model_key project_model_key(const struct project *project, const char *model) {
    return (struct model_key){project->workspace->catalog, project->name, model};
}

static struct memo_topic topic_of(const struct project *project) {
    return (struct memo_topic){project->workspace->catalog, project->name, NULL};
}

static struct listing_context listing_context_of(const struct project *project) {
    const struct workspace *workspace = project->workspace;
    return (struct listing_context){project->folder, workspace->options.mountpoint, workspace->builders_store,
                                    .shared = workspace->options.shared};
}

struct listing project_list_files(const struct project *project, struct arena *arena, const struct table_def *def) {
    struct listing_context context = listing_context_of(project);
    context.lists_left_out = true;
    return listing_make(arena, def, &context);
}

static bool is_polled(const struct project *project) {
    return watcher_blind_spot(project->watcher)->why[0];
}

struct blind_spot project_blind_spot(struct project *project) {
    pthread_mutex_lock(&project->looking);
    struct blind_spot spot = *watcher_blind_spot(project->watcher);
    pthread_mutex_unlock(&project->looking);
    return spot;
}

static void look_again(struct project *project) {
    enum { RESTS_FOR_A_LOOK = 200 };
    struct listing_context context = listing_context_of(project);
    context.watch = watcher_add;
    context.watcher = project->watcher;
    double started = clock_seconds();
    watcher_begin(project->watcher);
    watcher_add(project->watcher, project->workspace->folder, false);
    struct manifest *manifest = manifest_read(&context, topic_of(project), project->manifest);
    watcher_end(project->watcher);
    double rest = RESTS_FOR_A_LOOK * (clock_seconds() - started);
    project->generation += !manifest || !project->manifest || !text_equal(manifest->stamp, project->manifest->stamp);
    manifest_release(project->manifest);
    project->manifest = manifest;
    project->manifest_expires =
        started +
        (is_polled(project) ? POLLED_LISTING_SECONDS : MIN(MAX(rest, LEAST_LISTING_SECONDS), MOST_LISTING_SECONDS));
    if (manifest && manifest->forgets_at)
        project->manifest_expires = MIN(project->manifest_expires, manifest->forgets_at);
}

static void read_revision(struct project *project) {
    int64_t revision;
    struct error ignored;
    cuboids_revision(project->workspace->catalog, project->name, &revision,
                     &ignored);                                                     /* this remakes a deleted store */
    if (watcher_add_catalog(project->watcher, project->workspace->options.state)) { /* without the copies of sources */
        project->spoilings++;
        project->generation++;
    }
    if (is_polled(project))
        project->manifest_expires = MIN(project->manifest_expires, clock_seconds() + POLLED_LISTING_SECONDS);
    cuboids_revision(project->workspace->catalog, project->name, &revision, &ignored);
    project->generation += revision != project->revision;
    project->revision = revision;
}

/* A follower that is behind is still right: its cuboids are held against the sources, as anyone's are. */
static void follow(struct open_workspace *opened) {
    pthread_mutex_lock(&opened->following);
    if (clock_seconds() >= opened->followed_at + FOLLOW_SECONDS) {
        struct arena *arena = arena_new();
        struct stat status;
        struct error err;
        const char *now = stat(exchange_export_path(arena, opened->shown.builders_store), &status) == 0
                              ? file_fingerprint(arena, &status)
                              : NULL;
        if (now && !text_equal(now, opened->followed) &&
            exchange_import(opened->shown.catalog, opened->shown.builders_store, &err))
            snprintf(opened->followed, sizeof opened->followed, "%s", now);
        else if (now && !text_equal(now, opened->followed))
            log_error(LOG_WARNING, &err);
        opened->followed_at = clock_seconds();
        arena_free(arena);
    }
    pthread_mutex_unlock(&opened->following);
}

struct manifest *project_manifest(struct project *project, uint64_t *generation) {
    if (project->workspace->options.follows)
        follow((struct open_workspace *)project->workspace);
    pthread_mutex_lock(&project->looking);
    unsigned changed = watcher_drain(project->watcher);
    if (clock_seconds() >= project->manifest_expires)
        changed = CHANGED_FILES | CHANGED_CATALOG;
    if (changed & CHANGED_FILES)
        look_again(project);
    if (changed)
        read_revision(project);
    struct manifest *manifest = project->manifest ? manifest_retain(project->manifest) : NULL;
    if (generation)
        *generation = project->generation;
    pthread_mutex_unlock(&project->looking);
    return manifest;
}

bool project_knows_its_tables(struct project *project) {
    pthread_mutex_lock(&project->looking);
    bool knows = project->manifest &&
                 (!project->manifest->def || text_equal(project->manifest->data_stamp, project->opened_data));
    pthread_mutex_unlock(&project->looking);
    return knows;
}

void project_doubt(struct project *project, bool thoroughly) {
    pthread_mutex_lock(&project->looking);
    project->manifest_expires = 0;
    project->generation += thoroughly;
    project->spoilings += thoroughly;
    pthread_mutex_unlock(&project->looking);
}

static struct bound_project *edition_for(struct project *project, struct manifest *manifest, bool spoiled,
                                         const struct cancel *cancel, struct error *err) {
    if (!spoiled && project->snapshot && text_equal(project->snapshot->bound->manifest->stamp, manifest->stamp))
        return bound_project_retain(project->snapshot->bound);
    const struct workspace *workspace = project->workspace;
    struct arena *arena = arena_new();
    struct db_options limits = {
        .memory = workspace->options.memory / 2,
        .threads = workspace->options.threads,
        .spill_folder = arena_printf(arena, "%s/%s-%u", workspace->scratch, project->name, project->editions++)};
    struct bound_project *bound =
        folder_make(workspace->scratch, 0700, err)
            ? bound_project_open(manifest, topic_of(project),
                                 (struct edition_folders){workspace->builders_store, workspace->scratch}, limits,
                                 cancel, err)
            : NULL;
    arena_free(arena);
    return bound;
}

static struct snapshot *take_snapshot(struct project *project, struct bound_project *bound, uint64_t generation,
                                      struct error *err) {
    struct arena *arena = arena_new();
    struct snapshot *snapshot = NEW(arena, struct snapshot);
    *snapshot = (struct snapshot){
        1, arena, bound, generation, 0, NEW_ARRAY(arena, const struct model_coverage *, bound->models.len)};
    cuboids_revision(project->workspace->catalog, project->name, &snapshot->revision, err);
    for (size_t i = 0; i < bound->models.len; i++) {
        const struct model_entry *entry = &bound->models.at[i];
        if (entry->model && !(snapshot->coverages[i] =
                                  coverage_load(arena, project_model_key(project, entry->name), entry->model, err))) {
            snapshot_release(snapshot);
            return NULL;
        }
    }
    return snapshot;
}

static bool catch_up(struct project *project, struct manifest *manifest, uint64_t generation,
                     const struct cancel *cancel, struct error *err) {
    if (!manifest)
        return fail(err, ENOENT, "%s has no project.json", project->name);
    if (!manifest->def) {
        *err = *manifest->problem;
        return false;
    }
    if (project->snapshot && project->snapshot->generation >= generation)
        return true;
    uint64_t spoilings = project->spoilings;
    struct bound_project *bound = edition_for(project, manifest, spoilings != project->spoilings_heeded, cancel, err);
    struct snapshot *snapshot = bound ? take_snapshot(project, bound, generation, err) : NULL;
    if (!snapshot)
        return false;
    project->spoilings_heeded = spoilings;
    snapshot_release(project->snapshot);
    project->snapshot = snapshot;
    pthread_mutex_lock(&project->looking);
    snprintf(project->opened_data, sizeof project->opened_data, "%s", manifest->data_stamp);
    pthread_mutex_unlock(&project->looking);
    return true;
}

/* It takes over the look. Another thread may be reading a large source. */
static struct snapshot *snapshot_of(struct project *project, struct manifest *manifest, uint64_t generation,
                                    const struct cancel *cancel, struct error *err) {
    struct snapshot *snapshot = NULL;
    if (cancel_lock(cancel, &project->opening, err)) {
        snapshot = catch_up(project, manifest, generation, cancel, err) ? project->snapshot : NULL;
        if (snapshot)
            snapshot->references++;
        pthread_mutex_unlock(&project->opening);
    }
    manifest_release(manifest);
    return snapshot;
}

struct snapshot *project_snapshot(struct project *project, const struct cancel *cancel, struct error *err) {
    uint64_t generation;
    struct manifest *manifest = project_manifest(project, &generation);
    return snapshot_of(project, manifest, generation, cancel, err);
}

struct snapshot *project_snapshot_in_time(struct project *project, struct cancel *cancel, double *timeout,
                                          struct error *err) {
    uint64_t generation;
    struct manifest *manifest = project_manifest(project, &generation);
    *timeout = manifest && manifest->def ? manifest->def->settings.timeout_seconds : 0;
    cancel->deadline = *timeout > 0 ? clock_seconds() + *timeout : 0;
    return snapshot_of(project, manifest, generation, cancel, err);
}

void snapshot_release(struct snapshot *snapshot) {
    if (!snapshot || --snapshot->references)
        return;
    struct bound_project *bound = snapshot->bound;
    arena_free(snapshot->arena);
    bound_project_release(bound);
}

const struct model_coverage *snapshot_coverage(const struct snapshot *snapshot, const char *model) {
    const struct model_entry *entry = bound_model(snapshot->bound, model);
    return entry ? snapshot->coverages[entry - snapshot->bound->models.at] : NULL;
}
