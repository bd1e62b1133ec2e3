/* One expression over all the cuboids of an index, in memory. DuckDB computes, spells and orders the values
 * when they are loaded, so the scan has no rules of its own for any of that. Immutable, and shared. */
#pragma once

#include "base/number.h"
#include "engine/duck/db.h"
#include "engine/output/result.h"

enum { BLOCK_ROWS = 1024, RANK_SCALE = 18 };

enum column_kind { COLUMN_CODES, COLUMN_EXACT, COLUMN_REAL, COLUMN_BLOBS };
/* How a constant is compared with values: bytewise, or by a rank that both are read as. */
enum domain { DOMAIN_NONE, DOMAIN_TEXT, DOMAIN_NUMBER, DOMAIN_TIME };

struct column_spec {
    const char *key; /* equal for equal content */
    const char *sql, *type;
    enum column_kind kind;
};

struct code_range {
    uint32_t first, last;
};

struct loaded_column {
    atomic_int references;
    struct arena *arena;
    bool usable; /* false if it could not be loaded, which is remembered too */
    size_t width, bytes;
    void *data; /* a code, an integer, a double or a struct cell for each row */

    /* Codes follow the values' order, and NULL's is `distinct`, the last. */
    uint32_t distinct;
    struct cell *texts;
    int128 *ranks;             /* NULL unless every value has one */
    struct code_range *blocks; /* for each BLOCK_ROWS rows */

    uint8_t *present; /* for each row of a number; NULL if all are */
};

struct loaded_column *column_load(struct db_call call, const struct column_spec *spec, const char *from, size_t rows);
void column_retain(void *value);
void column_release(void *value);

enum domain domain_of(const char *type);
/* A number times 10^RANK_SCALE, or a plain date or timestamp in microseconds. False for any other text. */
bool rank_read(enum domain domain, struct cell text, int128 *rank);

static inline uint32_t column_code(const struct loaded_column *column, size_t row) {
    return column->width == 1   ? ((const uint8_t *)column->data)[row]
           : column->width == 2 ? ((const uint16_t *)column->data)[row]
                                : ((const uint32_t *)column->data)[row];
}
