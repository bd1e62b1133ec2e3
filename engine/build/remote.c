/* Building on Spark: a task for each unit. A task writes its cuboids, and only the coordinator publishes them. */
#include "engine/build/build.h"

#include "base/document.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/build/builder.h"
#include "engine/cluster/store.h"
#include "engine/exec/spark/spark.h"
#include "engine/project/scratch.h"
#include "meta/exchange.h"

#include <stdlib.h>
#include <unistd.h>

static json_t *batch_to_json(const struct batch_record *batch) {
    json_t *joins = json_array(), *cuboids = json_array();
    EACH (join, batch->joins)
        json_array_append_new(joins, json_pack("[ssII]", join->signature, join->version, (json_int_t)join->unmatched,
                                               (json_int_t)join->multiplied));
    EACH (cuboid, batch->cuboids) {
        json_t *files = json_array();
        EACH (file, cuboid->files)
            json_array_append_new(
                files, json_pack("[ssII]", file->path, file->digest, (json_int_t)file->bytes, (json_int_t)file->mtime));
        json_array_append_new(cuboids, json_pack("[IssIo]", (json_int_t)cuboid->rows, cuboid->keys_digest,
                                                 cuboid->states, (json_int_t)cuboid->expires_at, files));
    }
    return json_pack("[oo]", joins, cuboids);
}

static const char *text_at(json_t *array, size_t i) {
    return json_string_value(json_array_get(array, i));
}

static int64_t integer_at(json_t *array, size_t i) {
    return json_integer_value(json_array_get(array, i));
}

static void batch_from_json(struct arena *arena, json_t *json, struct batch_record *batch) {
    size_t i, n;
    json_t *each, *file;
    json_array_foreach (json_array_get(json, 0), i, each)
        PUSH(arena, batch->joins,
             (struct join_record){.signature = text_at(each, 0),
                                  .version = text_at(each, 1),
                                  .unmatched = integer_at(each, 2),
                                  .multiplied = integer_at(each, 3)});
    json_array_foreach (json_array_get(json, 1), i, each) {
        struct cuboid_record cuboid = {.id = 0,
                                       .rows = integer_at(each, 0),
                                       .keys_digest = text_at(each, 1),
                                       .states = text_at(each, 2),
                                       .expires_at = integer_at(each, 3),
                                       .files = {0}};
        json_array_foreach (json_array_get(each, 4), n, file)
            PUSH(arena, cuboid.files,
                 (struct cuboid_file){.path = text_at(file, 0),
                                      .digest = text_at(file, 1),
                                      .bytes = integer_at(file, 2),
                                      .mtime = integer_at(file, 3)});
        PUSH(arena, batch->cuboids, cuboid);
    }
}

/* A task names indexes by their place, so both ends must have bound the same model. */
static const char *model_stamp(struct arena *arena, const struct model *model) {
    struct buf all = {.arena = arena};
    for (size_t n = 0; n < model->relations.len; n++)
        buf_printf(&all, "%s %s\n", model->relations.at[n].signature,
                   n ? model->relations.at[n].version : model->segmenting.signature);
    EACH (index, model->indexes) {
        buf_add(&all, index->keys_digest);
        EACH (state, index->states)
            buf_add(&all, (*state)->stored);
    }
    return digest_of(arena, buf_text(&all));
}

bool builder_on_spark(struct builder *builder, struct wave *wave) {
    struct arena *arena = wave->arena;
    const struct workspace *workspace = builder->workspace;
    struct model_key key = builder->job->key;
    const char *stamp = model_stamp(arena, builder->coverage->model);
    const char *catalog =
        workspace->cluster ? cluster_publish(builder_remote_call(builder, arena), workspace->cluster) : NULL;
    if (workspace->cluster ? !catalog : !exchange_export(key.catalog, builder->call.err))
        return false;
    json_t *tasks = json_in_arena(arena, json_array());
    for (size_t i = 0; i < wave->units.len; i++) {
        json_t *slices = json_array(), *indexes = json_array();
        EACH (id, wave->batches.at[i].slice_ids)
            json_array_append_new(slices, json_integer(*id));
        EACH (index, wave->units.at[i].from_source)
            json_array_append_new(indexes, json_integer((json_int_t)*index));
        json_array_append_new(tasks, json_pack("{ssssssssssss so so ss*}", "workspace", workspace->folder, "store",
                                               catalog ? workspace->options.cluster.store : workspace->options.state,
                                               "project", key.project, "model", key.model, "stamp", stamp, "segment",
                                               wave->units.at[i].segment, "slices", slices, "indexes", indexes,
                                               "catalog", catalog));
    }
    json_t *results = spark_run((struct spark_call){.sparks = builder->job->sparks,
                                                    .settings = builder->spark,
                                                    .arena = arena,
                                                    .cancel = builder->call.cancel,
                                                    .err = builder->call.err},
                                tasks);
    for (size_t i = 0; i < json_array_size(results); i++) {
        batch_from_json(arena, json_array_get(results, i), &wave->batches.at[i]);
        builder->job->cuboids_written += wave->batches.at[i].cuboids.len;
        for (size_t n = 0; catalog && n < wave->batches.at[i].cuboids.len; n++)
            cluster_note_stored(workspace->cluster, wave->batches.at[i].cuboids.at[n].files);
    }
    for (size_t n = 0; results && n < builder->coverage->model->relations.len; n++)
        if (!files_unchanged(builder->coverage->model->relations.at[n].table->files, builder->call.err))
            return false;
    return results;
}

