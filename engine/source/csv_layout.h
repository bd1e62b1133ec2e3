/* What a CSV file holds: where its table starts and ends, and its columns. */
#pragma once

#include "engine/source/csv_records.h"
#include "engine/source/sniffer.h"

struct csv_layout {
    const struct csv_options *options;
    size_t lines_before, header_line; /* the second is 0 if there is no header */
    size_t end_line;                  /* where a footer starts, or 0 */
    struct sniffer sniffer;           /* has the columns */
    bool needs_copy;                  /* DuckDB must read a tidied copy */
};

/* csv_layout.c. Sets the records' delimiter. */
bool csv_find_layout(struct csv_records *records, struct csv_layout *layout);
/* Goes to the first row of data; the next function gives each in turn, with a cell for each column. */
void csv_rewind_to_rows(struct csv_records *records, const struct csv_layout *layout);
bool csv_next_row(struct csv_records *records, struct csv_layout *layout);
bool csv_is_a_total(const struct csv_records *records); /* by the label of the current record */

/* csv_values.c. Reads the whole file. */
bool csv_learn_values(struct csv_records *records, struct csv_layout *layout);
static inline bool csv_column_is_kept(const struct sniffed_column *column) {
    return column->values || !column->unnamed;
}
