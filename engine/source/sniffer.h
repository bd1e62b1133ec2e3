/* Finds how each column of text in a file is spelled. All its values must agree; what they leave open, other columns
 * may settle. */
#pragma once

#include "engine/source/number_range.h"
#include "engine/source/reader.h"
#include "engine/source/spellings.h"

struct example {
    const char *value;
    size_t line;
};

struct sniffed_column {
    const char *name;
    const char *requested; /* the type that "columns" gives it, or NULL */
    struct spelling_rules rules;
    bool stays_text; /* format 1 does not infer its spelling, so it is followed only to tell what format 2 gains */
    bool unnamed;
    bool is_renamed;           /* the header has its name twice, or not at all */
    bool is_cast;              /* a value that fits no spelling is left to DuckDB's cast */
    bool was_misread_if_zoned; /* for its reading */

    size_t values;
    unsigned spellings; /* that all its values fit; once they are settled, the one to read it by, or 0 */
    unsigned respelled; /* those under which some value is not plain already */
    unsigned traits;
    struct number_range ranges[2]; /* with a decimal point; with a comma */
    struct example first;
    struct example doubt;    /* the first value that two spellings read differently */
    struct example telling;  /* the first that only a decimal comma fits */
    struct example odd;      /* the first that is no number and no date, or does not fit those before it */
    struct example currency; /* the first one's; once another is seen, that has a line too */
    size_t plain_values;     /* the numbers and dates before the odd one, and among the first few */
    const char *gain;        /* once settled: the type that it has only in format 2, or NULL */
};
typedef VEC(struct sniffed_column) sniffed_columns;

struct sniffer {
    struct probe *probe; /* notes go to its format */
    char delimiter;      /* of a CSV file; 0 for others, whose places are rows, and whose doubtful columns stay text */
    size_t line;         /* of the values that it is being shown */
    sniffed_columns columns;
    struct buf plain[2];
};

struct sniffer sniffer_new(struct probe *probe);
struct sniffed_column *sniffer_add(struct sniffer *sniffer, const char *name); /* valid until the next is added */
/* The cell may be trimmed in place. */
bool sniffer_learn(struct sniffer *sniffer, struct sniffed_column *column, char *cell);
bool sniffer_is_done(const struct sniffer *sniffer); /* more values would change nothing */
bool sniffer_fits(struct sniffer *sniffer, const struct sniffed_column *column, const char *value);
bool sniffer_settle(struct sniffer *sniffer);

/* For a settled column. */
static inline bool sniffed_is_respelled(const struct sniffed_column *column) {
    return column->spellings & column->respelled;
}
const char *sniffed_type(struct arena *arena, const struct sniffed_column *column); /* NULL for text */
/* Adds to the probe's format what it needs to know of the column, if anything. */
void sniffed_record(struct probe *probe, const struct sniffed_column *column, bool respells_in_scan);
