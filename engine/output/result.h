/* A query's result as text cells, from which every format is made. Written once, then read by any thread. */
#pragma once

#include "base/spool.h"
#include "engine/duck/db.h"

struct cell {
    const char *text; /* as DuckDB casts the value; not NUL-terminated; NULL for NULL */
    size_t length;
};

struct result {
    columns columns;
    const char *time_zone;
    bool guard_formulas;
    size_t default_limit; /* in rows; SIZE_MAX for none */
    double most_mb;
    size_t rows;
    struct spool cells; /* a row after another; a nested value is followed by its JSON */
};

void result_add_cell(struct result *result, struct cell cell);
bool result_check_size(const struct result *result, struct error *err);
bool result_fail_too_large(const struct result *result, struct error *err); /* always false */
/* SQL for the query's rows as the cells that the result takes. */
const char *result_cells_sql(struct arena *arena, const struct result *result, const char *query);

struct result_reader {
    const struct result *result;
    struct cell *cells, *json; /* of the current row; json[i] is set for a nested column */

    size_t rows_left, spool_at, at;
    struct buf window;
    bool failed;
};
struct result_reader result_read(const struct result *result);
bool result_next_row(struct result_reader *reader);
bool result_end_reading(struct result_reader *reader, struct error *err); /* always needed; false if a read failed */
