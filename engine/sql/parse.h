/* Text to trees, by way of DuckDB's parser. Only this and the import_* files know the shape of DuckDB's trees. */
#pragma once

#include "engine/duck/db.h"
#include "engine/sql/tree.h"

struct table_name {
    const char *catalog, *schema, *name; /* the first two may be NULL */
};

/* All that a query names. Where there is no tree to tell, anything that might be a name is listed. */
struct mentions {
    VEC(struct table_name) tables; /* CTEs among them */
    strings functions, table_functions;
    bool varies; /* two runs may differ: it samples, or reads the clock or a random number */
    bool shows;  /* SHOW TABLES and the like */
};

struct parsed_statement {
    struct query *tree;      /* NULL when the query has a part that our trees do not */
    const char *unsupported; /* then, that part */
    bool pivots;             /* its columns depend on the data */
    bool spells_out_a_pivot; /* so the tree is not the text's own shape */
    struct mentions mentions;
};

/* Accepts exactly one query. A PIVOT is only known to be one once it has been bound. */
bool parse_statement(struct db_call call, const char *sql, struct parsed_statement *statement);
struct expr *parse_expression(struct db_call call, const char *sql);
/* The name that DuckDB gives a select item that has no alias and is no plain column. */
const char *parse_column_name(struct db_call call, const struct expr *item);
/* Printing respells expressions, and so would rename the columns that are named after them: this gives them aliases. */
void parse_pin_names(struct db_call call, struct query *query);
/* The same for each query whose names another part of the statement sees. */
void parse_pin_inner_names(struct db_call call, struct query *statement);
