/* A query, to be described and executed any number of times, by any thread. Preparing only finds its parameters: each
 * execution meets the project as it is then, and the caches make repeats cheap. */
#pragma once

#include "base/cancel.h"
#include "base/postgres.h"
#include "engine/api/answer.h"
#include "engine/api/session.h"

struct statement_text {
    const char *sql; /* any bytes; borrowed for the statement's life, as are the next */
    size_t size;
    const char *model; /* the one whose folder the query is in, or NULL */
    const char *file;  /* for messages; may be NULL */
    /* With one, the SQL may have PostgreSQL's spellings, and read its catalog. It is read at each execution. */
    const struct postgres_connection *postgres;
    bool has_question_marks; /* for parameters, as in JDBC: they are $1 and so on */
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
    const char *value;   /* NULL for NULL */
    const char *cast_to; /* a type of DuckDB's, in place of `type`; never a user's text; or NULL */
    bool is_list;        /* of such values: the items, unless `value` is NULL */
    strings items;
};

typedef VEC(struct parameter) parameter_list;

enum wanted_route { WANTS_ANY_ROUTE, WANTS_AN_INDEX, WANTS_THE_SOURCE }; /* as the hints require_index and no_index */

struct execution {
    parameter_list parameters;   /* one for each of the statement's that has no default, and no other */
    const struct cancel *cancel; /* may be NULL */
    const char *format;          /* the suffix of one that is about to be read, or NULL: its time then counts */
    size_t row_limit;            /* for a query without a LIMIT, if it is below the project's; 0 for none */
    enum wanted_route route;
    bool skips_cache; /* as the hint no_cache */
    struct early_reader early;
};

parameter_list statement_defaults(const struct statement *statement); /* of those that have one */
/* The columns, without reading a row. They live in the arena. A parameter that is not given counts as NULL; a NULL with
 * a `cast_to`, as any value of that type. A PIVOT has none until it is executed. */
bool statement_describe(const struct statement *statement, struct execution execution, struct arena *arena,
                        columns *described, struct error *err);
/* The parameters that are not given, with the types that their places call for, as far as those can be told. */
bool statement_infer(const struct statement *statement, struct execution execution, struct arena *arena, columns *types,
                     struct error *err);
/* Never NULL: a failure is an answer too. The caller frees it. */
struct answer *statement_execute(const struct statement *statement, struct execution execution);
/* On how the files of its tables are read, a line each; nothing for a reader under rules. */
void statement_write_notes(const struct statement *statement, struct buf *out);
