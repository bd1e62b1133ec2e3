/* What is built for a model, held against the source files as one bound project has them. Immutable.
 * meta/cuboids.h explains slices, batches and cuboids. */
#pragma once

#include "engine/project/ranges.h"

#define NARROW_SUFFIX ".64.parquet" /* of a cuboid file whose exact sums have 64 bits, and not 128 */

struct slice {
    const struct slice_record *record;
    const struct source_file *file; /* NULL once that version of the file is gone */
};

struct batch {
    const struct batch_record *record;
    positions slices;                   /* in the coverage's */
    relation_set named;                 /* the model's joins that it was built with */
    relation_set known;                 /* those whose lookup table is still the same */
    relation_set unmatched, multiplied; /* where some row found no match; several */
    bool comparable; /* it is segmented as the model is, and no join that the model has lost multiplied its rows */
    bool current;    /* its rows are still the source's */
};

struct cuboid {
    const struct cuboid_record *record;
    const struct batch *batch;
    relation_set joins; /* those that it can answer for */
    strings paths;      /* absolute; one for each shard */
};
typedef VEC(const struct cuboid *) cuboid_list;
void cuboids_add_files(struct arena *arena, cuboid_list list, cuboid_files *files);

/* The cuboids that answer for an index. No two share a slice. */
struct index_coverage {
    cuboid_list cuboids;
    cuboid_list exact;      /* the same, but for as_built: then, those that are still current */
    cuboid_list candidates; /* all that are current and intact, chosen or not; the best first */
    positions missing;      /* the current slices that none of the chosen has */
    int64_t rows, bytes;
    bool as_built; /* they are the last build's, whatever the source holds now: "freshness": "built" */
};

struct model_coverage {
    const struct model *model;
    struct model_records records;
    VEC(struct slice) slices; /* one for each record */
    source_files files;       /* the fact table's, as ranges.h divides them */
    source_files unsurveyed;  /* those whose slices are not known */
    VEC(struct batch) batches;
    struct index_coverage *indexes; /* one for each index */
    bool is_fetched; /* its files are in a cluster's store, and are at their paths only after cluster_fetch() */
};

/* The result lives in the arena, and borrows the model and the records. */
struct model_coverage *coverage_make(struct arena *arena, const struct catalog *catalog, const struct model *model,
                                     struct model_records records);
/* The same, from the catalog as it is now. */
struct model_coverage *coverage_load(struct arena *arena, struct model_key key, const struct model *model,
                                     struct error *err);
bool coverage_is_intact(const struct model_coverage *coverage); /* its cuboids' files are still as they were built */
/* It has all the index's joins, and was built with every lookup table as that is now. */
bool cuboid_is_complete(const struct cuboid *cuboid, const struct model *model, const struct index *index);
static inline bool slice_is_live(const struct slice *slice) {
    return slice->file && slice->record->rows;
}
