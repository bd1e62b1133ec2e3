#include "engine/query/run.h"

#include "base/clock.h"
#include "base/text.h"
#include "engine/exec/spark/partials.h"
#include "engine/query/bound_statement.h"
#include "engine/query/plan_json.h"
#include "engine/sql/print.h"
#include "engine/sql/workarounds.h"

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
        error_hint(err, "%s: %s%s", plan->rejected.at[0].index, plan->rejected.at[0].reason,
                   plan->rejected.len > 1 ? " (the plan has the others)" : "");
    return false;
}

struct collector {
    struct answer *answer;
    size_t most_rows;
    struct error *err;
};

static bool collect(void *context, duckdb_data_chunk chunk) {
    struct collector *collector = context;
    struct result *result = &collector->answer->result;
    idx_t width = duckdb_data_chunk_get_column_count(chunk), height = duckdb_data_chunk_get_size(chunk);
    struct vector {
        void *data;
        const uint64_t *validity;
    } *vectors = heap_alloc(sizeof *vectors * width);
    for (idx_t i = 0; i < width; i++) {
        duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, i);
        vectors[i] = (struct vector){duckdb_vector_get_data(vector), duckdb_vector_get_validity(vector)};
    }
    bool ok = true;
    for (idx_t row = 0; ok && row < height && !(collector->answer->truncated = result->rows == collector->most_rows);
         row++) {
        for (idx_t i = 0; i < width; i++) {
            struct cell cell = {0};
            if (vector_has_value(vectors[i].validity, row))
                cell.text = vector_text(vectors[i].data, row, &cell.length);
            result_add_cell(result, cell);
        }
        result->rows++;
        ok = spool_drain(&result->cells, collector->err) && result_check_size(result, collector->err);
    }
    free(vectors);
    return ok;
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

static bool execute(struct run *run, struct db_call call, const struct bound_statement *statement, const char *sql,
                    bool retyped) {
    struct answer *answer = run->answer;
    columns described = statement->columns, actual = {0};
    if ((retyped || statement->parsed.pivots) &&
        !db_describe(call, sql, statement->parsed.pivots ? &described : &actual))
        return false;
    for (size_t i = 0; retyped && i < MIN(described.len, actual.len); i++)
        described.at[i].type = actual.at[i].type;
    answer_set_columns(answer, described);
    struct collector collector = {answer, has_own_limit(run, statement) ? SIZE_MAX : answer->result.default_limit,
                                  call.err};
    sql = result_cells_sql(run->arena, &answer->result, sql);
    if (collector.most_rows != SIZE_MAX)
        sql = arena_printf(run->arena, "%s LIMIT %zu", sql, collector.most_rows + 1);
    return db_stream(call, sql, collect, &collector);
}

static void plan(struct run *run, struct db_call call, const struct bound_statement *statement) {
    struct plan_request request = {call, run->snapshot, run->home_model, run->hints};
    struct query *tree = statement->parsed.tree;
    const char *barred = run->hints.no_index ? "the query has the hint no_index"
                         : !tree
                             ? arena_printf(run->arena, "%s cannot be matched; put the aggregate in a query of its own",
                                            statement->parsed.unsupported)
                             : run->indexes_barred;
    run->plan = barred ? plan_pushdown(request, &statement->parsed.mentions, barred) : plan_statement(request, tree);
}

