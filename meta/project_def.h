/* project.json as written. Nothing here looks at the data. */
#pragma once

#include "meta/connection_def.h"

enum { PROJECT_FORMAT = 2 };    /* the latest */
enum { LONGEST_TOPIC = 160 };   /* it is part of files' names */
#define OFFSET_COLUMN "_offset" /* in those files */

struct named_text {
    const char *name, *text;
};
typedef VEC(struct named_text) named_texts;

/* NULL, or -1, leaves an option to detection. */
struct csv_options {
    const char *delimiter, *decimal_separator, *date_format, *timestamp_format, *encoding, *escape;
    strings nulls;     /* cells that mean no value */
    bool pad;          /* rows may leave out their last cells */
    bool drops_totals; /* a last row that is labelled as one; `footer` is 0 then */
    int64_t skip, footer;
    int header;
};

struct table_def {
    const char *key;         /* as written: "name" or "schema.name" */
    const char *schema;      /* "main" when none is given, and for Kylin's DEFAULT */
    const char *name, *path; /* a view that is written in place has no path; a database's table has CONNECTION:TABLE */
    bool is_view;
    const char *sql;                         /* of such a view */
    const char *description;                 /* or NULL */
    const char *format;                      /* of its files; NULL leaves it to their suffixes */
    const char *inner_table;                 /* in an SQLite file or a database; NULL for the table's own name */
    const struct connection_def *connection; /* NULL for files on this machine */
    const char *changes;                     /* a database table's column that grows with each write, or NULL */
    double refresh_seconds;                  /* how long a table without one counts as unchanged */
    const char *sheet;                       /* of a workbook; NULL for the first */
    const char *topic;                       /* whose messages land in the path; or NULL */
    const struct connection_def *kafka;      /* the topic's; `connection` is NULL then, as the files are here */
    bool append;                             /* its text files only grow */
    named_texts column_types;
    struct csv_options csv;
    int project_format;  /* in 1, fewer spellings are inferred */
    const char *reading; /* all else that decides how a file is read, as canonical text */
};

static inline const char *table_def_remote_name(const struct table_def *def) {
    return def->inner_table ? def->inner_table : def->key;
}

static inline bool table_def_grows(const struct table_def *def) {
    return def->append || def->topic;
}

struct spark_settings {
    const char *master; /* NULL for no Spark */
    strings options;    /* of spark-submit */
    double least_mb;    /* of source to read, for it to be worth it */
    bool pushdown;
};

struct settings {
    const char *time_zone, *default_schema;
    bool pushdown, guard_formulas;
    int64_t default_limit; /* 0 for none */
    double timeout_seconds, max_result_mb;
    double advice_budget_mb;       /* 0 for a share of the source */
    double tune_budget_mb;         /* likewise */
    double poll_seconds, cache_mb; /* for remote sources */
    bool auto_tune;
    strings listed_formats;
    struct spark_settings spark;
};

struct project_def {
    VEC(struct table_def) tables, views;
    bool has_remote_tables, has_streams;
    struct settings settings;
};

/* The result lives in the arena. `file` names the text in errors. */
struct project_def *project_def_parse(struct arena *arena, const char *file, const char *text, size_t size,
                                      struct error *err);
/* The table or view that SQL means by this name, or NULL. schema may be NULL. */
const struct table_def *project_def_find(const struct project_def *project, const char *schema, const char *name);
const struct table_def *project_def_find_key(struct arena *arena, const struct project_def *project, const char *key);
/* The same, but NULL for a view. */
const struct table_def *project_def_table(const struct project_def *project, const char *schema, const char *name);
/* The same for "name" or "schema.name", as definitions write it. */
const struct table_def *project_def_table_by_key(struct arena *arena, const struct project_def *project,
                                                 const char *key);
