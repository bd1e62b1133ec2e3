/* Single values, and the types that can be computed with. */
#pragma once

#include "base/number.h"
#include "base/rows.h"
#include "engine/measure/sketch.h"

enum { RANK_SCALE = 18 };
#define DAY_MICROSECONDS INT64_C(86400000000)

/* How a constant is compared with values: bytewise, or by a rank that both are read as. */
enum domain { DOMAIN_NONE, DOMAIN_TEXT, DOMAIN_NUMBER, DOMAIN_TIME };
enum domain domain_of(const char *type);
/* A number times 10^RANK_SCALE, or a plain date or timestamp in microseconds. False for any other text. */
bool rank_read(enum domain domain, struct cell text, int128 *rank);

/* A literal, as one query has it. */
struct comparand {
    struct cell text;
    int128 rank;
};

/* A column's distinct values in DuckDB's order and spelling. A code is a place here, and NULL's is `distinct`. */
struct dictionary {
    uint32_t distinct;
    struct cell *texts;
    int128 *ranks; /* NULL unless every value has one */
};

/* Those of an opaque type can be passed on, grouped and ordered, as codes of one dictionary. */
enum family {
    FAMILY_OPAQUE,
    FAMILY_NULL,
    FAMILY_EXACT,
    FAMILY_REAL,
    FAMILY_TEXT,
    FAMILY_TRUTH,
    FAMILY_DATE,
    FAMILY_TIMESTAMP
};

struct value_type {
    const char *name;
    enum family family;
    int scale;
    int128 least, most; /* of what is held as an exact number */
};
struct value_type value_type_of(const char *name);

typedef int128 packed_int128 __attribute__((aligned(8)));

/* A truth value is an exact 0 or 1, and a date or a timestamp its microseconds. */
struct datum {
    union {
        packed_int128 exact;
        double real;
        struct cell text;
        struct {
            const struct dictionary *dictionary;
            uint32_t code;
        };
        struct {
            const struct sketch_kind *sketch_kind;
            void *sketch; /* borrowed */
        };
    };
    enum { DATUM_NULL, DATUM_EXACT, DATUM_REAL, DATUM_TEXT, DATUM_CODE, DATUM_SKETCH } kind;
};

#define NULL_DATUM ((struct datum){.kind = DATUM_NULL})
#define EXACT_DATUM(value) ((struct datum){.kind = DATUM_EXACT, .exact = (value)})
#define REAL_DATUM(value) ((struct datum){.kind = DATUM_REAL, .real = (value)})

bool datum_decode(struct datum *datum, const struct value_type *type); /* of a code; false if it has no plain form */
/* These take two of one kind, or for the last two NULL. */
int datum_compare(const struct datum *a, const struct datum *b);
bool datum_is_same(const struct datum *a, const struct datum *b);
uint64_t datum_hash(const struct datum *datum);
int cell_compare(struct cell a, struct cell b);
struct cell datum_spell(const struct datum *datum, const struct value_type *type, char room[NUMBER_TEXT_SIZE]);
double exact_to_real(int128 value, int scale);
