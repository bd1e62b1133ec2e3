/* The columns that are in memory, and when others are loaded. Private to engine/exec/native. Any thread may use it. */
#pragma once

#include "engine/exec/native/program.h"

struct shelf;
struct shelf *shelf_new(size_t memory);
void shelf_free(struct shelf *shelf);

enum patience {
    LOADS_LITTLE, /* about as much as one scan by DuckDB would read */
    LOADS_NEEDED,
    LOADS_AHEAD, /* the scan's other columns too */
};

struct shelf_visit {
    struct shelf *shelf;
    struct arena *arena; /* it holds the columns that are taken */
    struct db *runner;
    const struct cancel *cancel;
    enum patience patience;
    bool left_some; /* that more patience would load */
};
/* One for each of the scan's columns. Gives a refusal, or NULL. */
const char *shelf_take(struct shelf_visit *visit, const struct scan_program *scan, const struct loaded_column ***taken);
/* How many groups the scan's helpers make of one, at most; SIZE_MAX unless they are in memory. */
size_t shelf_fineness(struct shelf *shelf, const struct scan_program *scan);
bool shelf_has_all(struct shelf *shelf, const struct scan_program *scan);
bool shelf_has_room(struct shelf *shelf); /* so that loading more is unlikely to drop any */
