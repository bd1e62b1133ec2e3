/* The status files that are tables. */
#include "engine/status/status.h"

#include "base/clock.h"
#include "base/text.h"
#include "engine/build/layout.h"
#include "meta/jobs.h"
#include "meta/usage.h"

#include <inttypes.h>
#include <pwd.h>

static const char *number(struct arena *arena, int64_t value) {
    return arena_printf(arena, "%" PRId64, value);
}

static const char *moment(struct arena *arena, int64_t unix_ms) {
    return unix_ms ? clock_format(arena, unix_ms) : NULL;
}

static const char *or_null(const char *text) {
    return text && *text ? text : NULL;
}

struct segment_tally {
    int64_t bytes, built_at;
    bool built_before;
};

static struct segment_tally *tally_of(struct map *tallies, const struct layout *layout, const struct batch *batch) {
    const char *name = layout_segment(layout, batch->record->segment);
    if (!map_get(tallies, name))
        map_put(tallies, name, NEW(tallies->arena, struct segment_tally));
    return map_get(tallies, name);
}

static size_t indexes_whole_in(const struct segment *segment, const bits *lacking, size_t count) {
    size_t whole = 0;
    for (size_t i = 0; i < count; i++) {
        bool lacks = false;
        EACH (slice, segment->slices)
            lacks |= bits_have(lacking[i], *slice);
        whole += !lacks;
    }
    return whole;
}

bool status_segments(const struct status_request *request) {
    struct arena *arena = request->arena;
    const struct store *store = snapshot_store(request->snapshot, request->model);
    struct layout layout;
    CSV_LINE(request->out, "segment", "state", "source_rows", "source_files", "indexes_built", "bytes", "built_at");
    if (!store || !layout_load(arena, project_model_key(request->project, request->model), &layout, request->err))
        return !store;
    size_t count = store->model->indexes.len;
    struct map tallies = {.arena = arena};
    bits *lacking = NEW_ARRAY(arena, bits, count);
    EACH (batch, store->batches)
        tally_of(&tallies, &layout, batch)->built_before |=
            batch->comparable && (!batch->current || batch->known != batch->named);
    for (size_t i = 0; i < count; i++) {
        bits covered = {0};
        EACH (cuboid, store->coverage[i].exact) {
            struct segment_tally *tally = tally_of(&tallies, &layout, (*cuboid)->batch);
            tally->built_at = MAX(tally->built_at, (*cuboid)->batch->record->built_at);
            EACH (file, (*cuboid)->record->files)
                tally->bytes += file->bytes;
            EACH (slice, (*cuboid)->batch->slices)
                bits_add(arena, &covered, *slice);
        }
        for (size_t slice = 0; slice < store->slices.len; slice++)
            if (!bits_have(covered, slice))
                bits_add(arena, &lacking[i], slice);
    }
    segments all = layout_segments(&layout, store);
    EACH (segment, all) {
        const struct segment_tally none = {0}, *tally = map_get(&tallies, segment->name);
        tally = tally ? tally : &none;
        struct map files = {.arena = arena};
        EACH (slice, segment->slices)
            map_put(&files, store->slices.at[*slice].record->file_key, store);
        size_t whole = indexes_whole_in(segment, lacking, count);
        CSV_LINE(request->out, segment->name,
                 whole == count        ? "ready"
                 : tally->bytes        ? "partial"
                 : tally->built_before ? "outdated"
                                       : "unbuilt",
                 number(arena, segment->rows), number(arena, (int64_t)files.len), number(arena, (int64_t)whole),
                 number(arena, tally->bytes), moment(arena, tally->built_at));
    }
    if (store->unsurveyed.len)
        CSV_LINE(request->out, NULL, "new files", NULL, number(arena, (int64_t)store->unsurveyed.len), "0", "0", NULL);
    return true;
}

static const char *index_state(const struct store *store, size_t i) {
    const struct coverage *coverage = &store->coverage[i];
    if (!store->model->indexes.at[i].def->enabled || !store->model->def->enabled)
        return "disabled";
    if (coverage->as_built)
        return "as built";
    if (!coverage->missing.len && !store->unsurveyed.len && !store->model->relations.at[0].table->problem)
        return "ready";
    return coverage->cuboids.len ? "partial" : "unbuilt";
}

bool status_indexes(const struct status_request *request) {
    struct arena *arena = request->arena;
    const struct store *store = snapshot_store(request->snapshot, request->model);
    struct map uses = {.arena = arena};
    engine_flush_history(request->engine);
    if (!usage_of_indexes(engine_workspace(request->engine)->catalog, project_name(request->project), &uses,
                          request->err))
        return false;
    CSV_LINE(request->out, "index", "kind", "state", "columns", "segments_built", "rows", "bytes", "hits", "last_hit");
    for (size_t i = 0; store && i < store->model->indexes.len; i++) {
        const struct index *index = &store->model->indexes.at[i];
        const struct coverage *coverage = &store->coverage[i];
        const struct index_use *use = map_get(&uses, index->full_name);
        struct map built = {.arena = arena};
        EACH (cuboid, coverage->cuboids)
            map_put(&built, (*cuboid)->batch->record->segment, store);
        CSV_LINE(request->out, index->def->name, index->def->detail ? "detail" : "aggregate", index_state(store, i),
                 or_null(text_join(arena, index->def->columns, " ")), number(arena, (int64_t)built.len),
                 number(arena, coverage->rows), number(arena, coverage->bytes), number(arena, use ? use->hits : 0),
                 moment(arena, use ? use->last_hit : 0));
    }
    return true;
}

bool status_jobs(const struct status_request *request) {
    struct arena *arena = request->arena;
    job_records jobs = {0};
    if (!jobs_list(project_model_key(request->project, request->model), arena, &jobs, request->err))
        return false;
    CSV_LINE(request->out, "job", "command", "state", "engine", "percent", "queued_at", "started_at", "ended_at",
             "steps_ms", "error");
    EACH (job, jobs)
        CSV_LINE(request->out, number(arena, job->id), job->command, job->state, job->engine,
                 number(arena, job->percent), moment(arena, job->queued_at), moment(arena, job->started_at),
                 moment(arena, job->ended_at), or_null(job->steps), job->error);
    return true;
}

static const char *user_name(struct map *names, int64_t user) {
    const char *id = number(names->arena, user);
    struct passwd entry, *found = NULL;
    char strings_of_entry[4096];
    if (!map_get(names, id)) {
        getpwuid_r((uid_t)user, &entry, strings_of_entry, sizeof strings_of_entry, &found);
        map_put(names, id, found ? arena_text(names->arena, found->pw_name) : id);
    }
    return map_get(names, id);
}

bool status_history(const struct status_request *request) {
    struct arena *arena = request->arena;
    query_records history = {0};
    struct map names = {.arena = arena};
    engine_flush_history(request->engine);
    if (!usage_history(engine_workspace(request->engine)->catalog, project_name(request->project), arena, &history,
                       request->err))
        return false;
    CSV_LINE(request->out, "time", "user", "sql", "route", "indexes", "rows", "total_ms", "steps_ms", "error");
    EACH (query, history)
        CSV_LINE(request->out, moment(arena, query->at), user_name(&names, query->user), query->sql, query->route,
                 or_null(text_join(arena, text_split(arena, query->indexes, "\n"), " ")), number(arena, query->rows),
                 arena_printf(arena, "%.3f", (double)query->microseconds / 1000), query->steps, query->error);
    return true;
}
