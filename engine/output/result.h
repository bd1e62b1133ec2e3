/* A query's rows as text cells, from which every format is made. Written once, then read by any thread. */
#pragma once

#include "base/rows.h"
#include "base/spool.h"

struct result_limits {
    size_t default_rows; /* for a query without a LIMIT; SIZE_MAX for none */
    double most_mb;
};

struct result {
    struct row_header header;
    struct result_limits limits;
    bool truncated; /* by the default limit */
    struct early_reader early;
    struct result_reader *offered; /* once it has been: the rows can then not be made again */
    struct spool cells;            /* a row after another; a nested value is followed by its JSON */
};

/* Copies the columns into the arena, giving repeated names _1, _2. */
void result_set_columns(struct result *result, struct arena *arena, columns described);
/* The writer counts each row in the header, once it has added the cells. */
void result_add_cell(struct result *result, struct cell cell);
void result_offer_rows(struct result *result);   /* now and then, after a whole row */
void result_discard_rows(struct result *result); /* its owner calls this last */
bool result_check_size(const struct result *result, struct error *err);
bool result_fail_too_large(const struct result *result, struct error *err); /* always false */
/* SQL for the query's rows as the cells that the result takes. */
const char *result_cells_sql(struct arena *arena, const struct result *result, const char *query);

bool result_deliver(const struct result *result, struct row_sink sink, struct error *err);

/* The rows, one at a time. Each is borrowed until the next; the caller counts them by the header. */
struct result_reader *result_reader_open(const struct result *result);
bool result_reader_next(struct result_reader *reader, struct row *row, struct error *err);
void result_reader_close(struct result_reader *reader); /* accepts NULL */
