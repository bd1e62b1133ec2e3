/* Text to trees: by the quick parser, or else by DuckDB's. Only this and the import_* files know the shape of DuckDB's
 * trees. */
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

void mention_function(struct arena *arena, struct mentions *mentions, const char *name);

struct parsed_statement {
    struct query *tree;      /* NULL when the query has a part that our trees do not */
    const char *unsupported; /* then, that part */
    bool is_plain;           /* the quick parser read it, so the tree has all of it */
    bool pivots;             /* its columns depend on the data */
    bool spells_out_a_pivot; /* so the tree is not the text's own shape */
    struct mentions mentions;
};

/* Accepts exactly one query. A PIVOT is only known to be one once it has been bound. */
bool parse_statement(struct db_call call, const char *sql, struct parsed_statement *statement);
/* Its two ways. The first fails without a message. */
bool parse_quickly(struct arena *arena, const char *sql, struct parsed_statement *statement);
bool parse_by_duckdb(struct db_call call, const char *sql, struct parsed_statement *statement);
struct expr *parse_form(struct arena *arena,
                        const struct expr *form); /* or EXPR_SQL, as a tree; NULL unless it is plain */
struct expr *parse_expression(struct db_call call, const char *sql);
/* The name that DuckDB gives a select item that has no alias and is no plain column. */
const char *parse_column_name(struct db_call call, const struct expr *item);
/* Printing respells expressions, and so would rename the columns that are named after them: this gives them aliases. */
void parse_pin_names(struct db_call call, struct query *query);
/* The same for each query whose names another part of the statement sees. */
void parse_pin_inner_names(struct db_call call, struct query *statement);
