/* A kind of source file. */
#pragma once

#include "engine/source/table.h"

#include <zlib.h>

/* Finding out how to read one file. */
struct probe {
    struct db_call call;
    const struct table_def *def;
    columns requested; /* the types in its "columns", as DuckDB spells them */
    const struct source_file *file;
    struct file_format *format; /* to fill */
    const char *copy_path;      /* where its copy would be kept */
    const struct part *text;    /* for zlib to read: the file itself, or what was unpacked of it if it is zstd */
    int64_t rows;               /* to fill, unless a footer has told it */
    bool read_values;           /* to set if the format may not be that of files with the same footer */
    strings with_own_numbers;   /* to fill: columns of text among whose values are numbers that no locale spelled */
    bool respells_in_scan;      /* the format is for other files, of which no copy will be made */
    bool read_one_moment;       /* to set if a change during the probe did no harm */
};
void probe_note(struct probe *probe, const char *format, ...) PRINTF_LIKE(2, 3);
/* Where to write the copy, for a format that is `copied`. It is put in place once the probe has succeeded. */
const char *probe_draft_path(const struct probe *probe);
/* DuckDB's name for that of what it will read. `text` is the probe's, opened. */
const char *probe_compression(const struct probe *probe, gzFile text);

struct file_footer {
    const char *layout; /* equal for files that need only one probe */
    int64_t rows;
};

struct reader {
    const char *name; /* stored in catalogs */
    /* If given: fills `footers` with a path -> its struct file_footer. */
    bool (*read_footers)(struct db_call call, source_files files, struct map *footers);
    bool (*probe)(struct probe *probe);
    /* The table function that reads files of one format, but for its closing bracket. Its columns are named
     * as in the format. */
    const char *(*open_call)(struct arena *arena, const struct table *table, const struct file_format *format,
                             const char *path_list);
};

extern const struct reader parquet_reader, csv_reader, json_reader, sqlite_reader, xlsx_reader, lake_file_reader;

/* For a reader that has turned its file into CSV at `path`. The format is then `copied`. */
bool csv_probe_converted(struct probe *probe, const char *path);
const char *csv_read_options(struct arena *arena, char delimiter, bool has_header, const char *compression);
const char *csv_open_call(struct arena *arena, const struct table *table, const struct file_format *format,
                          const char *path_list);

const struct reader *reader_named(const char *name);
/* `format` is the table's own, or NULL. */
const struct reader *reader_for_file(const char *name, const char *format, struct error *err);
strings sqlite_table_names(struct arena *arena, const char *path);

const char *files_path_list(struct arena *arena, source_files files);
const char *path_list_of(struct arena *arena, const char *path);
const char *columns_as_argument(struct arena *arena, columns typed); /* {'name': 'TYPE'} */
/* Whether the scan reads this column of the table as text, and respells it. */
bool scan_respells(const struct file_format *format, const struct column *column);
/* The format's columns with the table's types, as DuckDB's text readers take them. */
const char *typed_columns(struct arena *arena, const struct table *table, const struct file_format *format);
