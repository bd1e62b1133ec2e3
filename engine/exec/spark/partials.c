#include "engine/exec/spark/partials.h"

#include "base/document.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/duck/quote.h"
#include "engine/plan/improvised.h"

enum { MOST_TASKS = 256, TASK_MEMORY = 1 << 30 };

static void remove_folder(void *path) {
    folder_remove(path);
}

static strings compute(void *context, struct improvised *own) {
    struct spark_call spark = *(struct spark_call *)context;
    strings paths = {0};
    struct arena *arena = spark.arena;
    const struct model *model = own->binding.model;
    const char *folder = spark_if_ready(spark);
    if (!folder || !folder_make(folder, 0700, spark.err))
        return paths;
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
    for (size_t i = 0; i < json_array_size(results); i++)
        PUSH(arena, paths, json_string_value(json_array_get(results, i)));
    if (!results)
        log_error(LOG_INFO, spark.err);
    return paths;
}

static bool is_large_enough(void *context, const struct table *table) {
    return (double)table_bytes(table) >= ((struct spark_call *)context)->settings->least_mb * (1 << 20);
}

bool partials_push_down(struct plan_request request, struct sparks *sparks, struct query *statement) {
    struct spark_call spark = {.sparks = sparks,
                               .settings = &request.snapshot->bound->def->settings.spark,
                               .arena = request.call.arena,
                               .cancel = request.call.cancel,
                               .err = request.call.err};
    struct elsewhere elsewhere = {.context = &spark, .takes_table = is_large_enough, .compute = compute};
    return improvised_push_down(request, &elsewhere, statement);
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