static bool read_unit(struct arena *arena, json_t *task, const struct model_coverage *coverage, struct wave *wave) {
    struct unit unit = {.segment = json_string_value(json_object_get(task, "segment"))};
    struct batch_record batch = {.segment = unit.segment};
    json_t *slices = json_object_get(task, "slices"), *indexes = json_object_get(task, "indexes");
    bits wanted = {0};
    for (size_t i = 0; i < json_array_size(slices); i++)
        bits_add(arena, &wanted, (size_t)integer_at(slices, i));
    EACH (slice, coverage->slices) {
        if (slice->file && bits_have(wanted, (size_t)slice->record->id)) {
            PUSH(arena, unit.slices, (size_t)(slice - coverage->slices.at));
            PUSH(arena, batch.slice_ids, slice->record->id);
            unit.rows += slice->record->rows;
        }
    }
    for (size_t i = 0; i < json_array_size(indexes); i++)
        PUSH(arena, unit.from_source, (size_t)integer_at(indexes, i));
    *wave = (struct wave){.arena = arena, .rows = unit.rows};
    PUSH(arena, wave->units, unit);
    PUSH(arena, wave->batches, batch);
    return unit.slices.len == json_array_size(slices) &&
           text_equal(json_string_value(json_object_get(task, "stamp")), model_stamp(arena, coverage->model));
}

/* A task for a cluster works in a folder of its own, between a download and these uploads. */
static bool upload(struct remote_call call, json_t *task, const char *folder, const struct batch_record *batch) {
    if (!json_object_get(task, "catalog"))
        return true;
    struct store store = store_at(call.arena, json_string_value(json_object_get(task, "store")));
    EACH (cuboid, batch->cuboids)
        EACH (file, cuboid->files)
            if (!store_upload(call, store, file->path, path_join(call.arena, folder, file->path)))
                return false;
    return true;
}

static json_t *build_unit(struct project *project, const char *model, json_t *task, struct db_call call) {
    struct snapshot *snapshot = project_snapshot(project, TABLES_OF(model), call.cancel, call.err);
    const struct workspace *workspace = project_workspace(project);
    struct job job = {.key = project_model_key(project, model)};
    struct builder builder = {.call = call,
                              .job = &job,
                              .workspace = workspace,
                              .coverage = snapshot ? snapshot_coverage(snapshot, model) : NULL,
                              .memory = workspace->options.memory};
    struct wave wave;
    bool ok =
        snapshot &&
        ((builder.coverage && read_unit(call.arena, task, builder.coverage, &wave)) ||
         fail(call.err, ESTALE, "%s changed while it was being built, or this machine sees other files", model)) &&
        builder_open(&builder, snapshot->bound);
    builder.rows_in_all = ok ? wave.rows : 0;
    json_t *result =
        ok && builder_read_source(&builder, &wave) &&
                upload(builder_remote_call(&builder, call.arena), task, workspace->builders_store, wave.batches.at)
            ? json_in_arena(call.arena, batch_to_json(wave.batches.at))
            : NULL;
    db_close(builder.call.db);
    snapshot_release(snapshot);
    return result;
}

json_t *build_run_task(json_t *task, struct arena *arena, const struct cancel *cancel, struct error *err) {
    enum { TASK_MEMORY = 1 << 30 };
    const char *folder, *name, *model, *temporary = getenv("TMPDIR");
    struct workspace_options options = {.memory = TASK_MEMORY, .threads = 1};
    struct scratch own;
    bool ok =
        (json_unpack(task, "{ssssssss}", "workspace", &folder, "store", &options.follows, "project", &name, "model",
                     &model) == 0 ||
         fail(err, EINVAL, "this is no task")) &&
        scratch_claim(arena, arena_printf(arena, "%s/cuboidfs-tasks-%u", temporary ? temporary : "/tmp", geteuid()),
                      &own, err);
    options.state = ok ? path_join(arena, own.folder, "state") : NULL;
    const char *catalog = ok ? json_string_value(json_object_get(task, "catalog")) : NULL;
    bool has_catalog = ok;
    if (catalog) {
        struct store store = store_at(arena, options.follows);
        options.follows = path_join(arena, own.folder, "store");
        has_catalog = store_download((struct remote_call){arena, cancel, err}, store, catalog,
                                     exchange_export_path(arena, options.follows));
    }
    struct workspace *workspace = has_catalog ? workspace_open(folder, options, err) : NULL;
    struct project *project = workspace ? workspace_project(workspace, name) : NULL;
    if (workspace && !project)
        error_set(err, ENOENT, "this machine has no %s/%s; every machine must see the workspace under one path", folder,
                  name);
    json_t *result =
        project ? build_unit(project, model, task, (struct db_call){.arena = arena, .cancel = cancel, .err = err})
                : NULL;
    workspace_close(workspace);
    if (ok)
        scratch_release(&own);
    return result;
}
