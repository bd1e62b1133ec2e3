/* The tables of one project.json, each kept up with its source by itself. A table is listed when its connector reports
 * a change, and opened when its listing differs. For a remote table a poller does both, and only its first look is
 * waited for. Any thread may use the set; work on one table holds up no other. */
#pragma once

#include "base/bits.h"
#include "engine/source/table.h"
#include "engine/sql/token.h"

/* How old a listing may be. Where changes are reported, that grows with the time that listing takes. */
#define LEAST_LISTING_SECONDS 5.0
#define MOST_LISTING_SECONDS 60.0
#define POLLED_LISTING_SECONDS 2.0
#define EARLY_SECONDS 0.75 /* how long before then the background lists again, so that no query has to */

enum { STAMP_SIZE = 33 };

/* Tells one listing of a table from another. */
struct listing_mark {
    uint64_t serial;        /* rises with each listing that differs; 0 before the first */
    char stamp[STAMP_SIZE]; /* empty while a remote table awaits its first look */
};

/* Immutable, but for its time. */
struct opened_table {
    struct arena *arena; /* shared by its references */
    const struct table *table;
    struct listing_mark mark;   /* its serial is 0 while the table has not been read, and so has no columns */
    unsigned overwrites;        /* how often one of its Parquet files has gone or changed */
    _Atomic int64_t seen_at_ms; /* when a remote source was last found to be so; else 0 */
};

struct table_set_options {
    const struct project_def *def;
    struct arena *def_arena; /* which the set and its tables keep */
    const struct source_context *context;
    struct memo_topic project;
    const char *scratch;
    struct db_options limits; /* of the instance that examines files */
};

struct table_set;
/* Reads nothing yet. It lasts as long as the arena, and borrows the context. */
struct table_set *table_set_new(struct arena *arena, struct table_set_options options);
/* The tables that some token of the SQL names, and so all that it could read. */
bits table_set_named_in(const struct table_set *set, struct arena *arena, const struct tokens *tokens);

/* In these, `number` is the table's place in project.json. */

/* The parts as of the notifier's last drain. It lists them if they may have changed, or will be due to be by `due_by`
 * on clock_seconds(). This reads no data. */
struct listing_mark table_set_list(struct table_set *set, size_t number, double due_by);
/* Opens the latest listing, unless the table is at this serial already. It fails only if it is cancelled or DuckDB
 * cannot start: a table that cannot be read has its problem. */
bool table_set_open(struct table_set *set, size_t number, uint64_t serial, const struct cancel *cancel,
                    struct error *err);
/* The latest, which the arena then keeps. */
const struct opened_table *table_set_opened(struct table_set *set, size_t number, struct arena *arena);
void table_set_doubt(struct table_set *set, size_t number); /* its next listing trusts no report */
/* After that, for a remote table: waits until it has been looked at. */
bool table_set_settle_doubt(struct table_set *set, size_t number, const struct cancel *cancel, struct error *err);
struct listing table_set_list_left_out(struct table_set *set, size_t number, struct arena *arena);
const char *table_set_cache_folder(const struct table_set *set);
struct blind_spot table_set_blind_spot(struct table_set *set, size_t number);
void table_set_rest(struct table_set *set); /* closes its DuckDB instance until that is needed again */
