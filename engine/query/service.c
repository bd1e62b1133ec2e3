#include "engine/query/service.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/query/bound_statement.h"
#include "engine/query/pacer.h"
#include "engine/query/results.h"
#include "engine/query/run.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { ATTEMPTS = 3, MOST_CACHED_BYTES = 256 << 20, INDEX_QUERIES_A_THREAD = 8 };

struct query_service {
    struct workspace *workspace;
    struct sparks *sparks;
    struct redis *redis; /* or NULL */
    struct recorder *recorder;
    struct native *native;
    struct results *results;
    struct pacer *pacer; /* NULL without a background */
    struct gate source_gate, index_gate;
};

struct query_service *query_service_start(struct workspace *workspace, struct sparks *sparks, struct redis *redis) {
    struct workspace_options options = workspace->options;
    size_t threads = options.threads ? options.threads : (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    struct query_service *service = heap_alloc(sizeof *service);
    *service = (struct query_service){.workspace = workspace,
                                      .sparks = sparks,
                                      .redis = redis,
                                      .recorder = recorder_start(workspace->catalog, options.follows),
                                      .native = native_new(options.memory / 5, threads),
                                      .results = results_new(MIN(options.memory / 20, MOST_CACHED_BYTES))};
    gate_init(&service->source_gate, MAX(threads, 4));
    gate_init(&service->index_gate, threads * INDEX_QUERIES_A_THREAD);
    return service;
}

void query_service_start_background(struct query_service *service) {
    native_start_prefetching(service->native);
    service->pacer = pacer_start(service);
}

void query_service_stop(struct query_service *service) {
    if (!service)
        return;
    pacer_stop(service->pacer);
    recorder_stop(service->recorder);
    results_free(service->results);
    native_free(service->native);
    gate_destroy(&service->source_gate);
    gate_destroy(&service->index_gate);
    free(service);
}

struct recorder *query_service_recorder(const struct query_service *service) {
    return service->recorder;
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
    if (cancel_fired(run->cancel) || run->is_rehearsal)
        return false;
    if ((!ok && err->code == ESTALE) || !sources_unchanged(&run->plan, &stale))
        return project_doubt(project, TABLES_IN(run->tokens), run->cancel, &stale);
    if (!run->plan.route)
        return false;
    enum executor executor = run->answer->outcome->plan.executor;
    if (!ok && (executor == EXECUTOR_SPARK || executor == EXECUTOR_TRINO)) {
        run->indexes_barred =
            (struct refusal){.code = REFUSED_AFTER_FAILURE,
                             .text = executor == EXECUTOR_SPARK ? "Spark's partial results could not be merged"
                                                                : "Trino's partial results could not be merged"};
        return true;
    }
    if (ok || !run->plan.indexes.len || !(run->answer->seconds[TIMING_EXECUTE] || run->lacks_cuboids) ||
        err->code == EFBIG)
        return false;
    /* A cuboid may be damaged, or the query's own error may arise on rows that only a cuboid has. */
    log_line(LOG_INFO, "%s failed: %s", run->plan.indexes.at[0], err->message);
    run->indexes_barred = (struct refusal){
        .code = REFUSED_AFTER_FAILURE,
        .text = arena_printf(run->arena, "reading %s failed: %s", run->plan.indexes.at[0], err->message)};
    if (!run->lacks_cuboids && (err->code == EIO || !cuboids_are_intact(run->snapshot)))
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
    if (run->row_limit)
        outcome->result.limits.default_rows = MIN(outcome->result.limits.default_rows, run->row_limit);
    outcome->guards_formulas = settings->guard_formulas;
}

static bool use_snapshot(const struct query_request *request, struct run *run, const struct snapshot *snapshot,
                         struct error *err) {
    if (!(snapshot = access_restrict(run->arena, snapshot, &request->reader, err)))
        return false;
    run->snapshot = snapshot;
    run->plan = (struct plan){0};
    run->answer->as_of_ms = snapshot_as_of(run->arena, snapshot, TABLES_IN(run->tokens), run->asked_at_ms);
    struct stamp stamp = snapshot_stamp(run->arena, snapshot, TABLES_IN(run->tokens));
    run->streams_version = stamp.of_streams;
    run->context =
        arena_printf(run->arena, "%" PRIu64 " %s %s/%s/%s/%s/%zu\n", snapshot_bindings_serial(snapshot), stamp.text,
                     snapshot->bound->rights, project_name(request->project), request->model ? request->model : "",
                     text_join(run->arena, run->hints.model_priority, "/"), run->row_limit);
    apply_settings(run, run->answer->outcome);
    return true;
}

/* Whether the answer is that of the first snapshot. */
static bool run_until_settled(const struct query_request *request, struct run *run, struct error *err) {
    struct snapshot *later = NULL;
    bool is_restricted = bound_is_restricted(run->snapshot->bound), ok = run_query(run, err);
    int attempts = 1;
    for (; attempts < ATTEMPTS && calls_for_retry(run, request->project, ok, err); attempts++) {
        if (run->answer->outcome->result.offered) {
            ok = ok && fail(err, ESTALE, "a source changed while its rows were being sent; ask again");
            break;
        }
        result_discard_rows(&run->answer->outcome->result);
        snapshot_release(later);
        later = project_snapshot(request->project, TABLES_IN(run->tokens), run->cancel, err);
        if (!(ok = later && use_snapshot(request, run, later, err)))
            break;
        is_restricted |= bound_is_restricted(run->snapshot->bound);
        ok = run_query(run, err);
    }
    struct profile *profile = &run->answer->outcome->profile;
    EACH (each, profile->operators) /* one may run before the reader's rule does */
        each->rows = is_restricted ? -1 : each->rows;
    snapshot_release(later);
    if (!ok)
        fail_request(request, run->answer, err);
    return attempts == 1;
}

/* The context's first word means nothing to another process. */
static const char *shared_key(const struct run *run) {
    return digest_of(run->arena, arena_printf(run->arena, VERSION "%" PRIx64 "%s%s", run->streams_version,
                                              strchr(run->context, ' '), run->tokens->text));
}

static struct outcome *fetch_shared(struct query_service *service, const char *key, const struct run *run) {
    struct outcome *found = outcome_new(service->workspace->scratch);
    apply_settings(run, found);
    if (redis_fetch(service->redis, key, found))
        return found;
    outcome_release(found);
    return NULL;
}

static void answer_on(struct query_service *service, const struct query_request *request, struct run *run) {
    struct answer *answer = run->answer;
    struct error err;
    if (run->hints.no_cache || run->explain) {
        run_until_settled(request, run, &err);
        if (run->explain && !answer->outcome->failure)
            explain_outcome(answer->outcome, run->explain, run->route_refusal);
        return;
    }
    struct result_key key = {.text = digest_of(run->arena, CONCAT(run->arena, run->context, run->tokens->text)),
                             .version = run->streams_version};
    bool claimed = false;
    struct outcome *cached = results_find(service->results, key, run->cancel, &claimed);
    const char *shared = claimed && service->redis ? shared_key(run) : NULL;
    if (shared)
        cached = fetch_shared(service, shared, run);
    if (cached) {
        outcome_release(answer->outcome);
        answer->outcome = cached;
        answer->is_cached = true;
    }
    bool fits_key = cached || run_until_settled(request, run, &err);
    if (shared && fits_key && !cached && !answer->outcome->failure && !answer->outcome->varies)
        redis_store(service->redis, shared, answer->outcome);
    if (claimed)
        results_settle(service->results, key, fits_key ? answer->outcome : NULL);
}

/* The project's timeout counts from the start, and so covers the reading of changed tables. */
static void answer_in_time(struct query_service *service, const struct query_request *request, struct run *run,
                           struct cancel *cancel) {
    struct error err;
    const struct project_state *state = project_state(request->project, run->arena);
    double timeout = state->tables ? state->manifest->def->settings.timeout_seconds : 0;
    cancel->deadline = timeout > 0 ? clock_seconds() + timeout : 0;
    struct snapshot *snapshot = project_snapshot_from(request->project, state, TABLES_IN(run->tokens), cancel, &err);
    run_end_step(run, TIMING_BIND);
    if (snapshot && use_snapshot(request, run, snapshot, &err))
        answer_on(service, request, run);
    else
        fail_request(request, run->answer, &err);
    struct error *failure = run->answer->outcome->failure;
    if (failure && failure->code == ETIMEDOUT)
        error_hint(failure, "the limit is settings.timeout_seconds in project.json, now %g%s", timeout,
                   snapshot ? "" : "; it includes reading new source files, which cuboidfs check does without one");
    snapshot_release(snapshot);
}

struct answer *query_answer(struct query_service *service, const struct query_request *request) {
    double started = clock_seconds();
    struct cancel cancel = {.parent = request->cancel};
    struct tokens tokens;
    struct error err;
    struct answer *answer = answer_new(outcome_new(service->workspace->scratch));
    answer->outcome->result.early = request->early;
    struct run run = {.arena = arena_new(),
                      .home_model = request->model,
                      .row_limit = request->row_limit,
                      .is_rehearsal = request->is_rehearsal,
                      .user = principal_number(&request->reader),
                      .native = service->native,
                      .sparks = service->sparks,
                      .cluster = service->workspace->cluster,
                      .tokens = &tokens,
                      .cancel = &cancel,
                      .source_gate = &service->source_gate,
                      .index_gate = &service->index_gate,
                      .answer = answer,
                      .asked_at_ms = clock_unix_ms(),
                      .step_began = started};
    if (query_tokenize(run.arena, request->sql, request->size, &tokens, &err) &&
        explain_strip(run.arena, &tokens, &run.explain, &err)) {
        run.hints = hints_read(run.arena, &tokens);
        run.hints.require_index |= request->requires_index;
        run.hints.no_index |= request->bars_indexes;
        run.hints.no_cache |= request->requires_index || request->bars_indexes; /* its key is the text */
        run.hints.no_cache |= request->is_rehearsal || request->skips_cache;
        run_end_step(&run, TIMING_PARSE);
        answer_in_time(service, request, &run, &cancel);
    } else {
        fail_request(request, answer, &err);
    }
    if (request->format && !answer->outcome->failure)
        outcome_bytes(answer->outcome, request->format, &err);
    run_end_step(&run, TIMING_ENCODE);
    arena_free(run.arena);
    answer->total_seconds = clock_seconds() - started;
    struct query_record asked = {
        .project = project_name(request->project), .model = request->model, .sql = request->sql};
    usage_set_reader(&asked, &request->reader);
    if (!request->is_rehearsal && run.streams_version && answer->outcome->plan.native_scans && service->pacer)
        pacer_note(service->pacer, request, answer->outcome->plan.indexes);
    if (!request->is_rehearsal)
        recorder_add(service->recorder, asked, request->size, answer);
    return answer;
}

bool query_describe(const struct query_request *request, struct arena *arena, columns *described, struct error *err) {
    struct arena *passing = arena_new();
    struct tokens tokens;
    struct bound_statement statement;
    enum explain explain = EXPLAIN_NONE;
    bool is_read = query_tokenize(passing, request->sql, request->size, &tokens, err) &&
                   explain_strip(passing, &tokens, &explain, err);
    struct snapshot *snapshot =
        is_read ? project_snapshot(request->project, TABLES_IN(&tokens), request->cancel, err) : NULL;
    const struct snapshot *seen = snapshot ? access_restrict(passing, snapshot, &request->reader, err) : NULL;
    bool ok = seen && query_bind((struct db_call){.db = seen->bound->binder, .arena = passing, .err = err}, seen->bound,
                                 request->model, &tokens, &statement);
    struct result named = {0};
    if (ok)
        result_set_columns(&named, arena, explain ? explain_columns(passing) : statement.columns);
    else
        name_file(request, err);
    *described = named.header.columns;
    arena_free(passing);
    snapshot_release(snapshot);
    return ok;
}
