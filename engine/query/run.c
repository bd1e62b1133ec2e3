#include "engine/query/run.h"

#include "base/clock.h"
#include "base/text.h"
#include "engine/cluster/cluster.h"
#include "engine/exec/duckdb/execute.h"
#include "engine/exec/spark/partials.h"
#include "engine/exec/trino/push_down.h"
#include "engine/query/bound_statement.h"
#include "engine/sql/print.h"
#include "engine/sql/workarounds.h"

#include "engine/query/pivot.h"
#include <assert.h>

void run_end_step(struct run *run, enum timing step) {
    double now = clock_seconds();
    run->answer->seconds[step] += now - run->step_began;
    run->step_began = now;
}

static bool check_route(const struct run *run, struct error *err) {
    const struct plan *plan = &run->plan;
    if (run->hints.require_index && (plan->missed || !plan->indexes.len))
        error_set(err, EINVAL, "no index answers this query, and its hint requires one");
    else if (!run->snapshot->bound->def->settings.pushdown && plan->missed)
        error_set(err, EINVAL, "no index answers for %s, and project.json turns pushdown off", plan->missed->def->key);
    else
        return true;
    if (plan->rejected.len)
        error_hint(err, "%s: %s%s", plan->rejected.at[0].index, plan->rejected.at[0].reason.text,
                   plan->rejected.len > 1 ? " (the plan has the others)" : "");
    return false;
}

static bool has_own_limit(const struct run *run, const struct bound_statement *statement) {
    if (statement->parsed.tree)
        return statement->parsed.tree->limit;
    size_t depth = 0;
    EACH (token, run->tokens->list) {
        depth += (size_t)token_is_symbol(token, '(') - (size_t)token_is_symbol(token, ')');
        if (!depth && token_is_word(token, "limit fetch"))
            return true;
    }
    return false;
}

/* DuckDB's own approx_quantile gives a decimal another type; ours keeps it. */
static bool has_own_types(const struct parsed_statement *parsed) {
    return parsed->tree && names_contain(parsed->mentions.functions, "approx_quantile");
}

/* A PIVOT's columns depend on the data. */
static bool describe_result(struct db_call call, const struct bound_statement *statement, const char *sql,
                            columns *described) {
    const struct parsed_statement *parsed = &statement->parsed;
    columns actual = {0};
    *described = statement->columns;
    if (parsed->pivots)
        return db_describe(call, sql, described);
    if (has_own_types(parsed) && !db_describe(call, sql, &actual))
        return false;
    for (size_t i = 0; i < MIN(described->len, actual.len); i++)
        described->at[i].type = actual.at[i].type;
    return true;
}

static bool execute(struct run *run, struct db_call call, const struct bound_statement *statement, const char *sql) {
    struct outcome *outcome = run->answer->outcome;
    columns described;
    if (!describe_result(call, statement, sql, &described))
        return false;
    result_set_columns(&outcome->result, outcome->arena, described);
    call.profile = &outcome->profile;
    return execute_on_duckdb(call, sql, has_own_limit(run, statement), &outcome->result);
}

static struct plan_request plan_request_of(const struct run *run, struct db_call call) {
    return (struct plan_request){
        .call = call, .snapshot = run->snapshot, .home_model = run->home_model, .hints = run->hints};
}

static struct refusal why_no_index(const struct run *run, const struct parsed_statement *parsed) {
    if (run->hints.no_index)
        return (struct refusal){.code = REFUSED_BY_HINT, .text = "the query has the hint no_index"};
    if (!parsed->tree)
        return (struct refusal){.code = REFUSED_FORM,
                                .text = arena_printf(run->arena,
                                                     "%s cannot be matched; put the aggregate in a query of its own",
                                                     parsed->unsupported)};
    return run->indexes_barred;
}

static void plan(struct run *run, struct db_call call, const struct parsed_statement *parsed) {
    struct refusal barred = why_no_index(run, parsed);
    if (parsed->tree)
        parse_pin_inner_names(call, parsed->tree);
    if (barred.text)
        run->plan = plan_pushdown(plan_request_of(run, call), &parsed->mentions, barred);
    else
        run->plan = plan_statement(plan_request_of(run, call), parsed->tree);
    run->answer->outcome->varies = parsed->mentions.varies;
    run_end_step(run, TIMING_PLAN);
}

/* Its values are read here, so this too takes a place at the gate. */
static bool close_pivot(struct run *run, struct db_call call, struct bound_statement *statement) {
    if (!statement->parsed.pivots || run->is_rehearsal || run->hints.no_index || run->indexes_barred.text)
        return true;
    if (!gate_enter(run->index_gate, run->user, run->cancel, call.err))
        return false;
    run->has_closed_a_pivot = pivot_close(plan_request_of(run, call), run->tokens, statement);
    gate_leave(run->index_gate, run->user);
    return true;
}

