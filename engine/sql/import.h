/* Reading DuckDB's serialised trees into ours; private to engine/sql. A node that we do not know is never guessed
 * at: it sets `unsupported`, and the tree is then thrown away. */
#pragma once

#include "engine/duck/db.h"
#include "engine/sql/tree.h"

#include <jansson.h>

#define LONG_NUMBER_KEY "#" /* a number too long for jansson arrives as {"#": "digits"} */

struct cte_scope {
    struct cte *cte;
    const struct cte_scope *outer;
};

struct importer {
    struct arena *arena;
    struct db_call call; /* on the parser */
    const char *unsupported;
    bool spelled_out_a_pivot;
    const struct cte_scope *ctes;
    size_t cte_count;
};

struct query *import_query(struct importer *importer, const json_t *node);
/* The query that a PIVOT with written values stands for, over its imported source. */
struct query *import_pivot(struct importer *importer, const json_t *node, struct from *source);
void import_read_as(struct query *query, enum reading reading);
struct expr *import_expr(struct importer *importer, const json_t *node); /* NULL for an absent node */
exprs import_exprs(struct importer *importer, const json_t *nodes);
orderings import_orderings(struct importer *importer, const json_t *nodes);
struct expr *import_literal(struct importer *importer, const json_t *constant);
const char *import_type(struct importer *importer, const json_t *type);
strings import_names(struct importer *importer, const json_t *names);
struct expr *import_unsupported(struct importer *importer, const char *what); /* a placeholder */

const char *node_text(const json_t *node, const char *key); /* NULL if it is absent or empty */
bool node_lists(const json_t *node, const char *key);       /* whether that is a list with something in it */
bool node_is(const json_t *node, const char *key, const char *value);
bool node_flag(const json_t *node, const char *key);
/* The second text of the pair that starts with the key's value; NULL if there is none. */
const char *node_lookup(const json_t *node, const char *key, const char *const pairs[][2], size_t count);
