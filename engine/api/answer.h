/* One execution of a statement: its rows or its error, and how it came about. Any thread may read it. */
#pragma once

#include "base/rows.h"
#include "base/spool.h"

/* Formats are numbered; CSV is 0. */
enum { ANSWER_FORMAT_COUNT = 8 };
const char *answer_format_suffix(size_t format);   /* without its first dot */
ptrdiff_t answer_format_named(const char *suffix); /* -1 if there is none */

struct answer;
struct answer *answer_of_failure(const struct error *err); /* for a door that cannot even ask */
struct answer *answer_of_rows(columns list, grid rows);    /* for one that knows the answer itself; none is nested */
void answer_free(struct answer *answer);                   /* accepts NULL */

const struct error *answer_failure(const struct answer *answer); /* or NULL */
bool answer_varies(const struct answer *answer);                 /* another execution may give other rows */

/* How it came about. The texts last as long as the answer. */
struct answer_facts {
    const char *route; /* NULL if it failed before it was planned */
    strings indexes;
    int64_t scanned_rows; /* of the sources, as far as the reader may know */
    double seconds;
    bool is_cached, is_truncated;
};
struct answer_facts answer_facts(const struct answer *answer);

/* The rows of one that has not failed, one at a time. Each is borrowed until the next; the header counts them. */
const struct row_header *answer_header(const struct answer *answer);
struct result_reader *answer_rows_open(const struct answer *answer);
bool answer_rows_next(struct result_reader *rows, struct row *row, struct error *err);
void answer_rows_close(struct result_reader *rows); /* before the answer is freed; accepts NULL */

/* Both fail as the query did. The second encodes on first use, and its bytes last as long as the answer. */
bool answer_deliver(const struct answer *answer, struct row_sink sink, struct error *err);
const struct spool *answer_bytes(const struct answer *answer, size_t format, struct error *err);
const struct spool *answer_bytes_if_made(const struct answer *answer, size_t format);

void answer_write_plan(const struct answer *answer, struct buf *out);  /* as JSON */
void answer_write_flame(const struct answer *answer, struct buf *out); /* as SVG */
/* The query's error, or that of each format which could not hold its rows; nothing if there is neither. */
void answer_write_errors(const struct answer *answer, struct buf *out);
