/* One expression over all the cuboids of an index, in memory. DuckDB computes, spells and orders the values
 * when they are loaded, so the scan has no rules of its own for any of that. Immutable, and shared. */
#pragma once

#include "base/map.h"
#include "engine/duck/db.h"
#include "engine/exec/stages/datum.h"

enum { BLOCK_ROWS = 1024 };

/* Bitmaps are blobs too: sets of values, recoded by a book of the column's own. */
enum column_kind { COLUMN_CODES, COLUMN_EXACT, COLUMN_REAL, COLUMN_BLOBS, COLUMN_BITMAPS };

struct column_spec {
    const char *key; /* equal for one expression over one index, whichever cuboids that has */
    const char *sql, *type;
    enum column_kind kind;
    bool is_stored;  /* as it is */
    bool is_joined;  /* it needs the table's lookups */
    ptrdiff_t basis; /* the one stored column that its codes follow from, by its place among a scan's; or -1 */
};
typedef VEC(const struct column_spec *) column_specs;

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
    const char *joins;   /* SQL that adds its lookups; "" for none */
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

    struct dictionary dictionary;
    struct code_range *blocks; /* for each BLOCK_ROWS rows */

    uint8_t *present; /* for each row of a number; NULL if all are */
};

struct column_load {
    struct db_call call; /* without an arena */
    const struct cuboid_table *table;
    size_t most_bytes; /* of the columns of one pass */
    size_t most_book_bytes;
};
/* Each gives columns that may not be usable, and then the call's error says why. The first reads all in one pass. */
void columns_load(struct column_load load, column_specs specs, struct loaded_column **loaded);
/* `earlier` is the same column over other cuboids: the rows of those that both have are not read again. */
struct loaded_column *column_update(struct column_load load, const struct column_spec *spec,
                                    const struct loaded_column *earlier);
/* It computes the expression once for each of the other column's values. */
struct loaded_column *column_derive(struct column_load load, const struct column_spec *spec,
                                    const struct column_spec *basis_spec, const struct loaded_column *basis);
void column_retain(void *column);
void column_release(void *column); /* accepts NULL */

/* For column.c, delta.c, reader.c and splice.c. */
struct column_source {
    const char *from; /* what follows FROM */
    size_t rows;      /* or UNCOUNTED */
};
#define UNCOUNTED SIZE_MAX
/* Gives the count of rows. */
size_t columns_read(struct column_load load, struct column_source source, column_specs specs,
                    struct loaded_column **read);
const char *column_join_lookups(struct arena *arena, const char *from, const struct cuboid_table *table);
struct loaded_column *column_new(size_t width);
void column_allocate(struct loaded_column *column, size_t rows);
size_t code_width(size_t distinct);
/* `added` has the table's stretches that `earlier` lacks. NULL if only DuckDB could put their values in order. */
struct loaded_column *column_splice(const struct column_spec *spec, const struct cuboid_table *table,
                                    const struct loaded_column *earlier, const struct loaded_column *added);

static inline uint32_t column_code(const struct loaded_column *column, size_t row) {
    if (column->width == 1)
        return ((const uint8_t *)column->data)[row];
    return column->width == 2 ? ((const uint16_t *)column->data)[row] : ((const uint32_t *)column->data)[row];
}

static inline int128 column_exact(const struct loaded_column *column, size_t row) {
    if (column->width == sizeof(int32_t))
        return ((const int32_t *)column->data)[row];
    return column->width == sizeof(int64_t) ? ((const int64_t *)column->data)[row]
                                            : ((const int128 *)column->data)[row];
}

static inline void column_put_code(struct loaded_column *column, size_t row, uint32_t code) {
    if (column->width == 1)
        ((uint8_t *)column->data)[row] = (uint8_t)code;
    else if (column->width == 2)
        ((uint16_t *)column->data)[row] = (uint16_t)code;
    else
        ((uint32_t *)column->data)[row] = code;
}

/* With its block's range, and so in the order of the rows. */
static inline void column_set_code(struct loaded_column *column, size_t row, uint32_t code) {
    struct code_range *block = &column->blocks[row / BLOCK_ROWS];
    column_put_code(column, row, code);
    if (row % BLOCK_ROWS == 0)
        *block = (struct code_range){code, code};
    else
        *block = (struct code_range){MIN(block->first, code), MAX(block->last, code)};
}
