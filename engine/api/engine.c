#include "engine/api/tuning.h"

#include "base/file.h"
#include "base/log.h"
#include "engine/api/control.h"

static struct workspace *open_workspace(const char *folder, struct engine_options options, struct error *err) {
    struct workspace_options own = {.state = options.state,
                                    .users = options.users,
                                    .memory = options.memory,
                                    .threads = options.threads,
                                    .follows = options.follows,
                                    .cluster = options.cluster,
                                    .shared = options.shared,
                                    .mountpoint = options.mountpoint};
    return workspace_open(folder, own, err);
}

/* All that can fail. */
static struct engine *open_parts(const char *folder, struct engine_options options, struct error *err) {
    struct engine *engine = heap_alloc(sizeof *engine);
    if ((!options.redis || (engine->redis = redis_new(options.redis, err))) &&
        (engine->workspace = open_workspace(folder, options, err)))
        return engine;
    engine_close(engine);
    return NULL;
}

struct engine *engine_open(const char *workspace, struct engine_options options, struct error *err) {
    struct engine *engine = open_parts(workspace, options, err);
    if (engine) {
        engine->sparks = sparks_new(engine->workspace->builders_store);
        engine->queries = query_service_start(engine->workspace, engine->sparks, engine->redis);
        engine->catalogs = postgres_catalogs_new();
    }
    if (!engine || !engine->workspace->cluster || cluster_start(engine->workspace->cluster, err))
        return engine;
    engine_close(engine);
    return NULL;
}

bool engine_try_open(const char *workspace, struct engine_options options, struct arena *arena,
                     struct store_facts *store, struct error *err) {
    struct engine *engine = open_parts(workspace, options, err);
    if (!engine)
        return false;
    store->path = arena_text(arena, engine->workspace->options.state);
    store->is_writable = catalog_is_writable(engine->workspace->catalog, &store->why_not);
    engine_close(engine);
    return true;
}

/* The node that sent it has held it against the rules, but may have a workspace that is ahead of ours. A refusal is
 * recorded as a job. */
static void obey(void *context, struct request_to_builder request) {
    struct engine *engine = context;
    struct arena *arena = arena_new();
    struct error err;
    const struct session *session = session_open(engine, arena, request.project, principal_of_process(), &err);
    if (!session)
        job_record_refusal((struct model_key){engine->workspace->catalog, request.project, request.model},
                           request.lines, &err);
    else if (!control_submit(session, request.model, request.lines, strlen(request.lines), &err))
        log_line(LOG_INFO, "%s/%s: a command from another node: %s", request.project, request.model, err.message);
    arena_free(arena);
}

bool engine_start_background(struct engine *engine, struct error *err) {
    query_service_start_background(engine->queries);
    bool ok = (engine->refresher = refresher_start(engine->workspace, err)) &&
              (engine->warmer = warmer_start(engine->workspace, engine->queries, err)) &&
              (engine->scheduler = scheduler_start(engine->workspace, engine->sparks, err)) &&
              (engine->workspace->options.follows || ((engine->tuner = auto_tuner_start(engine, err)) &&
                                                      (engine->intakes = intakes_start(engine->workspace, err))));
    if (ok && engine->workspace->cluster)
        cluster_obey(engine->workspace->cluster, (struct obedience){engine, obey});
    return ok;
}

void engine_await_warmth(struct engine *engine, double seconds) {
    warmer_await(engine->warmer, seconds);
}

void engine_close(struct engine *engine) {
    if (!engine)
        return;
    if (engine->workspace && engine->workspace->cluster)
        cluster_obey(engine->workspace->cluster, (struct obedience){0});
    intakes_stop(engine->intakes);
    auto_tuner_stop(engine->tuner);
    warmer_stop(engine->warmer);
    refresher_stop(engine->refresher);
    scheduler_stop(engine->scheduler);
    query_service_stop(engine->queries);
    postgres_catalogs_free(engine->catalogs);
    redis_free(engine->redis);
    if (engine->sparks)
        sparks_free(engine->sparks);
    workspace_close(engine->workspace);
    free(engine);
}

const char *engine_folder(const struct engine *engine) {
    return engine->workspace->folder;
}

bool engine_may_read(const struct engine *engine, const char *path, struct error *err) {
    struct arena *arena = arena_new();
    bool ok = path_resolve(arena, path, engine->workspace->options.mountpoint, NULL, err);
    arena_free(arena);
    return ok;
}

bool engine_reaches_store(struct engine *engine, struct error *err) {
    return !engine->workspace->cluster || cluster_reaches_store(engine->workspace->cluster, err);
}

bool engine_cluster_facts(struct engine *engine, struct cluster_facts *facts) {
    if (engine->workspace->cluster)
        *facts = cluster_facts(engine->workspace->cluster);
    return engine->workspace->cluster;
}

struct query_counts engine_query_counts(struct engine *engine) {
    return recorder_counts(query_service_recorder(engine->queries));
}

stream_facts_list engine_stream_facts(struct engine *engine, struct arena *arena) {
    stream_facts_list all = {0};
    strings names = workspace_project_names(engine->workspace, arena);
    EACH (name, names) {
        struct project *project = workspace_project(engine->workspace, *name);
        const struct project_state *state = project ? project_state(project, arena) : NULL;
        struct snapshot *snapshot = state && state->tables && state->manifest->def->has_streams
                                        ? project_snapshot_from(project, state, NO_TABLES, NULL, &(struct error){0})
                                        : NULL;
        for (size_t i = 0; snapshot && i < snapshot->bound->def->tables.len; i++)
            if (table_def_grows(snapshot->bound->tables[i]->def) && snapshot->marks[i].serial)
                PUSH(arena, all, status_stream_facts(arena, snapshot, snapshot->bound->tables[i]));
        snapshot_release(snapshot);
    }
    return all;
}

strings engine_project_names(struct engine *engine, struct arena *arena) {
    return workspace_project_names(engine->workspace, arena);
}

const char *engine_duckdb_version(void) {
    return duckdb_library_version();
}
