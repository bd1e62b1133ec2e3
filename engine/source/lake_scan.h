/* How a lake table's columns come from its Parquet files, whose own may be older, renamed or missing. */
#pragma once

#include "engine/source/table.h"

/* For a table whose files have their formats: gives it the columns of its schema, and the files their versions under
 * that. */
bool lake_scan_bind(struct db_call call, struct table *table, struct source_file *files);
/* Appends a SELECT of files of one format. A file that has deletes must come alone. */
void lake_scan_add_select(struct buf *sql, const struct table *table, source_files files, bool naming_files);
