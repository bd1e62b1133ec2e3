#include "engine/build/build.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/build/builder.h"
#include "engine/build/retention.h"
#include "meta/exchange.h"

#include <assert.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { WAVE_ROWS = 8000000, WAVE_UNITS = 128, SPARK_WAVE_UNITS = 4096, BYTES_FOR_A_ROW = 256, ATTEMPTS = 3 };

/* Up to 2^16 combinations of codes are grouped in an array. */
static const char tuning[] = "SET GLOBAL preserve_insertion_order = false; SET GLOBAL perfect_ht_threshold = 16";

void builder_show_progress(struct builder *builder, int64_t rows_in_hand) {
    builder->job->percent = (int)(99 * (builder->rows_done + rows_in_hand) / MAX(builder->rows_in_all, 1));
}

struct remote_call builder_remote_call(const struct builder *builder, struct arena *arena) {
    return (struct remote_call){.arena = arena, .cancel = builder->call.cancel, .err = builder->call.err};
}

static bool take_lock(struct job *job, int *lock, struct error *err) {
    const char *path = path_join(job->arena, catalog_folder(job->key.catalog), BUILD_LOCK_FILE);
    if ((*lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return fail_errno(err, "cannot open %s", path);
    while (flock(*lock, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK)
            return fail_errno(err, "cannot lock %s", path);
        if (!cancel_allows(&job->cancel, err))
            return false;
        clock_sleep(0.02);
    }
    return true;
}

static bool reload_coverage(struct builder *builder, const struct model *model) {
    return (builder->coverage = coverage_load(builder->call.arena, builder->job->key, model, builder->call.err)) !=
           NULL;
}

static bool same_indexes(positions a, positions b) {
    return a.len == b.len && (!a.len || memcmp(a.at, b.at, a.len * sizeof *a.at) == 0);
}

static struct wave next_wave(const struct builder *builder, units *left, int64_t most_rows) {
    struct wave wave = {.arena = arena_new(), .units = {.at = left->at}};
    for (const struct unit *unit = left->at;
         wave.units.len < MIN(left->len, builder->spark ? SPARK_WAVE_UNITS : WAVE_UNITS); unit++) {
        if (wave.units.len && (builder->spark ? !unit->from_source.len != !left->at[0].from_source.len
                                              : wave.rows + unit->rows > most_rows ||
                                                    !same_indexes(unit->from_source, left->at[0].from_source)))
            break;
        struct batch_record batch = {.id = unit->batch ? unit->batch->record->id : 0,
                                     .built_at = clock_unix_ms(),
                                     .segment = unit->segment,
                                     .segmentation = builder->coverage->model->segmenting.signature};
        EACH (slice, unit->slices)
            PUSH(wave.arena, batch.slice_ids, builder->coverage->slices.at[*slice].record->id);
        PUSH(wave.arena, wave.batches, batch);
        wave.rows += unit->rows;
        wave.units.len++;
    }
    left->at += wave.units.len;
    left->len -= wave.units.len;
    return wave;
}

/* A file is only safe once each folder on the way to it is. */
static bool sync_folders(struct wave *wave, const char *store_folder, struct error *err) {
    struct map synced = {.arena = wave->arena};
    EACH (batch, wave->batches)
        EACH (cuboid, batch->cuboids) {
            const char *folder =
                path_folder(wave->arena, path_join(wave->arena, store_folder, cuboid->files.at[0].path));
            for (; path_below(folder, store_folder) && !map_get(&synced, folder);
                 folder = path_folder(wave->arena, folder)) {
                map_put(&synced, folder, folder);
                if (!file_sync(folder, err))
                    return false;
            }
        }
    return true;
}

bool builder_read_source(struct builder *builder, struct wave *wave) {
    builder_order_groupings(builder, wave);
    return builder_stage(builder, wave) && builder_aggregate(builder, wave) &&
           sync_folders(wave, builder->workspace->builders_store, builder->call.err);
}

/* What reading the source would have learned of the joins. */
static void add_up_joins(const struct model *model, struct arena *arena, const struct unit *unit,
                         struct batch_record *batch) {
    for (size_t n = 1; n < model->relations.len; n++) {
        struct join_record sum = {.signature = model->relations.at[n].signature,
                                  .version = model->relations.at[n].version};
        EACH (piece, unit->pieces)
            EACH (join, (*piece)->record->joins)
                if (text_equal(join->signature, sum.signature)) {
                    sum.unmatched += join->unmatched;
                    sum.multiplied += join->multiplied;
                }
        PUSH(arena, batch->joins, sum);
    }
}

static bool build_wave(struct builder *builder, struct wave *wave) {
    assert(wave->units.len && wave->batches.len == wave->units.len);
    struct job *job = builder->job;
    job_step(job, STEP_JOIN);
    if (wave->units.at[0].from_source.len && !(builder->spark ? builder_on_spark : builder_read_source)(builder, wave))
        return false;
    bool rolls_up = false;
    EACH (unit, wave->units) {
        rolls_up |= unit->rollups.len > 0;
        if (!unit->batch && !unit->from_source.len)
            add_up_joins(builder->coverage->model, wave->arena, unit, &wave->batches.at[unit - wave->units.at]);
    }
    for (size_t i = 0; i < wave->units.len; i++)
        EACH (rollup, wave->units.at[i].rollups)
            if (!builder_roll_up(builder, wave->arena, *rollup, &wave->batches.at[i]))
                return false;
    job_step(job, STEP_PUBLISH);
    builder->rows_done += wave->rows;
    builder_show_progress(builder, 0);
    return (!rolls_up || sync_folders(wave, builder->workspace->builders_store, builder->call.err)) &&
           cuboids_publish(job->key, wave->batches, (retentions){0}, builder->call.err);
}

/* Each task would copy such a table again. */
static bool reads_a_database(const struct model *model) {
    EACH (relation, model->relations)
        if (relation->table->listing->connector == &database_connector)
            return true;
    return false;
}

static void choose_engine(struct builder *builder, units planned) {
    double to_read = 0, in_all = 0;
    EACH (unit, planned)
        to_read += unit->from_source.len ? (double)unit->rows : 0;
    EACH (slice, builder->coverage->slices)
        in_all += slice_is_live(slice) ? (double)slice->record->rows : 0;
    double mb = to_read > 0 ? (double)table_bytes(builder->coverage->model->relations.at[0].table) * to_read / in_all /
                                  (1 << 20)
                            : -1;
    if (builder->spark && builder->spark->master && mb >= builder->spark->least_mb &&
        !reads_a_database(builder->coverage->model))
        job_set_engine(builder->job, "spark");
    else
        builder->spark = NULL;
}

static bool build_units(struct builder *builder, units left) {
    choose_engine(builder, left);
    EACH (unit, left)
        builder->rows_in_all += unit->rows;
    bool ok = true;
    while (ok && left.len) {
        struct wave wave = next_wave(builder, &left, MIN(WAVE_ROWS, (int64_t)(builder->memory / BYTES_FOR_A_ROW)));
        ok = build_wave(builder, &wave) &&
             (!left.len || !builder->workspace->cluster ||
              cluster_publish(builder_remote_call(builder, wave.arena), builder->workspace->cluster));
        arena_free(wave.arena);
    }
    return ok;
}

static bool settle(struct builder *builder, const struct layout *layout) {
    struct job *job = builder->job;
    struct error *err = builder->call.err;
    if (!reload_coverage(builder, builder->coverage->model))
        return false;
    retentions changes = retention_decide(layout, builder->coverage, &job->command);
    slice_records gone = {0};
    bits in_batches = {0};
    EACH (batch, builder->coverage->batches)
        EACH (slice, batch->slices)
            bits_add(layout->arena, &in_batches, *slice);
    EACH (slice, builder->coverage->slices)
        if (!slice->file && !bits_have(in_batches, (size_t)(slice - builder->coverage->slices.at)))
            PUSH(layout->arena, gone, *slice->record);
    bool relaid = job->command.verb == VERB_DROP || job->command.verb == VERB_MERGE;
    return ((!changes.len && !relaid) || cuboids_publish(job->key, (batch_records){0}, changes, err)) &&
           (!gone.len || cuboids_forget_slices(job->key, gone, err));
}

static bool check_sources(const struct model *model, struct model_key key, struct error *err) {
    EACH (relation, model->relations)
        if (!table_readable(relation->table, err) ||
            !table_remember(relation->table,
                            (struct memo_topic){.catalog = key.catalog, .project = key.project, .topic = NULL}, err))
            return false;
    return true;
}

static bool build_model(struct builder *builder, const struct model *model) {
    struct job *job = builder->job;
    struct error *err = builder->call.err;
    struct layout layout;
    if (!command_fits(&job->command, model, err) || !check_sources(model, job->key, err) ||
        !reload_coverage(builder, model))
        return false;
    if (builder->coverage->unsurveyed.len && !(builder_survey(builder) && reload_coverage(builder, model)))
        return false;
    if (!layout_load(builder->call.arena, job->key, &layout, err) ||
        !layout_apply(&layout, &job->command, builder->coverage, err))
        return false;
    return (job->command.verb == VERB_DROP ||
            build_units(builder, units_plan(&layout, builder->coverage, &job->command))) &&
           settle(builder, &layout) &&
           (!table_def_grows(model->relations.at[0].table->def) ||
            (reload_coverage(builder, model) && builder_fuse_ranges(builder)));
}

static const struct model *find_model(const struct bound_project *bound, const char *name, struct error *err) {
    const struct model_entry *entry = bound_model(bound, name);
    assert(!entry || entry->model || entry->model_problem); /* its tables have been read */
    if (!entry)
        error_set(err, ENOENT, "%s has no model.json", name);
    else if (!entry->model)
        *err = *entry->model_problem;
    return entry ? entry->model : NULL;
}

bool builder_open(struct builder *builder, const struct bound_project *bound) {
    struct db_options limits = {.memory = builder->memory,
                                .threads = builder->workspace->options.threads,
                                .spill_folder = path_join(builder->call.arena, builder->workspace->scratch, "build")};
    return (builder->call.db = instance_open_for(bound->def, limits, builder->call.err)) &&
           db_run(builder->call, tuning);
}

static bool attempt(struct project *project, struct job *job, size_t memory, struct error *err) {
    const struct workspace *workspace = project_workspace(project);
    job_step(job, STEP_SURVEY);
    if (!project_doubt(project, TABLES_OF(job->key.model), &job->cancel, err))
        return false;
    struct snapshot *snapshot = project_snapshot(project, TABLES_OF(job->key.model), &job->cancel, err);
    const struct model *model = snapshot ? find_model(snapshot->bound, job->key.model, err) : NULL;
    struct builder builder = {
        .call = {.arena = arena_new(), .cancel = &job->cancel, .err = err}, .job = job, .memory = memory};
    builder.workspace = workspace;
    builder.spark = job->spark || !snapshot ? job->spark : &snapshot->bound->def->settings.spark;
    bool ok = model && builder_open(&builder, snapshot->bound) && build_model(&builder, model);
    for (size_t n = 0; !ok && model && err->code != ECANCELED && n < model->relations.len; n++)
        files_unchanged(model->relations.at[n].table->files, err); /* a change is the likelier cause */
    db_close(builder.call.db);
    arena_free(builder.call.arena);
    snapshot_release(snapshot);
    return ok;
}

static bool share(const struct workspace *workspace, struct job *job, struct error *err) {
    return workspace->cluster
               ? cluster_publish((struct remote_call){.arena = job->arena, .cancel = &job->cancel, .err = err},
                                 workspace->cluster) != NULL
               : exchange_export(job->key.catalog, err);
}

bool build_run(struct project *project, struct job *job, size_t memory, struct error *err) {
    struct workspace *workspace = project_workspace(project);
    int lock;
    bool locked = take_lock(job, &lock, err) &&
                  (workspace_term(workspace) || fail(err, EPERM, "this node is not the builder")),
         ok = false;
    for (int tries = 0; locked && !ok && tries < ATTEMPTS && (!tries || err->code == ESTALE); tries++)
        ok = attempt(project, job, memory, err);
    /* After a failure too: its leftovers may be what fills the disk. Followers get the build whatever the sweep does.
     */
    struct error later;
    job_step(job, STEP_SWEEP);
    if (locked && ok && !workspace->cluster)
        share(workspace, job, &later);
    if (locked && !retention_sweep(workspace, ok ? err : &later))
        ok = false;
    if (locked && !share(workspace, job, ok ? err : &later))
        ok = false;
    if (lock >= 0)
        close(lock);
    return ok;
}

void build_catch_up_export(struct catalog *catalog) {
    struct arena *arena = arena_new();
    struct error err;
    int lock = exchange_export_is_behind(catalog)
                   ? open(path_join(arena, catalog_folder(catalog), BUILD_LOCK_FILE), O_RDWR | O_CLOEXEC)
                   : -1;
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0 && !exchange_export(catalog, &err))
        log_error(LOG_INFO, &err);
    if (lock >= 0)
        close(lock);
    arena_free(arena);
}

bool build_is_due(struct model_key key, const struct model_coverage *coverage) {
    static const struct command plain = {.verb = VERB_BUILD};
    struct arena *arena = arena_new();
    struct layout layout;
    struct error ignored;
    bool due = (coverage->unsurveyed.len && coverage->model->indexes.len) ||
               (layout_load(arena, key, &layout, &ignored) &&
                (units_plan(&layout, coverage, &plain).len || retention_decide(&layout, coverage, &plain).len));
    EACH (relation, coverage->model->relations)
        due &= !relation->table->problem;
    arena_free(arena);
    return due;
}
