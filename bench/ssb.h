/* The Star Schema Benchmark's data and queries. */
#pragma once

#include "bench/bench.h"

#define STAR MOUNTPOINT "/ssb/star"
extern const char *const ssb_tables[5];

const char *ssb_table_files(const char *workspace, const char *table);
strings ssb_query_names(void);
/* The query with other constants of the same selectivity for each round, and the result cache off. */
const char *ssb_query(const char *name, size_t round);
/* The median over 25 rounds through the mount, and inside the engine. Each must come from an index. */
double ssb_time_hits(const char *name, double *in_engine);
struct db *ssb_peer(const char *workspace, const char *kind); /* with a VIEW or a TABLE for each */
