#include "engine/api/reports.h"

#include "base/log.h"
#include "engine/api/tuning.h"

#include <assert.h>

enum scope { OF_NO_TABLE, OF_THE_MODEL, OF_ALL_TABLES };

/* Each has one of the three functions. */
static const struct report_kind {
    void (*explain)(const struct status_request *request, struct buf *out);
    bool (*tabulate)(const struct status_request *request, struct status_table *out);
    bool (*write)(const struct status_request *request, struct buf *out);
    enum scope scope;    /* the tables that must be current for it */
    bool is_open_to_all; /* it shows a reader only what is theirs */
} kinds[] = {
    [REPORT_PROJECT_PROBLEMS] = {.explain = problems_of_project, .scope = OF_ALL_TABLES},
    [REPORT_RULES_PROBLEMS] = {.explain = problems_of_acl, .scope = OF_ALL_TABLES},
    [REPORT_MODEL_PROBLEMS] = {.explain = problems_of_model, .scope = OF_THE_MODEL},
    [REPORT_INDEXES_PROBLEMS] = {.explain = problems_of_indexes, .scope = OF_THE_MODEL},
    [REPORT_HISTORY] = {.tabulate = status_history, .scope = OF_NO_TABLE, .is_open_to_all = true},
    [REPORT_TABLES] = {.tabulate = status_tables, .scope = OF_ALL_TABLES, .is_open_to_all = true},
    [REPORT_FILES] = {.tabulate = status_files, .scope = OF_NO_TABLE},
    [REPORT_CACHE] = {.tabulate = status_cache, .scope = OF_NO_TABLE},
    [REPORT_SEGMENTS] = {.tabulate = status_segments, .scope = OF_THE_MODEL},
    [REPORT_INDEXES] = {.tabulate = status_indexes, .scope = OF_THE_MODEL},
    [REPORT_JOBS] = {.tabulate = status_jobs, .scope = OF_NO_TABLE},
    [REPORT_SOURCES] = {.tabulate = status_sources, .scope = OF_THE_MODEL},
    [REPORT_MISSES] = {.tabulate = tuning_list_misses, .scope = OF_ALL_TABLES},
    [REPORT_STREAMS] = {.tabulate = status_streams, .scope = OF_ALL_TABLES},
    [REPORT_NODES] = {.tabulate = status_nodes, .scope = OF_NO_TABLE},
    [REPORT_ADVICE] = {.write = tuning_write_advice, .scope = OF_ALL_TABLES},
    [REPORT_PAGE] = {.write = status_report, .scope = OF_THE_MODEL},
};

bool report_tells_problems(enum report report) {
    return kinds[report].explain != NULL;
}

static struct reads reads_of(struct report_request request) {
    if (kinds[request.report].scope == OF_THE_MODEL)
        return TABLES_OF(request.model);
    return kinds[request.report].scope == OF_ALL_TABLES ? ALL_TABLES : NO_TABLES;
}

bool report_is_at_hand(const struct session *session, struct report_request request) {
    return project_has_read(session->project, reads_of(request));
}

/* Without a snapshot the rules are not known, and the reason for that is only the owner's. */
static bool may_read(const struct report_kind *kind, const struct snapshot *snapshot, const struct principal *reader) {
    return snapshot ? kind->is_open_to_all || access_sees_all(snapshot->bound, reader) : access_is_owner(reader);
}

static bool make(const struct report_kind *kind, const struct status_request *request, struct row_sink sink,
                 struct buf *text) {
    struct status_table table = {0};
    if (!may_read(kind, request->snapshot, request->reader))
        return fail(request->err, EACCES, "only admins may read this");
    if (!cancel_allows(request->cancel, request->err))
        return false;
    if (kind->explain && request->snapshot)
        kind->explain(request, text);
    else if (kind->explain)
        error_describe(request->err, text);
    else if (!request->snapshot)
        return false;
    else if (kind->write)
        return kind->write(request, text);
    else
        return kind->tabulate(request, &table) && rows_deliver(table.columns, table.rows, sink, request->err);
    return true;
}

/* A table goes to the sink, and anything else to the text. */
static bool produce(const struct session *session, struct report_request request, struct row_sink sink,
                    struct buf *text, struct error *err) {
    struct snapshot *snapshot = project_snapshot(session->project, reads_of(request), request.cancel, err);
    struct status_request own = session_status_request(session, arena_new(), request.cancel, err);
    own.snapshot = snapshot;
    own.model = request.model;
    bool ok = make(&kinds[request.report], &own, sink, text);
    if (!ok && err->code == EIO) /* a report has no error file */
        log_error(LOG_WARNING, err);
    arena_free(own.arena);
    snapshot_release(snapshot);
    return ok;
}

bool report_deliver(const struct session *session, struct report_request request, struct row_sink sink,
                    struct error *err) {
    assert(kinds[request.report].tabulate);
    return produce(session, request, sink, NULL, err);
}

/* A report stays in memory, so that it can be read while the store is full. */
bool report_write(const struct session *session, struct report_request request, struct spool *out, struct error *err) {
    assert(!out->folder && !spool_size(out));
    struct encoder encoder = {.arena = arena_new(), .out = out, .guards_formulas = true};
    bool ok = produce(session, request, csv_sink(encoder), &out->pending, err);
    arena_free(encoder.arena);
    return ok;
}
