/* A kind of source file. */
#pragma once

#include "engine/source/table.h"

struct reader {
    const char *name;     /* stored in catalogs */
    const char *suffixes; /* with a space between each two */
    /* Fills formats[i] for files.at[i]. */
    bool (*probe)(struct db_call call, const struct table_def *def, source_files files, struct file_format *formats);
    /* The table function that reads files of one format, but for its closing bracket. Its columns are named
     * as in the format. */
    const char *(*open_call)(struct arena *arena, const struct table *table, const struct file_format *format,
                             const char *path_list);
};

extern const struct reader parquet_reader, csv_reader;

const struct reader *reader_named(const char *name);
const struct reader *reader_for_file(const char *name, struct error *err);
const char *files_path_list(struct arena *arena, source_files files);
