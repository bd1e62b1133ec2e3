/* A part that only grows: a log, or a partition of a topic. A place in it, a byte or an offset, keeps its meaning. So
 * any range of it can stand as a source file of its own, and what is built from that holds however far it grows. */
#pragma once

#include "engine/source/pieces.h"
#include "engine/source/table.h"

/* As one table has it. Immutable; any thread may use it. */
struct stream {
    const struct stream_kind *kind;
    const char *name;      /* tells it from the table's other streams, in any process */
    const char *lineage;   /* equal within this process only while the rows at each place are the same */
    int64_t waiting_lines; /* of a log: those with a line end that are no rows yet, since a quote is open */
};

struct stream_kind {
    /* Gives the file its stream, extent and format. They live in the call's arena. */
    bool (*open)(struct db_call call, struct table_opening opening, struct table *table, struct source_file *file);
    /* Text that differs, for one name, whenever the rows before this place may. NULL if that cannot be told. */
    const char *(*mark)(struct arena *arena, const struct stream *stream, int64_t place);
    int64_t (*count_rows)(const struct stream *stream, struct extent extent); /* at most */
    /* Where a range from the extent's start should end to have about so many rows; the extent's end at the latest. */
    int64_t (*cut)(const struct stream *stream, struct extent extent, int64_t rows);
    /* Adds a SELECT to a union, for files of this kind. */
    void (*add_select)(struct buf *sql, const struct table *table, source_files files, bool naming_files);
    /* If given: puts the rows in a file that DuckDB reads directly, for as long as the call's arena lasts. */
    const char *(*copy)(struct db_call call, const struct source_file *file);
    bool (*is_unchanged)(const struct source_file *file, struct error *err); /* fails with ESTALE */
};

extern const struct stream_kind log_kind;

/* Opens those of the table's files whose parts grow. */
bool streams_open(struct db_call call, struct table_opening opening, struct table *table, struct source_file *files);
/* Some of a stream's rows. The extent's ends are places at which the stream once ended, or that cut() gave. NULL if the
 * file does not have them. It borrows the file. */
const struct source_file *stream_range(struct arena *arena, const struct table_def *def, const struct source_file *file,
                                       struct extent extent);

/* For one who will scan these few rows at once: other files with the same rows, which are quicker to open. */
bool streams_fetch(struct db_call call, source_files *files);

/* For the kinds. Adds a SELECT of files that DuckDB reads by their paths; a WHERE may follow. */
void scan_add_select(struct buf *sql, const struct table *table, source_files files, bool naming_files);
void scan_add_pieces(struct buf *sql, const struct table *table, pieces all, bool naming_files);
