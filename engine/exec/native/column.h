/* One expression over all the cuboids of an index, in memory. DuckDB computes, spells and orders the values
 * when they are loaded, so the scan has no rules of its own for any of that. Immutable, and shared. */
#pragma once

#include "base/map.h"
#include "base/number.h"
#include "engine/duck/db.h"
#include "engine/output/result.h"

enum { BLOCK_ROWS = 1024, RANK_SCALE = 18 };

enum column_kind { COLUMN_CODES, COLUMN_EXACT, COLUMN_REAL, COLUMN_BLOBS };
/* How a constant is compared with values: bytewise, or by a rank that both are read as. */
enum domain { DOMAIN_NONE, DOMAIN_TEXT, DOMAIN_NUMBER, DOMAIN_TIME };

struct column_spec {
    const char *key; /* equal for one expression over one index, whichever cuboids that has */
    const char *sql, *type;
    enum column_kind kind;
};

/* One cuboid's rows, which are sorted. */
struct stretch {
    const char *content; /* equal for equal files */
    strings paths;
    size_t start, end;
    size_t segment; /* equal for cuboids of one segment */
    bool read;
};

typedef VEC(struct stretch) stretches;

/* All the cuboids of an index, one after another. */
struct cuboid_table {
    const char *content; /* equal for equal stretches */
    const char *select;  /* see cuboids_relation() */
    stretches stretches;
    size_t rows;
};

struct code_range {
    uint32_t first, last;
};

struct loaded_column {
    struct arena *arena; /* shared by its references */
    const char *content; /* its table's */
    struct map starts;   /* a stretch's content -> its first row, as a size_t */
    bool usable;         /* false if it could not be loaded, which is remembered too */
    size_t width, bytes;
    void *data; /* a code, an integer, a double or a struct cell for each row */

    /* Codes follow the values' order, and NULL's is `distinct`, the last. */
    uint32_t distinct;
    struct cell *texts;
    int128 *ranks;             /* NULL unless every value has one */
    struct code_range *blocks; /* for each BLOCK_ROWS rows */

    uint8_t *present; /* for each row of a number; NULL if all are */
};

/* Never NULL. `earlier` is the same column over other cuboids, or NULL: the rows of those that both have are taken from
 * it, and not read again. */
struct loaded_column *column_load(struct db_call call, const struct column_spec *spec, const struct cuboid_table *table,
                                  const struct loaded_column *earlier);
void column_retain(void *column);
void column_release(void *column); /* accepts NULL */

/* For column.c and splice.c. */
struct loaded_column *column_new(size_t width);
void column_allocate(struct loaded_column *column, size_t rows);
size_t code_width(size_t distinct);
void column_set_code(struct loaded_column *column, size_t row, uint32_t code); /* in the order of the rows */
/* `added` has the table's stretches that `earlier` lacks. NULL if only DuckDB could put their values in order. */
struct loaded_column *column_splice(const struct column_spec *spec, const struct cuboid_table *table,
                                    const struct loaded_column *earlier, const struct loaded_column *added);

enum domain domain_of(const char *type);
/* A number times 10^RANK_SCALE, or a plain date or timestamp in microseconds. False for any other text. */
bool rank_read(enum domain domain, struct cell text, int128 *rank);

static inline uint32_t column_code(const struct loaded_column *column, size_t row) {
    if (column->width == 1)
        return ((const uint8_t *)column->data)[row];
    return column->width == 2 ? ((const uint16_t *)column->data)[row] : ((const uint32_t *)column->data)[row];
}
