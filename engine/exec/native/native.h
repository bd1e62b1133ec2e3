/* The native scan, and the caches of programs and columns that it runs from. See README.md here.
 * It never gives an error: what it cannot answer, for any reason, is left to DuckDB. */
#pragma once

#include "engine/exec/native/program.h"

struct native;
struct native *native_new(size_t memory, size_t threads);
void native_start_prefetching(struct native *native); /* before any query */
void native_free(struct native *native);

struct native_call {
    struct native *native;
    struct arena *arena;
    const struct bound_project *bound;
    const char *context; /* all but the query's text that its plan depends on */
    const struct query_template *query_template;
    const struct cancel *cancel;

    /* What it fills, if it answers. The result has its limits already. */
    struct result *result;
    struct plan_summary *summary;
    struct arena *result_arena;
};

/* Answers from a program made for an earlier query of the same template, and loads the columns that it needs. */
bool native_answer_again(const struct native_call *call);
/* Keeps a program for the next query of this template. It answers now only if its columns are in memory: a query
 * that is asked once should not pay for loading them. */
bool native_answer_first(const struct native_call *call, const struct compilation *compilation);
/* Once such a query has its answer, loads a small index's columns in the background. The arena keeps the call's bound
 * project. */
void native_prefetch(const struct native_call *call, struct arena *bounds_arena);
