/* A query, to be described and executed any number of times, by any thread. Preparing only finds its parameters: each
 * execution meets the project as it is then, and the caches make repeats cheap. */
#pragma once

#include "base/cancel.h"
#include "engine/api/answer.h"
#include "engine/api/session.h"

struct statement_text {
    const char *sql; /* any bytes; borrowed for the statement's life, as are the next */
    size_t size;
    const char *model; /* the one whose folder the query is in, or NULL */
    const char *file;  /* for messages; may be NULL */
};

/* It lives in the arena. Never NULL: a mistake is told when it is described or executed. */
struct statement *statement_prepare(const struct session *session, struct arena *arena, struct statement_text text);
/* The same for a path under a model's cube/, without its suffix. This may wait for the model's tables. */
struct statement *statement_prepare_cube(const struct session *session, struct arena *arena, const char *model,
                                         const char *path, const struct cancel *cancel);
strings statement_parameters(const struct statement *statement); /* each $name or $1 once, without the sign */

enum parameter_type {
    PARAMETER_UNTYPED, /* of its default's type; without one, read as a quoted literal would be */
    PARAMETER_TEXT,
    PARAMETER_NUMBER, /* of whichever type holds all its digits */
    PARAMETER_BOOLEAN,
    PARAMETER_DATE,
    PARAMETER_TIME,
    PARAMETER_INTERVAL,
    PARAMETER_TIMESTAMP,
    PARAMETER_TIMESTAMPTZ,
};

/* A value is never SQL. */
struct parameter {
    const char *name;
    enum parameter_type type;
    const char *value; /* NULL for NULL */
};

typedef VEC(struct parameter) parameter_list;

struct execution {
    parameter_list parameters;   /* one for each of the statement's that has no default, and no other */
    const struct cancel *cancel; /* may be NULL */
    const char *format;          /* the suffix of one that is about to be read, or NULL: its time then counts */
};

/* The columns, without reading a row. They live in the arena. A parameter without a value counts as NULL. A PIVOT has
 * none until it is executed. */
bool statement_describe(const struct statement *statement, struct execution execution, struct arena *arena,
                        columns *described, struct error *err);
/* Never NULL: a failure is an answer too. The caller frees it. */
struct answer *statement_execute(const struct statement *statement, struct execution execution);
/* On how the files of its tables are read, a line each; nothing for a reader under rules. */
void statement_write_notes(const struct statement *statement, struct buf *out);