static bool may_scan_natively(const struct run *run) {
    return run->explain != EXPLAIN_PLAN && !run->hints.no_index && !run->hints.no_native && !run->indexes_barred.text;
}

/* An error in reading a file quotes its rows, whoever may see them. Only a full read tells it from the query's own. */
static void keep_sources_private(struct run *run, struct db_call call) {
    struct error own = *call.err;
    bool is_own = own.code != EIO;
    EACH (scanned, run->plan.scanned) {
        const struct table *table = scanned->table;
        const struct grant *grant = access_grant(run->snapshot->bound, table);
        is_own = is_own && !table->problem &&
                 (own.code != EINVAL || !grant ||
                  db_run(call, arena_printf(run->arena, "SELECT max(hash(COLUMNS(*))), count_if(%s) FROM %s AS %s",
                                            grant->rows ? print_expr(run->arena, grant->rows) : "true",
                                            table_scan(run->arena, table, table->files, false),
                                            print_relation(run->arena, 0))));
    }
    *call.err = own;
    if (!is_own)
        error_set(call.err, EIO, "a source file cannot be read; an admin can see why");
}

/* Gives the engine that has grouped the rows, or DuckDB if none has. */
static enum executor push_down_elsewhere(struct run *run, struct db_call call, struct query *tree, strings *sent) {
    const struct spark_settings *spark = &run->snapshot->bound->def->settings.spark;
    if (!tree || run->plan.indexes.len || run->indexes_barred.text || !check_route(run, call.err))
        return EXECUTOR_DUCKDB;
    *sent = run->is_rehearsal || run->explain == EXPLAIN_PLAN ? (strings){0}
                                                              : trino_push_down(plan_request_of(run, call), tree);
    if (!sent->len && !(spark->master && spark->pushdown && !run->cluster &&
                        partials_push_down(plan_request_of(run, call), run->sparks, tree)))
        return EXECUTOR_DUCKDB;
    run_end_step(run, TIMING_EXECUTE);
    return sent->len ? EXECUTOR_TRINO : EXECUTOR_SPARK;
}

/* A statement that nothing has changed runs as it was written. */
static const char *sql_to_run(struct run *run, const struct bound_statement *statement, bool is_rewritten) {
    struct query *tree = statement->parsed.tree;
    if (!tree)
        return statement->sql;
    is_rewritten |= workarounds_apply(run->arena, tree);
    is_rewritten |= measure_use_sketches(run->arena, tree);
    return is_rewritten ? print_query(run->arena, tree) : statement->sql;
}

static struct gate *gate_for(const struct run *run, const struct bound_statement *statement) {
    bool is_light =
        (run->plan.route == ROUTE_INDEX || !run->plan.scanned.len) && !statement->parsed.mentions.table_functions.len;
    return is_light ? run->index_gate : run->source_gate;
}

/* The plan has the SQL over the cuboids' files, which gives the same. */
static bool scan_natively(struct run *run, struct native_call *native, struct db_call *call,
                          const struct bound_statement *statement, const char **sql) {
    struct plan_summary *summary = &run->answer->outcome->plan;
    if (!gate_enter(run->index_gate, run->user, run->cancel, call->err))
        return false;
    if (may_scan_natively(run) &&
        (summary->native_scans = native_hand_over(native, statement->parsed.tree, &call->given)))
        *sql = print_query(run->arena, statement->parsed.tree);
    gate_leave(run->index_gate, run->user);
    summary->native_refusal = arena_text(run->answer->outcome->arena,
                                         run->hints.no_native ? "the query has the hint no_native" : native->refusal);
    return true;
}

static bool run_on_duckdb(struct run *run, struct native_call *native, struct db_call call,
                          const struct bound_statement *statement) {
    const struct bound_project *bound = run->snapshot->bound;
    struct outcome *outcome = run->answer->outcome;
    strings sent = {0};
    enum executor executor = push_down_elsewhere(run, call, statement->parsed.tree, &sent);
    const char *sql = sql_to_run(run, statement, executor != EXECUTOR_DUCKDB || run->plan.indexes.len);
    outcome->plan = plan_summarize(outcome->arena, &run->plan);
    outcome->plan.executor = executor;
    EACH (each, sent)
        PUSH(outcome->arena, outcome->plan.sql, CONCAT(outcome->arena, "/* Trino: */ ", *each, "; "));
    if (!bound_is_restricted(bound)) /* it names hidden columns */
        PUSH(outcome->arena, outcome->plan.sql, arena_text(outcome->arena, sql));
    run_end_step(run, TIMING_PLAN);
    EACH (scanned, run->plan.scanned)
        if (!table_readable(scanned->table, call.err))
            return false;
    struct gate *gate = gate_for(run, statement);
    if (!check_route(run, call.err) || (run->plan.indexes.len && !scan_natively(run, native, &call, statement, &sql)) ||
        !gate_enter(gate, run->user, run->cancel, call.err))
        return false;
    call.db = statement->about_schema ? bound->binder : bound->runner;
    bool ok = execute(run, call, statement, sql);
    gate_leave(gate, run->user);
    run_end_step(run, TIMING_EXECUTE);
    return ok;
}

