/* Each source file's format, probed once for each version of the file and kept in the catalog. */
#pragma once

#include "engine/source/table.h"

/* Sets the format and the count of rows of each of the table's files, which are these. */
bool formats_learn(struct db_call call, struct table_opening opening, const struct table *table,
                   struct source_file *files);
