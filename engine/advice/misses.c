/* misses.csv: the queries that would read fact rows from the source if they were asked now. */
#include "engine/advice/advice.h"

#include "base/clock.h"
#include "engine/advice/proof.h"
#include <string.h>

/* The queries of one pattern. */
struct miss {
    struct verdict first;
    size_t runs;
    double ms;
    int64_t last_at;
};
typedef VEC(struct miss) misses;

static int compare_most_time(const void *left, const void *right) {
    const struct miss *a = left, *b = right;
    return a->ms != b->ms ? (a->ms < b->ms) - (a->ms > b->ms) : strcmp(a->first.demand->sql, b->first.demand->sql);
}

static void add_miss(struct arena *arena, misses *list, struct verdict verdict) {
    const struct demand *demand = verdict.demand;
    size_t i = 0;
    while (i < list->len && (demand->file || list->at[i].first.demand->pattern != demand->pattern))
        i++;
    if (i == list->len)
        PUSH(arena, *list, (struct miss){.first = verdict});
    list->at[i].runs += demand->misses;
    list->at[i].ms += demand->missed_ms;
    list->at[i].last_at = MAX(list->at[i].last_at, demand->last_at);
}

bool misses_list(const struct status_request *request, const struct workload *workload, struct status_table *out) {
    struct arena *arena = request->arena;
    const struct snapshot *snapshot = request->snapshot;
    struct db_call call = {.db = snapshot->bound->binder, .arena = arena, .cancel = request->cancel};
    misses list = {0};
    EACH (demand, workload->list) {
        struct verdict verdict = demand_plan(call, snapshot, snapshot, *demand);
        if (!cancel_allows(request->cancel, request->err))
            return false;
        if (verdict.reason && verdict.reads_tables)
            add_miss(arena, &list, verdict);
    }
    if (list.len)
        qsort(list.at, list.len, sizeof *list.at, compare_most_time);
    STATUS_COLUMNS(request, out, {"total_ms", "DOUBLE"}, {"runs", "BIGINT"}, {"last_run", "TIMESTAMP"},
                   {"route", "VARCHAR"}, {"reason", "VARCHAR"}, {"file", "VARCHAR"}, {"sql", "VARCHAR"});
    EACH (miss, list)
        STATUS_ROW(request, out, arena_printf(arena, "%.3f", miss->ms), arena_printf(arena, "%zu", miss->runs),
                   miss->last_at ? clock_format(arena, miss->last_at) : NULL, route_name(miss->first.route),
                   miss->first.reason, miss->first.demand->file, miss->first.demand->sql);
    return true;
}
