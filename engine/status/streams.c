/* How far each stream has been read, and how much of it is built. */
#include "engine/status/status.h"

#include "base/clock.h"
#include "base/text.h"
#include "engine/source/intake_state.h"

#include <inttypes.h>

static const char *number(struct arena *arena, int64_t value) {
    return arena_printf(arena, "%" PRId64, value);
}

/* Of the model that has the most; the others' are at most these. */
static int64_t count_unbuilt(const struct snapshot *snapshot, const struct table *table) {
    int64_t most = 0;
    for (size_t i = 0; i < snapshot->bound->models.len; i++) {
        const struct model_coverage *coverage = snapshot->coverages[i];
        if (!coverage || coverage->model->relations.at[0].table != table || !coverage->model->indexes.len)
            continue;
        int64_t rows = files_rows(coverage->unsurveyed);
        EACH (slice, coverage->indexes[0].missing)
            rows += coverage->slices.at[*slice].record->rows;
        most = MAX(most, rows);
    }
    return most;
}

static struct stream_facts facts_of_topic(struct arena *arena, const struct table *table) {
    struct intake_state state = intake_state_read(arena, table->listing->root);
    struct stream_facts facts = {
        .parts = (int64_t)state.partitions.len, .as_of_ms = intake_state_as_of(state), .problem = state.problem};
    EACH (partition, state.partitions) {
        facts.lag_messages += partition->end - partition->landed;
        facts.set_aside += partition->set_aside;
        facts.lost += partition->lost;
    }
    return facts;
}

static struct stream_facts facts_of_logs(const struct table *table) {
    struct stream_facts facts = {.parts = (int64_t)table->files.len, .as_of_ms = table->problem ? 0 : clock_unix_ms()};
    EACH (file, table->files)
        facts.waiting_bytes += (*file)->stream ? MAX((*file)->part->size - (*file)->extent.end, 0) : 0;
    return facts;
}

struct stream_facts status_stream_facts(struct arena *arena, const struct snapshot *snapshot,
                                        const struct table *table) {
    struct stream_facts facts = table->def->topic ? facts_of_topic(arena, table) : facts_of_logs(table);
    facts.table = arena_text(arena, table->def->key);
    facts.unbuilt_rows = count_unbuilt(snapshot, table);
    facts.problem = table->problem ? arena_text(arena, table->problem->message) : facts.problem;
    return facts;
}

bool status_streams(const struct status_request *request, struct status_table *out) {
    struct arena *arena = request->arena;
    const struct bound_project *bound = request->snapshot->bound;
    STATUS_COLUMNS(request, out, {"table", "VARCHAR"}, {"topic", "VARCHAR"}, {"parts", "BIGINT"},
                   {"as_of", "TIMESTAMP"}, {"lag_seconds", "DOUBLE"}, {"lag_messages", "BIGINT"},
                   {"waiting_bytes", "BIGINT"}, {"unbuilt_rows", "BIGINT"}, {"set_aside", "BIGINT"}, {"lost", "BIGINT"},
                   {"error", "VARCHAR"});
    for (size_t i = 0; i < bound->def->tables.len; i++) {
        const struct table *table = bound->tables[i];
        if (!table_def_grows(table->def))
            continue;
        struct stream_facts facts = status_stream_facts(arena, request->snapshot, table);
        double lag = (double)MAX(clock_unix_ms() - facts.as_of_ms, 0) / 1000;
        STATUS_ROW(request, out, facts.table, table->def->topic, number(arena, facts.parts),
                   facts.as_of_ms ? clock_format(arena, facts.as_of_ms) : NULL,
                   facts.as_of_ms ? arena_printf(arena, "%.1f", lag) : NULL, number(arena, facts.lag_messages),
                   number(arena, facts.waiting_bytes), number(arena, facts.unbuilt_rows),
                   number(arena, facts.set_aside), number(arena, facts.lost), facts.problem);
    }
    return true;
}
