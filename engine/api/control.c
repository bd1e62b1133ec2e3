/* ctl and builds. */
#include "engine/api/control.h"

#include "base/text.h"
#include "engine/api/tuning.h"
#include "engine/build/build.h"
#include "engine/build/layout.h"
#include "engine/intake/intake.h"

#include <assert.h>

const char *control_help(bool of_a_model) {
    return of_a_model ? command_help
                      : "tune    fit the marked models and indexes to the saved queries and the history\n";
}

static bool check_line(struct arena *arena, struct model_key key, const struct model_coverage *coverage,
                       const char *line, struct error *err) {
    struct command command;
    struct layout layout;
    if (!command_parse(arena, line, &command, err) || !command_fits(&command, coverage->model, err))
        return false;
    /* Files that are yet to be surveyed may hold the segment. */
    return coverage->unsurveyed.len ||
           (layout_load(arena, key, &layout, err) && layout_has_segments(&layout, &command, coverage, err));
}

/* This is done before the write returns, so that `git diff` can follow it. */
static bool apply_advice(const struct session *session, struct arena *arena, const char *model,
                         const struct cancel *cancel, struct error *err) {
    struct snapshot *snapshot = project_snapshot(session->project, ALL_TABLES, cancel, err);
    struct status_request request = session_status_request(session, arena, cancel, err);
    request.snapshot = snapshot;
    request.model = model;
    bool ok = snapshot && tuning_apply_advice(&request);
    snapshot_release(snapshot);
    return ok;
}

static bool carry_out(const struct session *session, struct arena *arena, struct model_key key, const char *line,
                      struct error *err) {
    struct scheduler *scheduler = session->engine->scheduler;
    struct command command;
    if (command_parse(arena, line, &command, err) && command.verb == VERB_CANCEL) {
        bool ok = jobs_request_cancel(key, command.job, err);
        if (!ok)
            job_record_refusal(key, line, err);
        return ok;
    }
    struct job *job = job_new(key, line, scheduler_stopping(scheduler), err);
    if (!job)
        return false;
    if (command.verb != VERB_APPLY_ADVICE) {
        scheduler_queue(scheduler, job);
        return true;
    }
    job_start(job);
    bool ok = apply_advice(session, arena, key.model, &job->cancel, err);
    job_end(job, ok ? NULL : err);
    return ok;
}

/* Any node writes the definitions itself. The builder also gets a line that is no command, to list it as refused. */
static bool pass_on(const struct session *session, struct arena *arena, const struct model_coverage *coverage,
                    strings lines, struct error *err) {
    struct model_key key = project_model_key(session->project, coverage->model->name);
    struct remote_call call = {.arena = arena, .cancel = scheduler_stopping(session->engine->scheduler), .err = err};
    struct cluster *cluster = session->engine->workspace->cluster;
    strings passed = {0};
    EACH (line, lines) {
        if (!check_line(arena, key, coverage, *line, err)) {
            if (!command_parse(arena, *line, &(struct command){0}, &(struct error){0}))
                cluster_request((struct remote_call){arena, call.cancel, &(struct error){0}}, cluster,
                                (struct request_to_builder){key.project, key.model, *line});
            return false;
        }
    }
    EACH (line, lines) {
        struct command command;
        if (!command_parse(arena, *line, &command, err) || command.verb != VERB_APPLY_ADVICE)
            PUSH(arena, passed, *line);
        else if (!apply_advice(session, arena, key.model, call.cancel, err))
            return false;
    }
    return !passed.len ||
           cluster_request(call, cluster,
                           (struct request_to_builder){key.project, key.model, text_join(arena, passed, "\n")});
}

static bool submit_lines(const struct session *session, struct arena *arena, const struct model_coverage *coverage,
                         strings lines, struct error *err) {
    struct model_key key = project_model_key(session->project, coverage->model->name);
    EACH (line, lines) {
        if (!check_line(arena, key, coverage, *line, err)) {
            job_record_refusal(key, *line, err);
            return false;
        }
    }
    EACH (line, lines)
        if (!carry_out(session, arena, key, *line, err))
            return false;
    return true;
}

/* As with advice, the files are written before the write returns. */
static bool submit_to_project(const struct session *session, struct arena *arena, strings lines, struct error *err) {
    struct tune_order order = {.cancel = scheduler_stopping(session->engine->scheduler)};
    bool tunes = false;
    EACH (line, lines) {
        const char *words = text_join(arena, text_split(arena, *line, " \t"), " ");
        tunes |= *words != 0;
        if (*words && !text_equal(words, "tune"))
            return fail(err, EINVAL, "a project's ctl takes only \"tune\"; each model has a ctl of its own");
    }
    return !tunes || control_tune(session, order, arena, &(struct tune_outcome){0}, err);
}

