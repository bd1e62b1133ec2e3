/* The native scan, and the caches of programs and columns that it runs from. See README.md here.
 * It never gives an error: what it cannot answer, for any reason, is left to DuckDB. */
#pragma once

#include "engine/duck/given_rows.h"
#include "engine/exec/native/program.h"

struct native;
struct native *native_new(size_t memory, size_t threads);
void native_start_prefetching(struct native *native); /* before any query */
void native_free(struct native *native);

struct native_call {
    struct native *native;
    struct arena *arena;
    const struct bound_project *bound;
    const char *context; /* with the next, all but the query's text that its plan depends on */
    uint64_t streams_version;
    const struct query_template *query_template;
    const struct cancel *cancel;
    bool is_rehearsal; /* nobody waits, so columns are loaded at once */

    /* What it fills, if it answers. The result has its limits already. */
    struct result *result;
    struct plan_summary *summary;
    struct profile *profile;
    struct arena *result_arena;

    const char *refusal;            /* why it has not answered, or NULL */
    VEC(struct program *) unloaded; /* its own note, for native_prefetch() */
};

/* Answers from a program made for an earlier query of the same template, and loads the columns that it needs. */
bool native_answer_again(struct native_call *call);
/* Compiles a program, and keeps it for the next query of this template unless the plan holds only now. It answers if
 * its columns are in memory, or are few: a query that is asked once should not pay for loading many. */
bool native_answer_first(struct native_call *call, const struct compilation *compilation, bool keeps);
/* Runs each cuboid scan that it can, and makes the statement read the rows in its place. Gives how many there are. */
size_t native_hand_over(struct native_call *call, struct query *statement, const struct given_rows **given);
/* Once the query has its answer, loads in the background what it or the like would need. The arena keeps the call's
 * project, as an admin sees it. */
void native_prefetch(const struct native_call *call, struct arena *projects_arena);
