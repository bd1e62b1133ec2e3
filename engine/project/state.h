/* Keeping up with a project's definitions and catalog. None of this touches a source. */
#pragma once

#include "engine/project/manifest.h"
#include "engine/project/table_set.h"
#include "engine/project/workspace.h"

/* A project's definitions and catalog at one moment, and the tables that go with them. Immutable. */
struct project_state {
    struct arena *arena;             /* shared by its references */
    uint64_t serial;                 /* rises with each state that differs */
    const struct manifest *manifest; /* NULL if the folder is no project any more */
    int64_t revision;                /* of the catalog */
    struct table_set *tables;        /* NULL if the manifest has no definition */
    uint64_t tables_serial;          /* of the state that made the set */
    struct arena *tables_arena;
};

size_t state_table_count(const struct project_state *state);

/* Any thread may use it. It lasts as long as the arena, and borrows the rest. */
struct state_keeper;
struct state_keeper *state_keeper_new(struct arena *arena, const struct workspace *workspace, const char *project,
                                      const struct source_context *context);
/* A state with every change made before this call, which the arena then keeps. It is read again if it would be due to
 * be by `due_by`, on clock_seconds(). */
const struct project_state *state_take(struct state_keeper *keeper, double due_by, struct arena *arena);
void state_doubt(struct state_keeper *keeper); /* the next one reads the definitions, reported or not */
void state_reset(struct state_keeper *keeper); /* the next one has a new set of tables */
struct blind_spot state_blind_spot(struct state_keeper *keeper);
