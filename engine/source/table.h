/* A table: its files at one moment, and the one schema under which every one of them is read. Immutable. */
#pragma once

#include "engine/duck/db.h"
#include "engine/source/connector.h"
#include "meta/memo.h"
#include "meta/project_def.h"

#define COPIES_FOLDER "copies" /* in the store */
#define FILE_COLUMN "#file"
/* + a name: the cells of a copy's column before respelling, each after a mark of one byte. Another file may make it
 * text. */
#define AS_WRITTEN "#as written:"
#define TYPE_UNSEEN "\"NULL\"" /* of a text file's column that holds no value, and so fits any type */

/* What there is to know of a file's column besides its type. */
struct column_reading {
    const char *name;
    unsigned spelling, rules;  /* if it has a spelling, the scan reads it as text and respells it */
    bool was_misread;          /* by release 0.1, whose cuboids of it are wrong */
    bool has_long_integers;    /* that a DOUBLE would round */
    const char *gain;          /* the type that a project of format 2 would give it, or NULL */
    bool was_misread_if_zoned; /* likewise by release 0.1, if the table's column is a TIMESTAMPTZ */
};

enum footer { FOOTER_NONE, FOOTER_IS_A_TOTAL, FOOTER_IS_NO_ROW, FOOTER_LOOKS_LIKE_DATA };

/* How to read a file. Files that read alike share one. */
struct file_format {
    const char *text; /* as the catalog has it */
    const struct reader *reader;
    const char *options; /* the reader's own */
    columns columns;
    bool copied;   /* DuckDB reads a copy in the store */
    strings notes; /* what the file's owner should know of how it is read */
    VEC(struct column_reading) readings;
    enum footer footer; /* what "footer": N leaves out */
};
const struct column_reading *format_reading(const struct file_format *format, const char *column); /* or NULL */

struct extent {
    int64_t start, end;
};

struct source_file {
    const struct connector *connector;
    const struct part *part;
    const char *version;        /* differs whenever its rows may */
    const char *listed_version; /* the same, but that a lake table's schema has no part in it */
    const struct file_format *format;
    const char *path; /* that DuckDB reads */
    int64_t rows;
    const struct stream *stream; /* if its part grows; then it has the rows between two places of that */
    struct extent extent;
    bool is_digested; /* its version stands for its content, and so may come back */
    bool is_fetched;  /* its object is held in the cache */
};
typedef VEC(const struct source_file *) source_files;

struct table {
    const struct table_def *def;
    const struct listing *listing;
    source_files files;
    columns columns;       /* if the files cannot be read: as they were at the last build, or none */
    const char *union_sql; /* of its formats' columns; while it stays, so do the next */
    columns united;
    columns hive_columns;    /* those that come from key=value folders */
    columns folder_types;    /* the same, before "columns" and Hive's marker have their say */
    size_t folder_count;     /* that those types were found from */
    strings marked_columns;  /* those of them that have Hive's marker for NULL */
    columns requested;       /* by "columns" */
    columns gains;           /* the types that only a project of format 2 would infer */
    strings misread_columns; /* in any file; see file_was_misread() */
    strings notes;           /* on its files together */
    const char *version;     /* of all its files together */
    struct map logs;         /* by their files' identities and by their streams' names; kept despite a problem */
    struct error *problem;   /* why the files cannot be read, or NULL */
};

struct table_opening {
    struct memo_topic project;
    const char *scratch; /* if it is outside the store, new copies go there */
    const struct table_def *def;
    const struct listing *listing;
    const struct table *previous; /* of the same definition, or NULL: it saves finding out again, and is not kept */
};
/* Learns the files' formats, or recalls them. A table that cannot be read is still returned, with its problem; NULL is
 * for a cancelled call. The definition and the listing must outlive the call's arena. */
struct table *table_open(struct db_call call, struct table_opening opening);
/* Finds the mistakes in a definition that no file could mend. */
bool table_check_def(struct db_call call, const struct table_def *def);
/* Keeps the schema in the catalog, for when the files are gone. */
bool table_remember(const struct table *table, struct memo_topic project, struct error *err);
int64_t table_bytes(const struct table *table);
strings table_notes(struct arena *arena, const struct table *table);
bool table_readable(const struct table *table, struct error *err);
const char *table_sql_name(struct arena *arena, const struct table *table); /* "schema"."name" */
int64_t files_rows(source_files files);
bool reading_was_wrong(const struct column_reading *reading, const char *type); /* in release 0.1; accepts NULL */
bool file_was_misread(const struct table *table, const struct source_file *file, const char *column);
bool files_unchanged(source_files files, struct error *err);

/* For one who will read all of these files, for as long as the call's arena lasts. If they are a few objects that fit
 * in the cache, it fetches them and puts others in their place, which DuckDB can read at its full speed. */
bool files_fetch(struct db_call call, const struct table *table, source_files *files);

/* A bracketed query for the rows of some of the files, under the table's schema.
 * With `naming_files` it has one more column, FILE_COLUMN: the path of each row's file. */
const char *table_scan(struct arena *arena, const struct table *table, source_files files, bool naming_files);
