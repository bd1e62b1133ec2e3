#include "engine/engine.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/exec/spark/spark.h"
#include "engine/query/bound_statement.h"
#include "engine/query/recorder.h"
#include "engine/query/redis.h"
#include "engine/query/results.h"
#include "engine/query/run.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { ATTEMPTS = 3, MOST_CACHED_BYTES = 256 << 20, INDEX_QUERIES_A_THREAD = 8 };

struct engine {
    struct workspace *workspace;
    struct recorder *recorder;
    struct native *native;
    struct sparks *sparks;
    struct results *results;
    struct redis *redis; /* or NULL */
    struct gate source_gate, index_gate;
};

struct engine *engine_open(const char *workspace_folder, struct workspace_options options, struct error *err) {
    struct redis *redis = options.redis ? redis_new(options.redis, err) : NULL;
    struct workspace *workspace = redis || !options.redis ? workspace_open(workspace_folder, options, err) : NULL;
    if (!workspace) {
        redis_free(redis);
        return NULL;
    }
    struct engine *engine = heap_alloc(sizeof *engine);
    *engine = (struct engine){.workspace = workspace,
                              .recorder = recorder_start(workspace->catalog, workspace->options.follows),
                              .sparks = sparks_new(workspace->builders_store),
                              .redis = redis};
    size_t threads = options.threads ? options.threads : (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    engine->native = native_new(workspace->options.memory / 5, threads);
    engine->results = results_new(MIN(workspace->options.memory / 20, MOST_CACHED_BYTES));
    gate_init(&engine->source_gate, MAX(threads, 4));
    gate_init(&engine->index_gate, threads * INDEX_QUERIES_A_THREAD);
    return engine;
}

void engine_close(struct engine *engine) {
    if (!engine)
        return;
    recorder_stop(engine->recorder);
    redis_free(engine->redis);
    results_free(engine->results);
    native_free(engine->native);
    sparks_free(engine->sparks);
    workspace_close(engine->workspace);
    gate_destroy(&engine->source_gate);
    gate_destroy(&engine->index_gate);
    free(engine);
}

struct workspace *engine_workspace(const struct engine *engine) {
    return engine->workspace;
}

struct sparks *engine_sparks(const struct engine *engine) {
    return engine->sparks;
}

struct recorder *engine_recorder(const struct engine *engine) {
    return engine->recorder;
}

static bool sources_unchanged(const struct plan *plan, struct error *err) {
    EACH (scanned, plan->scanned)
        if ((scanned->table->problem && scanned->table->problem->code == ESTALE) ||
            !files_unchanged(scanned->files, err))
            return false;
    return true;
}

static bool cuboids_are_intact(const struct snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->bound->models.len; i++)
        if (snapshot->coverages[i] && !coverage_is_intact(snapshot->coverages[i]))
            return false;
    return true;
}

/* Whether another attempt may do better. A source that never stops changing is answered as it was read. */
static bool calls_for_retry(struct run *run, struct project *project, bool ok, struct error *err) {
    struct error stale;
    if (!ok && err->cause == CAUSE_DATABASE_BROKEN) { /* by a fault of DuckDB's, in any query */
        project_reset(project);
        return true;
    }
    if (cancel_fired(run->cancel))
        return false;
    if ((!ok && err->code == ESTALE) || !sources_unchanged(&run->plan, &stale)) {
        project_doubt(project, TABLES_IN(run->tokens));
        return true;
    }
    if (!run->plan.route)
        return false;
    if (!ok && run->answer->outcome->plan.executor == EXECUTOR_SPARK) {
        run->indexes_barred = (struct refusal){REFUSED_AFTER_FAILURE, "Spark's partial results could not be merged"};
        return true;
    }
    if (ok || !run->plan.indexes.len || !run->answer->seconds[TIMING_EXECUTE] || err->code == EFBIG)
        return false;
    /* A cuboid may be damaged; or the query's own error may arise on rows that only a cuboid has. The source decides.
     */
    log_line(LOG_INFO, "%s failed: %s", run->plan.indexes.at[0], err->message);
    run->indexes_barred = (struct refusal){REFUSED_AFTER_FAILURE, arena_printf(run->arena, "reading %s failed: %s",
                                                                               run->plan.indexes.at[0], err->message)};
    if (err->code == EIO || !cuboids_are_intact(run->snapshot))
        project_reset(project);
    return !run->hints.require_index && run->snapshot->bound->def->settings.pushdown && !run->plan.as_built;
}

static void name_file(const struct query_request *request, struct error *err) {
    if (request->file && !err->file[0])
        error_in_file(err, request->file);
}

static void fail_request(const struct query_request *request, struct answer *answer, struct error *err) {
    name_file(request, err);
    outcome_fail(answer->outcome, err);
}

static void apply_settings(const struct run *run, struct outcome *outcome) {
    const struct settings *settings = &run->snapshot->bound->def->settings;
    bool is_limited = settings->default_limit && !run->hints.no_limit;
    outcome->result.header.time_zone = arena_text(outcome->arena, settings->time_zone);
    outcome->result.limits = (struct result_limits){
        .default_rows = is_limited ? (size_t)settings->default_limit : SIZE_MAX, .most_mb = settings->max_result_mb};
    outcome->guards_formulas = settings->guard_formulas;
}

