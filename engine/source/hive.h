/* Columns that come from key=value folders. */
#pragma once

#include "engine/source/table.h"

#define HIVE_NULL "__HIVE_DEFAULT_PARTITION__"

/* Adds them to a table that has its files' own columns. */
bool hive_add_columns(struct db_call call, struct table *table, const struct table *previous /* or NULL */);
bool hive_marks_null(const struct source_file *file, const char *column);
