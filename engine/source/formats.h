/* Each source file's format, probed once for each version of the file and kept in the catalog. */
#pragma once

#include "engine/source/table.h"

/* Sets the format of every file. */
bool formats_learn(struct db_call call, struct memo_topic project, const struct table_def *def,
                   struct source_file *files, size_t count);

const char *format_to_text(struct arena *arena, const struct file_format *format);
struct file_format *format_from_text(struct arena *arena, const char *text);
