#include "engine/exec/spark/partials.h"

#include "base/document.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/model/binding.h"
#include "engine/plan/match.h"
#include "engine/sql/functions.h"

enum { MOST_TASKS = 256, TASK_MEMORY = 1 << 30 };

/* A model and an index made for one block, so that the planner rewrites it as it would any other. */
struct improvised {
    struct binding binding;
    struct index index;
    struct candidate candidate;
    exprs filters; /* on the fact table alone: the tasks apply them */
};

static bool hold(struct improvised *own, const struct field *field) {
    if (field)
        bits_add(own->binding.call.arena, &own->index.holds, field->id);
    return field;
}

static bool hold_states(struct improvised *own, struct expr *written) {
    struct arena *arena = own->binding.call.arena;
    struct expr *call = measure_plainly(arena, written);
    const struct measure_kind *kind =
        measure_kind_of(call, call->args.len ? bind_type(&own->binding, call->args.at[0]) : NULL);
    for (size_t i = 0; kind && i < MOST_STATES && kind->states[i]; i++)
        if (!hold(own, bind_state_field(&own->binding, "", kind->states[i],
                                        measure_state_args(arena, kind, call, call->filter))))
            return false;
    return kind;
}

static bool hold_parts(struct improvised *own, struct expr *expr) {
    bool aggregates = expr_find_trait(expr, FUNCTION_AGGREGATE),
         on_fact = !expr_reaches_outside(expr) && !expr_find_trait(expr, FUNCTION_VOLATILE | FUNCTION_CLOCK);
    if (on_fact && (call_traits(expr) & FUNCTION_AGGREGATE))
        return hold_states(own, expr);
    if (on_fact && !aggregates && expr_relations(expr) && hold(own, bind_value_field(&own->binding, "", expr)))
        return true;
    for (size_t i = 0; i < expr_operand_count(expr); i++)
        if (!hold_parts(own, *expr_operand(expr, i)))
            return false;
    return true;
}

static bool improvise(struct improvised *own, struct block *block, size_t fact_input) {
    static const struct index_def def = {.name = "partials"};
    struct arena *arena = block->call.arena;
    struct model_def *model_def =
        arena_copy(arena, &(struct model_def){.fact = block->inputs.at[fact_input].table->def->key}, sizeof *model_def);
    struct model *model =
        model_bind(block->call, (struct model_sources){.project = block->bound->def, .tables = block->bound->tables},
                   "", model_def);
    if (!model)
        return false;
    *own = (struct improvised){.binding = {block->call, model}, .index = {.def = &def, .joins = FACT}};
    model->indexes.at = &own->index;
    struct model_coverage *coverage =
        arena_copy(arena, &(struct model_coverage){.model = model, .indexes = NEW(arena, struct index_coverage)},
                   sizeof *coverage);
    struct join_match *match = join_match_make(block, coverage, fact_input, 0);
    exprs others = {0};
    bool ok = hold(own, model->row_count);
    EACH (conjunct, match->conjuncts) {
        bool stays = expr_reaches_outside(*conjunct) || expr_find_trait(*conjunct, FUNCTION_CLOCK);
        if (stays)
            PUSH(arena, others, *conjunct);
        else
            PUSH(arena, own->filters, *conjunct);
        ok = ok && (!stays || hold_parts(own, *conjunct));
    }
    match->conjuncts = others;
    match->rules.len = 0; /* the tasks' scans have them */
    EACH (input, match->outside)
        EACH (condition, input->on)
            ok = ok && hold_parts(own, *condition);
    expr_places places = query_expressions(arena, &match->clauses);
    EACH (place, places)
        ok = ok && hold_parts(own, **place);
    own->candidate =
        (struct candidate){.match = match, .rewriter = {.arena = arena, .match = match, .index = &own->index}};
    return ok && candidate_rewrite(&own->candidate);
}

static void remove_folder(void *path) {
    folder_remove(path);
}