/* Binding can be slow, so its caller holds a place at the gate. */
static bool bind(struct run *run, struct db_call call, struct bound_statement *statement) {
    bool ok = query_bind(call, run->snapshot->bound, run->home_model, run->tokens, statement);
    run->step_began += statement->parse_seconds;
    run->answer->seconds[TIMING_PARSE] += statement->parse_seconds;
    run_end_step(run, TIMING_BIND);
    return ok;
}

/* False if it could not get its turn. */
static bool compile_natively(struct run *run, struct native_call *native, const struct bound_statement *statement,
                             bool *answered, struct error *err) {
    if (!may_scan_natively(run) || !run->plan.indexes.len)
        return true;
    struct compilation compilation = {
        .bound = run->snapshot->bound,
        .plan = &run->plan,
        .has_own_types = has_own_types(&statement->parsed),
        .statement = statement->parsed.tree,
        .columns = statement->columns,
        .tokens = run->tokens,
        .query_template = native->query_template,
        .translation = statement->sql == statement->translation.text ? &statement->translation : NULL};
    if (!gate_enter(run->index_gate, run->user, run->cancel, err))
        return false;
    *answered =
        native_answer_first(native, &compilation, !statement->parsed.mentions.varies && !run->has_closed_a_pivot);
    gate_leave(run->index_gate, run->user);
    run_end_step(run, *answered ? TIMING_EXECUTE : TIMING_PLAN);
    return true;
}

static bool fetch_cuboids(struct run *run, struct error *err) {
    cuboid_files files = {0};
    for (size_t m = 0; run->cluster && m < run->snapshot->bound->models.len; m++) {
        const struct model_coverage *coverage = run->snapshot->coverages[m];
        for (size_t i = 0; coverage && i < coverage->model->indexes.len; i++)
            if (texts_contain(run->plan.indexes, coverage->model->indexes.at[i].full_name))
                cuboids_add_files(run->arena, coverage->indexes[i].cuboids, &files);
    }
    run->lacks_cuboids =
        files.len && !cluster_fetch((struct remote_call){run->arena, run->cancel, err}, run->cluster, files);
    if (run->lacks_cuboids && bound_is_restricted(run->snapshot->bound) && !cancel_fired(run->cancel))
        error_set(err, EIO, "its cuboids cannot be fetched"); /* their paths name segments */
    return !run->lacks_cuboids;
}

static void stop_at_plan(struct run *run) {
    struct outcome *outcome = run->answer->outcome;
    struct error refusal;
    outcome->plan = plan_summarize(outcome->arena, &run->plan);
    run->route_refusal = check_route(run, &refusal) ? NULL : arena_text(run->arena, refusal.message);
}

bool run_query(struct run *run, struct error *err) {
    assert(!run->answer->outcome->result.header.rows && !run->answer->outcome->failure);
    const struct bound_project *bound = run->snapshot->bound;
    struct outcome *outcome = run->answer->outcome;
    struct db_call call = {.db = bound->binder, .arena = run->arena, .cancel = run->cancel, .err = err};
    struct query_template query_template = query_template_of(run->arena, run->tokens);
    struct native_call native = {.native = run->native,
                                 .arena = run->arena,
                                 .bound = bound,
                                 .context = run->context,
                                 .streams_version = run->streams_version,
                                 .query_template = &query_template,
                                 .cancel = run->cancel,
                                 .is_rehearsal = run->is_rehearsal,
                                 .result = &outcome->result,
                                 .summary = &outcome->plan,
                                 .profile = &outcome->profile,
                                 .result_arena = outcome->arena};
    struct bound_statement statement;
    run_end_step(run, TIMING_PARSE);
    if (!gate_enter(run->index_gate, run->user, run->cancel, err))
        return false;
    bool answered = may_scan_natively(run) && native_answer_again(&native);
    run_end_step(run, answered ? TIMING_EXECUTE : TIMING_PLAN);
    bool is_bound = !answered && bind(run, call, &statement);
    gate_leave(run->index_gate, run->user);
    if (!is_bound)
        return answered;

    if (!close_pivot(run, call, &statement))
        return false;
    plan(run, call, &statement.parsed);
    if (run->explain == EXPLAIN_PLAN) {
        stop_at_plan(run);
        return true;
    }
    if (!fetch_cuboids(run, err) || !compile_natively(run, &native, &statement, &answered, err))
        return false;
    if (run->is_rehearsal)
        return answered || !run->plan.indexes.len ||
               scan_natively(run, &native, &call, &statement, &(const char *){NULL});
    if (answered || run_on_duckdb(run, &native, call, &statement)) {
        native_prefetch(&native, run->snapshot->arena);
        return true;
    }
    call.db = bound->runner;
    if (bound_is_restricted(bound))
        keep_sources_private(run, call);
    return false;
}
