/* A rewritten query in two parts: a scan that filters cuboid rows and merges those with equal keys, and the rest.
 * The rest cannot tell the scan's rows from a cuboid's, since a rewritten query holds for any way of merging rows
 * that keeps its keys apart. */
#pragma once

#include "engine/plan/match.h"

enum scan_style {
    SCAN_STORED,   /* it takes what it can as stored, and leaves expressions to the rest */
    SCAN_COMPUTED, /* it takes whole expressions of a row */
    SCAN_DERIVED,  /* and the columns of lookup tables too */
};

/* Source rows that no cuboid has yet. Grouped as the index groups, they can be scanned beside its cuboids. */
struct fresh_rows {
    source_files files;
    size_t surveyed;            /* of those, the first so many are being built */
    fields fields;              /* as the cuboids have them; one that needs a join which the query lacks is NULL */
    const char *before, *after; /* SQL that gives those, around a scan of some of the files */
};
/* Gives the reason why the candidate's rows from the source are not of that kind, or NULL. */
const char *candidate_fresh_rows(const struct candidate *candidate, struct fresh_rows *fresh);

struct cuboid_scan {
    const struct candidate *candidate;
    cuboid_list cuboids;
    struct fresh_rows fresh;
    inputs lookups;      /* each is left-joined to the cuboids' rows on its `on`, and has MATCHED_COLUMN */
    struct expr *filter; /* with the reader's rules; or NULL */
    exprs keys;
    positions helpers; /* the keys that only the rest's aggregates look at */
    exprs merges;      /* aggregate calls, each of one argument */
    columns columns;   /* of its rows: the keys', then the merges' */
    struct from *rows; /* stands for them in the rest; it lacks its form */
    struct query rest;
};

const struct candidate *query_candidate(const struct query *planned); /* NULL unless it reads cuboids itself */
/* Gives the reason why the query has no such parts, or NULL. */
const char *cuboid_scan_make(const struct query *planned, enum scan_style style, struct cuboid_scan *scan);
