/* The status files that are tables. */
#include "engine/status/status.h"

#include "base/clock.h"
#include "base/text.h"
#include "meta/exchange.h"
#include "meta/jobs.h"

#include <assert.h>
#include <inttypes.h>
#include <pwd.h>

void status_set_columns(struct arena *arena, struct status_table *table, const struct column *list) {
    for (; list->name; list++)
        PUSH(arena, table->columns, *list);
}

void status_add_row(struct arena *arena, struct status_table *table, const char **cells, size_t count) {
    assert(count == table->columns.len);
    PUSH(arena, table->rows, arena_copy(arena, cells, count * sizeof *cells));
}

static const char *number(struct arena *arena, int64_t value) {
    return arena_printf(arena, "%" PRId64, value);
}

static const char *moment(struct arena *arena, int64_t unix_ms) {
    return unix_ms ? clock_format(arena, unix_ms) : NULL;
}

static const char *or_null(const char *text) {
    return text && *text ? text : NULL;
}

bool status_segments(const struct status_request *request, struct status_table *out) {
    struct arena *arena = request->arena;
    const struct model_coverage *coverage = snapshot_coverage(request->snapshot, request->model);
    segment_states all = {0};
    if (!states_of_segments(request, &all))
        return false;
    STATUS_COLUMNS(request, out, {"segment", "VARCHAR"}, {"state", "VARCHAR"}, {"source_rows", "BIGINT"},
                   {"source_files", "BIGINT"}, {"indexes_built", "BIGINT"}, {"bytes", "BIGINT"},
                   {"built_at", "TIMESTAMP"});
    EACH (segment, all)
        STATUS_ROW(request, out, segment->name, segment->state, number(arena, segment->rows),
                   number(arena, segment->files), number(arena, segment->indexes_built), number(arena, segment->bytes),
                   moment(arena, segment->built_at));
    if (coverage && coverage->unsurveyed.len)
        STATUS_ROW(request, out, NULL, "new files", NULL, number(arena, (int64_t)coverage->unsurveyed.len), "0", "0",
                   NULL);
    return true;
}

bool status_indexes(const struct status_request *request, struct status_table *out) {
    struct arena *arena = request->arena;
    index_states all = {0};
    if (!states_of_indexes(request, &all))
        return false;
    STATUS_COLUMNS(request, out, {"index", "VARCHAR"}, {"kind", "VARCHAR"}, {"state", "VARCHAR"},
                   {"columns", "VARCHAR"}, {"segments_built", "BIGINT"}, {"rows", "BIGINT"}, {"bytes", "BIGINT"},
                   {"hits", "BIGINT"}, {"last_hit", "TIMESTAMP"});
    EACH (each, all) {
        const struct index_def *def = each->index->def;
        STATUS_ROW(request, out, def->name, def->detail ? "detail" : "aggregate", each->state,
                   or_null(text_join(arena, def->columns, " ")), number(arena, each->segments_built),
                   number(arena, each->rows), number(arena, each->bytes), number(arena, each->hits),
                   moment(arena, each->last_hit));
    }
    return true;
}

bool status_jobs(const struct status_request *request, struct status_table *out) {
    struct arena *arena = request->arena;
    job_records jobs = {0};
    if (!jobs_list(project_model_key(request->project, request->model), arena, &jobs, request->err))
        return false;
    STATUS_COLUMNS(request, out, {"job", "BIGINT"}, {"command", "VARCHAR"}, {"state", "VARCHAR"}, {"engine", "VARCHAR"},
                   {"percent", "BIGINT"}, {"queued_at", "TIMESTAMP"}, {"started_at", "TIMESTAMP"},
                   {"ended_at", "TIMESTAMP"}, {"steps_ms", "VARCHAR"}, {"error", "VARCHAR"});
    EACH (job, jobs)
        STATUS_ROW(request, out, number(arena, job->id), job->command, job->state, job->engine,
                   number(arena, job->percent), moment(arena, job->queued_at), moment(arena, job->started_at),
                   moment(arena, job->ended_at), or_null(job->steps), job->error);
    return true;
}

bool status_nodes(const struct status_request *request, struct status_table *out) {
    struct arena *arena = request->arena;
    node_facts_list nodes = cluster_nodes(project_workspace(request->project)->cluster, arena);
    STATUS_COLUMNS(request, out, {"node", "VARCHAR"}, {"role", "VARCHAR"}, {"epoch", "BIGINT"},
                   {"last_seen", "TIMESTAMP"});
    EACH (node, nodes)
        STATUS_ROW(request, out, node->name, node->is_builder ? "builder" : "follower", number(arena, node->epoch),
                   moment(arena, node->seen_at_ms));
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

bool status_all_history(const struct status_request *request, query_records *oldest_first) {
    exchange_read_histories(project_workspace(request->project)->options.state, project_name(request->project),
                            request->arena, oldest_first);
    return recorder_history(request->recorder, project_name(request->project), request->arena, oldest_first,
                            request->err);
}

static bool is_of(const struct query_record *query, const struct principal *reader) {
    return text_equal(query->account, reader->account) && (query->account || query->user == reader->user);
}

bool status_history(const struct status_request *request, struct status_table *out) {
    struct arena *arena = request->arena;
    query_records history = {0};
    struct map names = {.arena = arena};
    if (!status_all_history(request, &history))
        return false;
    STATUS_COLUMNS(request, out, {"time", "TIMESTAMP"}, {"user", "VARCHAR"}, {"sql", "VARCHAR"}, {"route", "VARCHAR"},
                   {"indexes", "VARCHAR"}, {"rows", "BIGINT"}, {"total_ms", "DOUBLE"}, {"steps_ms", "VARCHAR"},
                   {"error", "VARCHAR"}, {"scanned", "VARCHAR"}, {"door", "VARCHAR"});
    EACH (query, history)
        if (is_of(query, request->reader) || access_is_admin(request->snapshot->bound, request->reader))
            STATUS_ROW(request, out, moment(arena, query->at),
                       query->account ? query->account : user_name(&names, query->user), query->sql, query->route,
                       or_null(text_join(arena, text_split(arena, query->indexes, "\n"), " ")),
                       number(arena, query->rows), arena_printf(arena, "%.3f", (double)query->microseconds / 1000),
                       query->steps, query->error, or_null(query->scanned), query->door);
    return true;
}
