/* Checks a log's records as they come, and keeps the few that decide its format: the first ones, and each that had news
 * (shapes.h). The ordinary readers probe those, so a log has the types that the whole file would have. For one thread
 * at a time. */
#pragma once

#include "engine/source/reader.h"

#include <jansson.h>

enum { HEAD_RECORDS = 256 }; /* a CSV file's layout is found from fewer */

/* What there is to keep of a sample. */
struct sampled {
    struct buf bytes; /* whole records as they were written, after whatever precedes the first */
    positions lines;  /* the log's number for each line of them */
    bool is_irregular;
};

struct log_sample;
/* It lives in the arena, as must `kept`, which is empty or from an earlier sample of the log. It borrows the def. */
struct log_sample *log_sample_new(struct arena *arena, const struct table *table, const char *name,
                                  const struct reader *reader, struct sampled *kept);

struct block_of_lines {
    const char *bytes; /* up to a line end */
    size_t size;
    int64_t lines_before;
};
struct taken_lines {
    size_t preamble, size; /* what precedes the log's first record; all up to the last whole one */
    size_t first_end;      /* of the first record among these lines; 0 if there is none */
    bool has_news;
};
/* Takes the log's next lines. */
bool log_sample_take(struct log_sample *sample, struct db_call call, struct block_of_lines block,
                     struct taken_lines *taken);

/* How a range of the log is read. */
struct log_format {
    struct file_format *format;
    json_t *tidying;     /* for log_range.h, if DuckDB cannot take the bytes as they are; or NULL */
    const char *meaning; /* differs whenever the same bytes may give other values of the same type */
};
/* It lives in the call's arena. `scratch` is a folder. */
bool log_sample_probe(struct log_sample *sample, struct db_call call, const char *scratch, struct log_format *format);
