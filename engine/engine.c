#include "engine/engine.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/query/bound.h"
#include "engine/query/recorder.h"
#include "engine/query/run.h"

#include <unistd.h>

enum { ATTEMPTS = 3, INDEX_QUERIES_A_THREAD = 8 };

struct engine {
    struct workspace *workspace;
    struct recorder *recorder;
    struct gate source_gate, index_gate;
};

struct engine *engine_open(const char *workspace_folder, struct workspace_options options, struct error *err) {
    struct workspace *workspace = workspace_open(workspace_folder, options, err);
    if (!workspace)
        return NULL;
    struct engine *engine = heap_alloc(sizeof *engine);
    *engine = (struct engine){.workspace = workspace, .recorder = recorder_start(workspace->catalog)};
    size_t threads = options.threads ? options.threads : (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    gate_init(&engine->source_gate, MAX(threads, 4));
    gate_init(&engine->index_gate, threads * INDEX_QUERIES_A_THREAD);
    return engine;
}

void engine_close(struct engine *engine) {
    if (!engine)
        return;
    recorder_stop(engine->recorder);
    workspace_close(engine->workspace);
    free(engine);
}

struct workspace *engine_workspace(const struct engine *engine) {
    return engine->workspace;
}

void engine_flush_history(struct engine *engine) {
    recorder_flush(engine->recorder);
}

static bool sources_unchanged(const struct plan *plan, struct error *err) {
    EACH (table, plan->tables)
        if (!files_unchanged((*table)->files, err))
            return false;
    return true;
}

/* Whether another attempt may do better. A source that never stops changing is answered as it was read. */
static bool calls_for_retry(struct run *run, struct project *project, bool ok, struct error *err) {
    struct error stale;
    if (!run->plan.route || cancel_fired(run->cancel))
        return false;
    if (!sources_unchanged(&run->plan, &stale)) {
        project_doubt(project, false);
        return true;
    }
    if (ok || !run->plan.indexes.len || !run->answer->seconds[TIMING_EXECUTE] || err->code == EFBIG)
        return false;
    /* A cuboid may be damaged; or the query's own error may arise on rows that only a cuboid has. The source decides. */
    log_line(LOG_INFO, "%s failed: %s", run->plan.indexes.at[0], err->message);
    run->indexes_barred = arena_printf(run->arena, "reading %s failed: %s", run->plan.indexes.at[0], err->message);
    if (err->code == EIO || text_ends(err->message, ".parquet\"") || text_ends(err->message, ".parquet'"))
        project_doubt(project, true);
    return !run->hints.require_index && run->snapshot->edition->def->settings.pushdown && !run->plan.as_built;
}

static bool attempt_until_settled(const struct question *question, struct run *run, struct cancel *cancel, struct error *err) {
    for (int attempts = 1;; attempts++) {
        struct snapshot *snapshot = project_snapshot(question->project, cancel, err);
        if (!snapshot)
            return false;
        const struct settings *settings = &snapshot->edition->def->settings;
        if (attempts == 1)
            cancel->deadline = clock_seconds() + settings->timeout_seconds;
        run->snapshot = snapshot;
        run->plan = (struct plan){0};
        run->answer->result.time_zone = arena_text(run->answer->arena, settings->time_zone);
        run->answer->result.guard_formulas = settings->guard_formulas;
        bool ok = run_query(run, err), again = attempts < ATTEMPTS && calls_for_retry(run, question->project, ok, err);
        if (!ok && err->code == ETIMEDOUT)
            error_hint(err, "the limit is settings.timeout_seconds in project.json, now %g", settings->timeout_seconds);
        snapshot_release(snapshot);
        if (!again)
            return ok;
        spool_free(&run->answer->result.cells);
        run->answer->result.rows = 0;
    }
}

static void name_file(const struct question *question, struct error *err) {
    if (question->file && !err->file[0])
        error_in_file(err, question->file);
}

struct answer *engine_ask(struct engine *engine, const struct question *question) {
    double started = clock_seconds();
    struct cancel cancel = {.parent = question->cancel};
    struct tokens tokens;
    struct error err;
    struct answer *answer = answer_new(engine->workspace->scratch);
    struct run run = {.arena = arena_new(), .home_model = question->model, .tokens = &tokens, .cancel = &cancel,
                      .source_gate = &engine->source_gate, .index_gate = &engine->index_gate, .answer = answer, .step_began = started};
    bool ok = bound_tokenize(run.arena, question->sql, question->size, &tokens, &err);
    if (ok)
        run.hints = hints_read(run.arena, &tokens);
    run_end_step(&run, TIMING_PARSE);
    if (!ok || !attempt_until_settled(question, &run, &cancel, &err)) {
        name_file(question, &err);
        answer_fail(answer, &err);
    } else if (question->format) {
        answer_bytes(answer, question->format, &err);
        run_end_step(&run, TIMING_ENCODE);
    }
    arena_free(run.arena);
    answer->total_seconds = clock_seconds() - started;
    recorder_add(engine->recorder, (struct query_record){project_name(question->project), question->model, .user = question->user, .sql = question->sql},
                 question->size, answer);
    return answer;
}

bool engine_check(const struct question *question, struct error *err) {
    struct arena *arena = arena_new();
    struct snapshot *snapshot = project_snapshot(question->project, question->cancel, err);
    struct tokens tokens;
    struct bound bound;
    bool ok = snapshot && bound_tokenize(arena, question->sql, question->size, &tokens, err) &&
              bound_make((struct db_call){.db = snapshot->edition->binder, .arena = arena, .err = err}, snapshot->edition, question->model, &tokens, &bound);
    if (!ok)
        name_file(question, err);
    snapshot_release(snapshot);
    arena_free(arena);
    return ok;
}
