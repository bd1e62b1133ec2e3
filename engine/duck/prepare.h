/* Parsing, binding and optimising a statement. DuckDB cannot be interrupted there, and takes many seconds over some
 * long expressions; so a long statement is prepared on another thread, which its caller can leave behind.
 * Private to engine/duck. */
#pragma once

#include "engine/duck/given_rows.h"
#include "engine/duck/watchdog.h"

/* What a statement's functions and views see while it is bound. */
struct surroundings {
    const struct db_views *views;
    const struct given_rows *given;
    struct db_caller caller;
};
struct surroundings surroundings_swap(struct surroundings now); /* the calling thread's; gives those that were */
/* They stay valid until the second. They are empty if the statement's caller has left. */
struct surroundings surroundings_enter(void);
void surroundings_leave(void);

struct preparation {
    duckdb_connection connection;
    const char *sql;
    duckdb_extracted_statements statements; /* the caller destroys these two */
    duckdb_prepared_statement first;        /* if there is a statement; it may hold an error */
    idx_t count;
};

/* False if it was cancelled and left; `watched` is then watched no more, and has no connection. */
bool prepare_first(struct preparation *preparation, struct watched *watched);
