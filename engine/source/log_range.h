/* A range of a log as a file of its own, since DuckDB reads only whole files. It lasts for one reading. */
#pragma once

#include "engine/duck/db.h"
#include "engine/source/csv_records.h"
#include "meta/project_def.h"

#include <jansson.h>

/* Between two records. */
struct log_place {
    int64_t offset, lines;
    uint32_t crc; /* of all the bytes before it */
};

struct log_range {
    const char *name, *path; /* the log's */
    struct log_place start, end;
    json_t *tidying;       /* or NULL */
    const char *copy_path; /* what the SQL names. Each reading has a file of its own, whose path starts so */
};
/* Writes the file, which is removed with the call's arena, and gives its path. Fails with ESTALE if the log has other
 * bytes there by now. The call needs no instance. */
const char *log_range_copy(struct db_call call, struct log_range range);
json_t *log_range_to_json(struct log_range range); /* NULL if a path is not UTF-8 */
struct extracted_range {
    const char *path, *name; /* the copy, and what an error should call it */
};
/* Like log_range_copy(), from that JSON, for SQL that names its `copy_path`. Gives the SQL that names the file. */
const char *log_range_extract(struct db_call call, json_t *json, const char *sql, struct extracted_range *extracted);

/* How often that has found a log as long as it should be, but with other bytes. */
unsigned log_range_mismatches(void);

enum cell_use { CELL_KEPT = 'k', CELL_EMPTIED = 'e', CELL_DROPPED = 'd' };
/* How untidy CSV becomes plain; `uses` has a letter for each cell of a row. The caller owns it. */
json_t *log_tidying(const struct csv_records *records, const struct csv_options *options, const char *uses);
/* Some of a log's bytes, as UTF-8. It is closed with the call's arena. `encoding` may be NULL. */
gzFile log_text_open(struct db_call call, struct cell bytes, const char *name, const char *encoding);
/* Adds so many of a file's bytes; fewer if it ends sooner. False leaves errno set. */
bool log_read(int fd, int64_t offset, size_t size, struct buf *into);
