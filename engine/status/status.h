/* What a project says about itself, as files. Columns are only ever added at the end. */
#pragma once

#include "base/shown_table.h"
#include "base/stream_facts.h"
#include "engine/project/access.h"
#include "engine/project/project.h"
#include "engine/query/recorder.h"

struct status_table {
    columns columns;
    grid rows;
};

/* All that it gives lives in its arena. */
struct status_request {
    struct recorder *recorder;
    struct project *project;
    const struct snapshot *snapshot;
    const char *model; /* NULL for a project's own files */
    const struct principal *reader;
    struct arena *arena;
    struct error *err;
    const struct cancel *cancel;
};

#define STATUS_COLUMNS(request, table, ...)                                                                            \
    status_set_columns((request)->arena, table, (struct column[]){__VA_ARGS__, {0}})
#define STATUS_ROW(request, table, ...)                                                                                \
    status_add_row((request)->arena, table, (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))
void status_set_columns(struct arena *arena, struct status_table *table,
                        const struct column *list); /* ends with no name */
void status_add_row(struct arena *arena, struct status_table *table, const char **cells, size_t count);

struct segment_state {
    const char *name, *state;
    int64_t rows, files, indexes_built, bytes, built_at;
};
typedef VEC(struct segment_state) segment_states;
bool states_of_segments(const struct status_request *request, segment_states *states);

struct index_state {
    const struct index *index;
    const char *state;
    int64_t segments_built, rows, bytes, hits, last_hit;
};
typedef VEC(struct index_state) index_states;
bool states_of_indexes(const struct status_request *request, index_states *states);
bool status_all_history(const struct status_request *request,
                        query_records *oldest_first); /* of every user; followers' come first */

bool status_segments(const struct status_request *request, struct status_table *out);
bool status_indexes(const struct status_request *request, struct status_table *out);
bool status_jobs(const struct status_request *request, struct status_table *out);
bool status_report(const struct status_request *request, struct buf *out);
bool status_history(const struct status_request *request, struct status_table *out);
bool status_sources(const struct status_request *request, struct status_table *out);
bool status_cache(const struct status_request *request, struct status_table *out);
bool status_streams(const struct status_request *request, struct status_table *out);
struct stream_facts status_stream_facts(struct arena *arena, const struct snapshot *snapshot,
                                        const struct table *table);
bool status_files(const struct status_request *request, struct status_table *out);
bool status_nodes(const struct status_request *request, struct status_table *out);  /* in a cluster */
bool status_tables(const struct status_request *request, struct status_table *out); /* those that the reader may see */

shown_tables status_schema(struct arena *arena, const struct bound_project *seen); /* a copy; models come last */

/* Each of these writes nothing when all is well. */
void notes_of_project(const struct bound_project *bound, struct buf *out); /* on how its files are read */
void notes_of_gains(const struct bound_project *bound, struct buf *out);   /* what format 2 would change */
void notes_of_joins(const struct bound_project *bound, const struct model *model, struct buf *out); /* reads lookups */
void notes_of_acl(const struct bound_project *bound, struct buf *out);
void notes_of_exposure(struct project *project, const struct bound_project *bound,
                       struct buf *out);                                         /* past the rules */
void problems_of_project(const struct status_request *request, struct buf *out); /* with those of its tables */
void problems_of_acl(const struct status_request *request, struct buf *out);
void problems_of_model(const struct status_request *request, struct buf *out);
void problems_of_indexes(const struct status_request *request, struct buf *out);
