/* A kind of source file. */
#pragma once

#include "engine/source/table.h"

/* Finding out how to read one file. */
struct probe {
    struct db_call call;
    const struct table_def *def;
    const struct source_file *file;
    struct file_format *format; /* to fill */
    const char *copy_path;      /* where its copy would be kept */
};
/* Where to write the copy, for a format that is `copied`. It is put in place once the probe has succeeded. */
const char *probe_draft_path(const struct probe *probe);

struct reader {
    const char *name; /* stored in catalogs */
    /* If given: fills `layouts` with a path -> text that is equal for files that need only one probe. */
    bool (*find_twins)(struct db_call call, source_files files, struct map *layouts);
    bool (*probe)(struct probe *probe);
    /* The table function that reads files of one format, but for its closing bracket. Its columns are named
     * as in the format. */
    const char *(*open_call)(struct arena *arena, const struct table *table, const struct file_format *format,
                             const char *path_list);
};

extern const struct reader parquet_reader, csv_reader, json_reader, sqlite_reader;

const struct reader *reader_named(const char *name);
/* `format` is the table's own, or NULL. */
const struct reader *reader_for_file(const char *name, const char *format, struct error *err);
strings sqlite_table_names(struct arena *arena, const char *path);

const char *files_path_list(struct arena *arena, source_files files);
const char *path_list_of(struct arena *arena, const char *path);
/* The format's columns with the table's types, as DuckDB's text readers take them. */
const char *typed_columns(struct arena *arena, const struct table *table, const struct file_format *format);