static bool use_snapshot(const struct query_request *request, struct run *run, const struct snapshot *snapshot,
                         struct error *err) {
    if (request->reader && !(snapshot = access_restrict(run->arena, snapshot, request->reader, err)))
        return false;
    run->snapshot = snapshot;
    run->plan = (struct plan){0};
    run->context = arena_printf(run->arena, "%" PRIu64 " %s %s/%s/%s/%s\n", snapshot_bindings_serial(snapshot),
                                snapshot_stamp(run->arena, snapshot, TABLES_IN(run->tokens)), snapshot->bound->rights,
                                project_name(request->project), request->model ? request->model : "",
                                text_join(run->arena, run->hints.model_priority, "/"));
    apply_settings(run, run->answer->outcome);
    return true;
}

/* Whether the answer is that of the first snapshot. */
static bool run_until_settled(const struct query_request *request, struct run *run, struct error *err) {
    struct snapshot *later = NULL;
    bool ok = run_query(run, err);
    int attempts = 1;
    for (; attempts < ATTEMPTS && calls_for_retry(run, request->project, ok, err); attempts++) {
        result_discard_rows(&run->answer->outcome->result);
        snapshot_release(later);
        later = project_snapshot(request->project, TABLES_IN(run->tokens), run->cancel, err);
        if (!(ok = later && use_snapshot(request, run, later, err)))
            break;
        ok = run_query(run, err);
    }
    snapshot_release(later);
    if (!ok)
        fail_request(request, run->answer, err);
    return attempts == 1;
}

/* The context's first word means nothing to another process. */
static const char *shared_key(const struct run *run) {
    return digest_of(run->arena,
                     arena_printf(run->arena, VERSION "%s%s", strchr(run->context, ' '), run->tokens->text));
}

static struct outcome *fetch_shared(struct engine *engine, const char *key, const struct run *run) {
    struct outcome *found = outcome_new(engine->workspace->scratch);
    apply_settings(run, found);
    if (redis_fetch(engine->redis, key, found))
        return found;
    outcome_release(found);
    return NULL;
}

static void answer_on(struct engine *engine, const struct query_request *request, struct run *run) {
    struct answer *answer = run->answer;
    struct error err;
    if (run->hints.no_cache) {
        run_until_settled(request, run, &err);
        return;
    }
    const char *key = digest_of(run->arena, arena_printf(run->arena, "%s%s", run->context, run->tokens->text));
    bool claimed = false;
    struct outcome *cached = results_find(engine->results, key, run->cancel, &claimed);
    const char *shared = claimed && engine->redis ? shared_key(run) : NULL;
    if (shared)
        cached = fetch_shared(engine, shared, run);
    if (cached) {
        outcome_release(answer->outcome);
        answer->outcome = cached;
        answer->is_cached = true;
    }
    bool fits_key = cached || run_until_settled(request, run, &err);
    if (shared && fits_key && !cached && !answer->outcome->failure && !answer->outcome->varies)
        redis_store(engine->redis, shared, answer->outcome);
    if (claimed)
        results_settle(engine->results, key, fits_key ? answer->outcome : NULL);
}

struct answer *engine_ask(struct engine *engine, const struct query_request *request) {
    double started = clock_seconds();
    struct cancel cancel = {.parent = request->cancel};
    struct tokens tokens;
    struct error err;
    struct answer *answer = answer_new(outcome_new(engine->workspace->scratch));
    struct run run = {.arena = arena_new(),
                      .home_model = request->model,
                      .user = request->reader ? request->reader->user : geteuid(),
                      .native = engine->native,
                      .sparks = engine->sparks,
                      .tokens = &tokens,
                      .cancel = &cancel,
                      .source_gate = &engine->source_gate,
                      .index_gate = &engine->index_gate,
                      .answer = answer,
                      .step_began = started};
    const struct project_state *state = project_state(request->project, run.arena);
    double timeout = state->tables ? state->manifest->def->settings.timeout_seconds : 0;
    cancel.deadline = timeout > 0 ? started + timeout : 0;
    bool ok = statement_tokenize(run.arena, request->sql, request->size, &tokens, &err);
    run_end_step(&run, TIMING_PARSE);
    struct snapshot *snapshot =
        ok ? project_snapshot_from(request->project, state, TABLES_IN(&tokens), &cancel, &err) : NULL;
    run_end_step(&run, TIMING_BIND);
    if ((ok = snapshot))
        run.hints = hints_read(run.arena, &tokens);
    if (ok && use_snapshot(request, &run, snapshot, &err))
        answer_on(engine, request, &run);
    else
        fail_request(request, answer, &err);
    if (answer->outcome->failure && answer->outcome->failure->code == ETIMEDOUT)
        error_hint(answer->outcome->failure, "the limit is settings.timeout_seconds in project.json, now %g%s", timeout,
                   snapshot ? "" : "; it includes reading new source files, which cuboidfs check does without one");
    snapshot_release(snapshot);
    if (request->format && !answer->outcome->failure)
        outcome_bytes(answer->outcome, request->format, &err);
    run_end_step(&run, TIMING_ENCODE);
    arena_free(run.arena);
    answer->total_seconds = clock_seconds() - started;
    recorder_add(
        engine->recorder,
        (struct query_record){project_name(request->project), request->model, .user = run.user, .sql = request->sql},
        request->size, answer);
    return answer;
}

bool engine_check(const struct query_request *request, struct error *err) {
    struct arena *arena = arena_new();
    struct snapshot *snapshot = project_snapshot(request->project, ALL_TABLES, request->cancel, err);
    struct tokens tokens;
    struct bound_statement statement;
    bool ok = snapshot && statement_tokenize(arena, request->sql, request->size, &tokens, err) &&
              statement_bind((struct db_call){.db = snapshot->bound->binder, .arena = arena, .err = err},
                             snapshot->bound, request->model, &tokens, &statement);
    if (!ok)
        name_file(request, err);
    snapshot_release(snapshot);
    arena_free(arena);
    return ok;
}
