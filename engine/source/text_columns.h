/* Columns of text in files that DuckDB parses: JSON, SQLite and Parquet. They are respelled as they are scanned. */
#pragma once

#include "engine/source/reader.h"

/* `from` has these columns of the probe's format as text. Their types there are the ones that format 1 infers; this
 * sets what the project's format or "columns" makes of them. It may learn the probe's count of rows. */
bool text_columns_sniff(struct probe *probe, const char *from, strings names);
/* SQL for the plain form of a column that has a spelling. */
const char *text_column_respelled(struct arena *arena, const struct table_def *def,
                                  const struct column_reading *reading);
/* Fails if some value does not fit its type in "columns", so that it is named now and not by some later query. */
bool text_columns_check_requested(struct probe *probe, const char *from, strings names);
bool text_columns_register(struct db_call call); /* the SQL function that the scans call */
