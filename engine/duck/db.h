/* One embedded DuckDB instance, with a pool of connections. Any thread may use it, and each call stands alone:
 * nothing temporary lasts from one to the next. */
#pragma once

#include "base/cancel.h"
#include "base/grid.h"
#include "base/profile.h"
#include "base/rows.h"

#include <duckdb.h>

enum { LEAST_SHARE = 128 << 20 }; /* of memory: a scan of a CSV file needs that */

struct db_options {
    size_t memory, threads;   /* 0 leaves DuckDB's default */
    size_t shared_memory;     /* if given, it is divided among the instances with one that are busy at once */
    const char *spill_folder; /* made when needed, in a folder that exists; NULL never spills */
    const char *time_zone;
    const char *default_schema;
};

struct db;
struct db *db_open(struct db_options options, struct error *err);
void db_close(struct db *db); /* accepts NULL */
/* From now on SQL reaches no file outside these folders, and changes no setting. */
bool db_confine(struct db *db, strings folders, struct error *err);

/* For what the C API does on a connection: loan one, and give it back. NULL on failure. */
duckdb_connection db_borrow(struct db *db, struct error *err);
void db_return(struct db *db, duckdb_connection connection);

/* A view's rows can depend on the handle that a statement comes through, so that one instance serves the tables of many
 * moments at once. `rows` gives SQL for the view of that number, with the same columns each time, or fails. */
struct db_views {
    void *context;
    const char *(*rows)(void *context, struct arena *arena, size_t number, struct error *err);
};
/* Another handle on the instance. It lives in the arena, must not outlast the first, and is not closed. */
struct db *db_with_views(struct arena *arena, struct db *db, struct db_views views);
const char *db_view_sql(struct arena *arena, size_t number); /* what to define such a view as */

/* One call into an instance: where its results live, what stops it, and where its error goes. */
struct db_call {
    struct db *db;
    struct arena *arena;
    const struct cancel *cancel; /* may be NULL */
    struct error *err;
    const struct given_rows *given; /* the tables that given_rows_sql() may name, or NULL */
    bool is_brief;           /* a query of our own with few rows, which is quicker without a prepared statement */
    ptrdiff_t *error_offset; /* if given, receives the failure's place in the SQL, in bytes, or -1 */
    struct profile *profile; /* if given, db_stream() adds the query's operators */
};

/* The call that a table function works for. DuckDB passes on only the words of an error, so the function leaves the
 * whole of it in `fault`, and the call fails with that. Both last while the statement runs. */
struct db_caller {
    const struct cancel *cancel;
    struct error *fault; /* its code is 0 until then; NULL if the caller has left */
};
struct db_caller db_caller_of_binding(void);                           /* for the function's bind step */
void db_caller_fail(struct db_caller caller, const struct error *err); /* any thread may; the first counts */

bool db_run(struct db_call call, const char *statements);
/* Hands each chunk of a query's result to `take`, which fills the call's error to stop. */
bool db_stream(struct db_call call, const char *query, bool (*take)(void *context, duckdb_data_chunk chunk),
               void *context);
bool db_texts(struct db_call call, const char *query, grid *rows); /* every column must be VARCHAR */
bool db_query(struct db_call call, const char *query, grid *rows); /* casts every column to text */
/* Binds a query without running it. */
bool db_describe(struct db_call call, const char *query, columns *result);
/* The $names whose types DuckDB can tell from their places, each with the kind of its type: DECIMAL has no digits. */
bool db_parameter_types(struct db_call call, const char *query, columns *types);

/* The text or blob in a row of a vector's data. It is not NUL-terminated. */
static inline const char *vector_text(void *data, idx_t row, size_t *length) {
    duckdb_string_t *text = (duckdb_string_t *)data + row;
    *length = text->value.inlined.length;
    return *length <= sizeof text->value.inlined.inlined ? text->value.inlined.inlined : text->value.pointer.ptr;
}

static inline bool vector_has_value(const uint64_t *validity, idx_t row) {
    return !validity || (validity[row / 64] >> (row % 64) & 1);
}