bool control_submit(const struct session *session, const char *model, const char *bytes, size_t size,
                    struct error *err) {
    assert(session->engine->scheduler);
    if (utf8_valid_length(bytes, size) != size)
        return fail(err, EINVAL, "ctl takes UTF-8 text");
    if (session->engine->workspace->options.follows)
        return fail(err, EACCES, "this is a follower; use ctl on the builder");
    struct snapshot *snapshot = session_admin_snapshot(session, "ctl", model ? TABLES_OF(model) : NO_TABLES,
                                                       scheduler_stopping(session->engine->scheduler), err);
    if (!snapshot)
        return false;
    struct arena *arena = arena_new();
    const struct model_coverage *coverage = snapshot_coverage(snapshot, model);
    size_t mark = utf8_bom_length(bytes, size);
    strings lines = text_split(arena, arena_slice(arena, bytes + mark, size - mark), "\r\n");
    bool ok = model ? (coverage || fail(err, EINVAL, "%s has no good model.json; see model.error", model)) &&
                          (workspace_term(session->engine->workspace) ? submit_lines : pass_on)(session, arena,
                                                                                                coverage, lines, err)
                    : submit_to_project(session, arena, lines, err);
    if (model && !coverage && lines.len && session->engine->workspace->cluster &&
        workspace_term(session->engine->workspace))
        job_record_refusal(project_model_key(session->project, model), lines.at[0],
                           err); /* its sender may be another node */
    arena_free(arena);
    snapshot_release(snapshot);
    return ok;
}

static struct model_facts facts_of(struct arena *arena, const struct model_entry *entry) {
    const struct error *problem = entry->model_problem ? entry->model_problem : entry->indexes_problem;
    return (struct model_facts){.name = arena_text(arena, entry->name),
                                .problem = problem ? arena_copy(arena, problem, sizeof *problem) : NULL,
                                .has_indexes = entry->model && entry->model->indexes.len,
                                .is_enabled = entry->model && entry->model->def->enabled};
}

bool control_survey(const struct session *session, const char *model, const struct cancel *cancel, struct arena *arena,
                    struct project_facts *facts, struct error *err) {
    struct snapshot *snapshot =
        session_admin_snapshot(session, "building", model ? TABLES_OF(model) : ALL_TABLES, cancel, err);
    *facts = (struct project_facts){.notes = ""};
    if (!snapshot)
        return false;
    const struct bound_project *bound = snapshot->bound;
    struct buf notes = {.arena = arena};
    notes_of_project(bound, &notes);
    facts->notes = buf_text(&notes);
    EACH (entry, bound->models)
        if (!model || text_equal(entry->name, model))
            PUSH(arena, facts->models, facts_of(arena, entry));
    bool ok = !bound->manifest->problem;
    if (!ok)
        *err = *bound->manifest->problem;
    snapshot_release(snapshot);
    return ok;
}

bool control_become_builder(struct engine *engine, const struct cancel *cancel, struct error *err) {
    return !engine->workspace->cluster || cluster_await_term(engine->workspace->cluster, cancel, err);
}

bool control_land(const struct session *session, const struct cancel *cancel, struct error *err) {
    struct snapshot *snapshot = session_admin_snapshot(session, "building", NO_TABLES, cancel, err);
    const struct project_def *def = snapshot ? snapshot->bound->def : NULL;
    bool ok = snapshot;
    for (size_t i = 0; ok && i < def->tables.len; i++) {
        struct intake_order order = {.project = session->project,
                                     .def = def,
                                     .table = &def->tables.at[i],
                                     .stop = cancel,
                                     .only_to_the_end = true};
        if (order.table->topic && !(ok = intake_run(order, err) || err->code == EBUSY))
            error_prefix(err, "tables.%s", order.table->key);
    }
    snapshot_release(snapshot);
    return ok;
}

bool control_build(const struct session *session, struct build_order order, size_t *cuboids_written,
                   struct error *err) {
    struct spark_settings spark = {.master = order.spark_master, .options = order.spark_options};
    struct snapshot *snapshot = session_admin_snapshot(session, "building", NO_TABLES, order.cancel, err);
    struct job *job =
        snapshot ? job_new(project_model_key(session->project, order.model), "build", order.cancel, err) : NULL;
    snapshot_release(snapshot);
    if (!job)
        return false;
    job->show = order.show;
    job->spark = spark.master ? &spark : NULL;
    job->sparks = session->engine->sparks;
    job_start(job);
    /* DuckDB counts only part of what it allocates. */
    bool ok = build_run(session->project, job, session->engine->workspace->options.memory / 5 * 3, err);
    *cuboids_written = job->cuboids_written;
    job_end(job, ok ? NULL : err);
    return ok;
}
