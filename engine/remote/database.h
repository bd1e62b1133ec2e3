/* Another database, whose tables are read as text. */
#pragma once

#include "engine/remote/http.h"
#include "meta/connection_def.h"

/* The texts of SQL are in the other database's dialect, but for the conversion. */
struct remote_column {
    const char *name;
    const char *type;       /* that it has here */
    const char *text;       /* gives its values as the conversion takes them */
    const char *conversion; /* DuckDB's SQL from REMOTE_TEXT to what casts to the type; NULL for none */
    const char *position;   /* a number that grows with it; NULL unless it is a number or a time */
    bool is_rounded;        /* its type here has fewer digits */
    bool is_alike;          /* it has the same type and values in both */
};
#define REMOTE_TEXT "{text}"

struct remote_table {
    const char *from; /* its name, quoted */
    VEC(struct remote_column) columns;
    const struct remote_column *key; /* the first column of its primary key if that is an integer, or NULL */
};

/* It borrows the cells, which are NULL for NULL, and fills in the call's error to stop. */
struct row_taker {
    void *context;
    bool (*take)(void *context, const char *const *cells, size_t count);
};

struct database_driver {
    /* A session for one thread, which lasts as long as the call's arena and fills in the call's error. NULL on failure.
     */
    void *(*connect)(struct remote_call call, const struct connection_def *connection);
    bool (*describe)(void *session, const char *table, struct remote_table *described);
    bool (*query)(void *session, const char *sql, struct row_taker taker); /* for Trino, each column must be text */
    const char *(*hash)(struct arena *arena,
                        const char *values); /* SQL for an integer of 32 bits, from a list of columns' texts */
};
/* A session of PostgreSQL sees one snapshot. */
extern const struct database_driver postgres_driver, trino_driver;

const struct database_driver *database_driver_for(const struct connection_def *connection);
const char *database_name(struct arena *arena, const char *name);                            /* quoted */
const char *database_table_name(struct arena *arena, const char *dotted, size_t most_parts); /* each part quoted */