static bool may_scan_natively(const struct run *run) {
    return !run->hints.no_index && !run->hints.no_native && !run->indexes_barred;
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

static bool run_on_duckdb(struct run *run, struct db_call call, const struct bound_statement *statement) {
    const struct bound_project *bound = run->snapshot->bound;
    struct answer *answer = run->answer;
    struct query *tree = statement->parsed.tree;
    struct error *err = call.err;
    bool ok = true;
    const struct spark_settings *spark = &bound->def->settings.spark;
    bool on_spark =
        tree && spark->master && spark->pushdown && !run->plan.indexes.len && !run->indexes_barred &&
        check_route(run, err) &&
        partials_push_down((struct plan_request){call, run->snapshot, run->home_model, run->hints}, run->sparks, tree);
    if (on_spark)
        run_end_step(run, TIMING_EXECUTE);
    bool respelled = tree && workarounds_apply(run->arena, tree);
    const char *sql = tree && (measure_use_sketches(run->arena, tree) || respelled || run->plan.indexes.len || on_spark)
                          ? print_query(run->arena, tree)
                          : statement->sql;
    answer->route = run->plan.route;
    answer->indexes = text_join(answer->arena, run->plan.indexes, "\n");
    answer->scanned = plan_scanned_text(answer->arena, &run->plan);
    struct buf explanation = {.arena = answer->arena};
    plan_write_json(&run->plan, bound_is_restricted(bound) ? "" : sql, &explanation); /* it names hidden columns */
    answer->explanation = explanation.bytes;
    answer->engine = on_spark ? "spark" : "duckdb";
    run_end_step(run, TIMING_PLAN);
    EACH (scanned, run->plan.scanned)
        ok = ok && table_readable(scanned->table, err);
    bool light = (text_equal(run->plan.route, "index") || !run->plan.scanned.len) &&
                 !statement->parsed.mentions.table_functions.len;
    struct gate *gate = light ? run->index_gate : run->source_gate;
    if (!ok || !check_route(run, err) || !gate_enter(gate, run->user, run->cancel, err))
        return false;
    call.db = statement->about_schema ? bound->binder : bound->runner;
    /* DuckDB's own approx_quantile gives a decimal another type; ours keeps it. */
    ok = execute(run, call, statement, sql,
                 tree && names_contain(statement->parsed.mentions.functions, "approx_quantile"));
    gate_leave(gate, run->user);
    run_end_step(run, TIMING_EXECUTE);
    return ok;
}

bool run_query(struct run *run, struct error *err) {
    const struct bound_project *bound = run->snapshot->bound;
    struct answer *answer = run->answer;
    struct db_call call = {.db = bound->binder, .arena = run->arena, .cancel = run->cancel, .err = err};
    struct query_template query_template = query_template_of(run->arena, run->tokens);
    struct native_call native = {run->native, run->arena, bound, run->context, &query_template, run->cancel, answer};
    run_end_step(run, TIMING_PARSE);
    if (!gate_enter(run->index_gate, run->user, run->cancel, err))
        return false;
    bool answered = may_scan_natively(run) && native_answer_again(&native);
    run_end_step(run, answered ? TIMING_EXECUTE : TIMING_PLAN);
    struct bound_statement statement;
    bool ok = !answered &&
              statement_bind(call, bound, run->home_model, run->tokens, &statement); /* slow, and cannot be stopped */
    gate_leave(run->index_gate, run->user);
    if (answered)
        return true;
    run->step_began += statement.parse_seconds;
    answer->seconds[TIMING_PARSE] += statement.parse_seconds;
    run_end_step(run, TIMING_BIND);
    if (!ok)
        return false;

    struct query *tree = statement.parsed.tree;
    if (tree)
        parse_pin_inner_names(call, tree);
    plan(run, call, &statement);
    run_end_step(run, TIMING_PLAN);
    answer->varies = statement.parsed.mentions.varies;
    struct compilation compilation = {
        &run->plan,        tree,
        statement.columns, run->tokens,
        &query_template,   statement.sql == statement.translation.text ? &statement.translation : NULL};
    if (may_scan_natively(run) && !answer->varies && run->plan.whole) {
        if (!gate_enter(run->index_gate, run->user, run->cancel, err))
            return false;
        answered = native_answer_first(&native, &compilation);
        gate_leave(run->index_gate, run->user);
    }
    if (answered) {
        run_end_step(run, TIMING_EXECUTE);
        return true;
    }

    ok = run_on_duckdb(run, call, &statement);
    call.db = bound->runner;
    if (!ok && bound_is_restricted(bound))
        keep_sources_private(run, call);
    return ok;
}
