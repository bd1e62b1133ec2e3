/* Typed rows of text, and the sinks that take them. A query's result and a status table both travel so. */
#pragma once

#include "base/error.h"
#include "base/grid.h"

struct column {
    const char *name, *type; /* the type as DuckDB spells it */
};
typedef VEC(struct column) columns;
const struct column *columns_find(columns list, const char *name); /* the first of that name, or NULL */
bool columns_equal(columns a, columns b);
columns columns_copy(struct arena *arena, columns list);
strings column_names(struct arena *arena, columns list);

struct cell {
    const char *text; /* as DuckDB casts the value; not NUL-terminated; NULL for NULL */
    size_t length;
};
struct cell cell_of(const char *text); /* borrows it; accepts NULL */

struct row_header {
    columns columns;
    size_t rows;           /* that will follow */
    const char *time_zone; /* in which instants are spelled */
};

struct row {
    const struct cell *cells; /* one for each column */
    const struct cell *json;  /* likewise; it has text where the value is nested */
};

/* It gets the header, each row and then the end, on one thread. The header is borrowed until the end, and a row for
 * its call. After a failure, its own or the source's, no more calls come. */
struct row_sink {
    void *context;
    bool (*begin)(void *context, const struct row_header *header, struct error *err);
    bool (*row)(void *context, struct row row, struct error *err);
    bool (*end)(void *context, struct error *err); /* may be NULL */
};

/* Takes the first rows of a large result while the rest are made. It is called on the query's thread, with the header
 * as it stands, and must not wait. The reader is its own from the first call on: that goes on with the whole result,
 * unless the query fails, and it is closed as any other. */
struct result_reader;
struct early_reader {
    void *context;
    void (*offer)(void *context, const struct row_header *header, struct result_reader *rows); /* or NULL */
};

/* Sends a whole table, none of whose columns is nested. */
bool rows_deliver(columns list, grid rows, struct row_sink sink, struct error *err);
