/* What a CSV file holds: where its table starts, its columns, and how each is spelled. */
#pragma once

#include "engine/source/csv_records.h"
#include "engine/source/spellings.h"

struct example {
    const char *value;
    size_t line;
};

struct csv_column {
    const char *name;
    size_t values;
    unsigned spellings; /* that all its values fit; once they are settled, the one to read it by, or 0 */
    unsigned respelled; /* those under which some value is not plain already */
    struct example first;
    struct example doubt;   /* the first value that two spellings read differently */
    struct example telling; /* the first that only a decimal comma fits */
    struct example odd;     /* the first that is no number and no date, or does not fit those before it */
    size_t plain_values;    /* the numbers and dates before that one, and among the first few */
    bool as_text, has_long_integer, has_fraction, unnamed;
};

struct csv_shape {
    const struct csv_options *options;
    size_t lines_before, header_line; /* the second is 0 if there is no header */
    size_t end_line;                  /* where a footer starts, or 0 */
    VEC(struct csv_column) columns;
    bool needs_copy; /* DuckDB must read a tidied copy */
    strings notes;   /* what its owner should know */
};

/* csv_layout.c. Sets the records' delimiter. */
bool csv_find_layout(struct csv_records *records, struct csv_shape *shape);
/* Goes to the first row of data; the next function gives each in turn, with a cell for each column. */
void csv_rewind_to_rows(struct csv_records *records, const struct csv_shape *shape);
bool csv_next_row(struct csv_records *records, struct csv_shape *shape);

/* csv_values.c. Reads the whole file. */
bool csv_learn_spellings(struct csv_records *records, struct csv_shape *shape, const struct table_def *def);
static inline bool csv_column_is_kept(const struct csv_column *column) {
    return column->values || !column->unnamed;
}
