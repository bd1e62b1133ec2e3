/* The catalog's record of queries: the latest ones whole, and for each index how often it has answered. */
#pragma once

#include "base/map.h"
#include "base/principal.h"
#include "meta/catalog.h"

enum { HISTORY_KEPT = 10000, HISTORY_SQL_LIMIT = 16384 }; /* queries for each project; bytes for each query */

struct query_record {
    const char *project, *model; /* the model whose folder it came from, or NULL */
    int64_t at, user, rows, microseconds;
    const char *sql, *route, *error; /* the last two may be NULL */
    const char *indexes;             /* full names, a line each */
    const char *steps;               /* as in a job's record */
    const char *scanned;             /* source tables with their rows; NULL in a record of release 0.1 */
    const char *account, *door;      /* either may be NULL */
};
/* A record keeps no groups. The second borrows its texts. */
void usage_set_reader(struct query_record *record, const struct principal *reader);
struct principal usage_reader(const struct query_record *record);
typedef VEC(struct query_record) query_records;

struct index_use {
    int64_t hits, last_hit;
};

bool usage_add(struct catalog *catalog, query_records queries, struct error *err);
bool usage_history(struct catalog *catalog, const char *project, struct arena *arena, query_records *oldest_first,
                   struct error *err);
/* Fills `uses`, which must have an arena, with an index's full name -> its struct index_use. */
bool usage_of_indexes(struct catalog *catalog, const char *project, struct map *uses, struct error *err);
int64_t usage_last_id(struct catalog *catalog); /* it rises with each query; 0 if there is none */

/* For meta/: the queries for a project's history and hits, and what their rows mean. */
extern const char usage_history_sql[], usage_of_indexes_sql[];
void usage_add_up(grid rows, struct map *uses);
struct query_record usage_record_of(const char *project, const char **row);
