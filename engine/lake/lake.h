/* A table of Delta Lake or Iceberg at its latest version: its columns, its Parquet files, and the rows that are deleted
 * from those. Nothing here reads the data. A feature of the protocol that we lack is refused by name. */
#pragma once

#include "engine/lake/folder.h"
#include "engine/lake/schema.h"
#include "meta/project_def.h"

#define DELETES_FOLDER "deletes" /* in the table's own */

enum deletes_kind {
    DELETES_LISTED,      /* a file of ours, with a row's position on each line */
    DELETES_BY_POSITION, /* Parquet, with the columns file_path and pos */
    DELETES_BY_VALUE,    /* Parquet, with the keys of the rows */
};

struct lake_deletes {
    enum deletes_kind kind;
    struct lake_object object;
    lake_fields keys;
};

struct lake_file {
    struct lake_object object;
    const char *location;  /* as deletes by position name it */
    const char *version;   /* differs whenever its rows may, under one schema */
    named_texts constants; /* a field's key -> SQL for its value in all rows */
    VEC(const struct lake_deletes *) deletes;
};

enum field_match {
    MATCH_BY_NAME,
    MATCH_BY_ID,         /* a file without ids cannot be read */
    MATCH_BY_ID_OR_NAME, /* it is read by names */
};

struct lake_snapshot {
    lake_fields fields;
    enum field_match match;
    const char *schema_version; /* differs whenever those two may */
    VEC(const struct lake_file *) files;
};

struct lake_format {
    const char *name;     /* as "format" has it */
    const char *title;    /* for people */
    const char *metadata; /* the folder below the root that holds it */
    /* `memory` starts as NULL, and keeps what need not be read again; one thread at a time may use it. `pinned` names
     * the file of metadata to read, or is NULL. The call's arena keeps the snapshot, which borrows nothing. */
    bool (*read)(struct remote_call call, const struct lake_folder *folder, const char *pinned, void **memory,
                 struct lake_snapshot *snapshot);
    void (*forget)(void *memory); /* accepts NULL */
};
extern const struct lake_format delta_format, iceberg_format;
