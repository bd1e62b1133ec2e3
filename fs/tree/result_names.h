/* Which files a query has beside it. */
#pragma once

#include "engine/api/statement.h"

/* A query's files are numbered: one for each format, then these. */
enum { OUTPUT_PLAN = ANSWER_FORMAT_COUNT, OUTPUT_ERROR, OUTPUT_FLAME, OUTPUT_COUNT };

const char *output_suffix(size_t output);
/* Splits NAME.csv and the like. NULL if the name has no such suffix. */
const char *output_stem(struct arena *arena, const char *name, size_t *output);
const char *output_name(struct arena *arena, const char *stem, size_t output);

/* The stem of the results of a file: "result" for query.sql. NULL if it is no SQL file, or its stem is reserved. */
const char *results_stem(struct arena *arena, const char *sql_name);
const char *sql_name_for(struct arena *arena, const char *stem); /* the reverse; NULL likewise */
/* Reads since=2024-03-01,channel=web from a result's name. As under cube/, %XX stands for a byte, and NULL for no
 * value. False if it is no such list. */
bool values_read(struct arena *arena, const char *written, parameter_list *values);
/* Adds a line for each real file that stands where one of this query's results would. */
void describe_hidden_results(const char *folder, const char *shown_folder, const char *sql_name, struct buf *out);
/* A project's .gitignore. The sources are patterns in git's syntax. */
const char *ignore_list(struct arena *arena, strings sources);