static bool compute(struct improvised *own, struct spark_call spark) {
    struct arena *arena = spark.arena;
    const struct model *model = own->binding.model;
    const char *folder = spark_if_ready(spark);
    if (!folder || !folder_make(folder, 0700, spark.err))
        return false;
    arena_defer(arena, remove_folder, (void *)folder);
    source_files files = model->relations.at[0].table->files;
    size_t count = MIN(files.len, MOST_TASKS);
    json_t *tasks = json_in_arena(arena, json_array());
    for (size_t i = 0; i < count; i++) {
        source_files share = {files.at + files.len * i / count, files.len * (i + 1) / count - files.len * i / count, 0};
        json_array_append_new(tasks,
                              json_pack("{ssssss}", "partials",
                                        candidate_partials(&own->candidate, share, expr_and_all(arena, own->filters)),
                                        "folder", folder, "time_zone", model->time_zone));
    }
    json_t *results = spark_run(spark, tasks);
    struct cuboid *written = NEW(arena, struct cuboid);
    for (size_t i = 0; i < json_array_size(results); i++)
        PUSH(arena, written->paths, json_string_value(json_array_get(results, i)));
    PUSH(arena, own->candidate.whole, written);
    if (!results)
        log_error(LOG_INFO, spark.err);
    return results;
}

/* The largest table that is no optional side of a join, if it is large enough. */
static ptrdiff_t choose_fact(const struct block *block, double least_mb) {
    ptrdiff_t chosen = -1;
    double most = least_mb * (1 << 20);
    EACH (input, block->inputs) {
        double bytes = input->table && !input->left && !input->table->problem ? (double)table_bytes(input->table) : -1;
        chosen = bytes >= most ? input - block->inputs.at : chosen;
        most = MAX(most, bytes);
    }
    return chosen;
}

bool partials_push_down(struct plan_request request, struct sparks *sparks, struct query *statement) {
    struct arena *arena = request.call.arena;
    const struct bound_project *bound = request.snapshot->bound;
    struct spark_call spark = {.sparks = sparks,
                               .settings = &bound->def->settings.spark,
                               .arena = arena,
                               .cancel = request.call.cancel,
                               .err = request.call.err};
    queries all = query_all(arena, statement);
    struct improvised *each = NEW_ARRAY(arena, struct improvised, all.len);
    bits computed = {0};
    for (size_t i = 0; i < all.len; i++) {
        struct block *block = arena_copy(arena, &(struct block){.call = request.call, .bound = bound}, sizeof *block);
        ptrdiff_t fact = all.at[i]->from && block_read(block, all.at[i], all.at[i] != statement) && block->aggregates
                             ? choose_fact(block, spark.settings->least_mb)
                             : -1;
        if (fact >= 0 && improvise(&each[i], block, (size_t)fact) && compute(&each[i], spark))
            bits_add(arena, &computed, i);
    }
    for (size_t i = 0; i < all.len; i++) {
        if (bits_have(computed, i)) {
            candidate_finish(&each[i].candidate);
            *all.at[i] = each[i].candidate.query;
        }
    }
    return computed.len;
}

json_t *partials_run_task(json_t *task, struct arena *arena, const struct cancel *cancel, struct error *err) {
    const char *sql, *folder, *zone;
    if (json_unpack(task, "{ssssss}", "partials", &sql, "folder", &folder, "time_zone", &zone) != 0) {
        error_set(err, EINVAL, "this is no task");
        return NULL;
    }
    char *attempt = mkdtemp(path_join(arena, folder, "XXXXXX"));
    if (!attempt) {
        error_from_errno(err, "cannot write in %s", folder);
        return NULL;
    }
    const char *path = path_join(arena, attempt, "partials.parquet");
    struct db_call call = {.db = instance_open((struct db_options){.memory = TASK_MEMORY,
                                                                   .threads = 1,
                                                                   .spill_folder = path_join(arena, attempt, "spill"),
                                                                   .time_zone = zone,
                                                                   .default_schema = NULL},
                                               err),
                           .arena = arena,
                           .cancel = cancel,
                           .err = err};
    bool ok = call.db &&
              db_run(call, arena_printf(arena, "COPY (%s) TO %s (FORMAT parquet)", sql, sql_text(arena, path))) &&
              file_sync(path, err);
    db_close(call.db);
    return ok ? json_in_arena(arena, json_string(path)) : NULL;
}
