/* Our own syntax trees. They live in an arena and share nodes freely, so a rewrite copies what it changes.
 * parse.h makes them from text, and print.h turns them back. */
#pragma once

#include "base/arena.h"
#include "base/rows.h"

struct expr;
struct query;
typedef VEC(struct expr *) exprs;

enum expr_kind {
    EXPR_NAME,     /* `names`, not yet resolved */
    EXPR_COLUMN,   /* column `text`, of `type`, in relation number `relation` */
    EXPR_LITERAL,  /* spelled `text`, of `type`; `value` is its content, NULL for NULL */
    EXPR_CALL,     /* text(args), with `distinct`, `order` and `filter` */
    EXPR_OPERATOR, /* `text` between the args, or before the only one */
    EXPR_CAST,     /* args[0] to `type`; `text` is CAST or TRY_CAST */
    EXPR_CASE,     /* when, then, ..., else */
    EXPR_BETWEEN,  /* value, low, high */
    EXPR_IN,       /* value, then the list */
    EXPR_IS_NULL,
    EXPR_LAMBDA, /* `names` are the parameters, args[0] the body */
    EXPR_QUERY,  /* `query`, in brackets; the args are what it takes from the query around it, if that is known */
    EXPR_OUTER,  /* stands for args[`relation`] of the EXPR_QUERY that holds its query; `names` as it was written */
    EXPR_STAR,   /* `star` */
    EXPR_FORM,   /* `text` with an arg for each $. The text never comes from a user */
    EXPR_WINDOW, /* a form that is a window function; `value` is its name */
    EXPR_UNSEEN, /* a form whose columns we cannot name, such as COLUMNS('re') or #1 */
    EXPR_SQL,    /* `text` as it is */
};

struct star {
    const char *relation; /* or NULL */
    strings excluded;
    exprs replacements; /* each under the alias of the column that it replaces */
};

/* What parse_column_name() needs of a select item: DuckDB's node for it; or its text, and its name if that is plain. */
struct origin {
    const void *node;
    const char *text, *name;
};

struct expr {
    enum expr_kind kind;
    const char *text, *type, *value;
    exprs args;
    const char *alias; /* of a select item or a named argument */
    strings names;
    size_t relation;
    bool distinct;
    struct expr *filter, *order; /* the order is a form: "ORDER BY $ DESC" */
    struct query *query;
    struct star *star;
    ptrdiff_t offset; /* in the parsed text, or -1 */
    const struct origin *origin;
    const struct window *window;             /* see window.h */
    const struct rewritten_measure *measure; /* the planner's note on an aggregate that it has rewritten */
    size_t state;    /* the planner's too: it wants this merged state of the aggregate, from 1, and not its value */
    const char *key; /* its expr_key(), once expr_keep_keys() has been called */
};

struct cte {
    const char *name, *materialization; /* "", "MATERIALIZED " or "NOT MATERIALIZED " */
    size_t number;                      /* unique in its statement */
    strings column_names;
    struct query *query;
    bool recursive;
    bool is_described; /* the planner's note of its columns; none if it could not tell them */
    columns described;
};

enum from_kind { FROM_TABLE, FROM_CTE, FROM_QUERY, FROM_FORM, FROM_JOIN };
enum join_kind { JOIN_INNER, JOIN_LEFT, JOIN_RIGHT, JOIN_OTHER };

struct from {
    enum from_kind kind;
    const char *schema, *name; /* of a table; a table function's or a CTE's name */
    const char *alias;
    size_t relation; /* if not 0, its alias is that of the resolved columns with this number */
    strings column_aliases;
    const char *sample; /* a TABLESAMPLE's specification */
    struct cte *cte;
    struct query *query;
    struct expr *form;                 /* a table function or VALUES */
    const struct candidate *candidate; /* the planner's note on a form that reads cuboids */

    struct from *left, *right;
    enum join_kind join;
    const char *join_words; /* "LEFT JOIN", "ASOF JOIN", ... */
    bool natural;
    struct expr *on;
    strings using_columns;
};

struct ordering {
    struct expr *expr;
    bool descending, nulls_first;
};
typedef VEC(struct ordering) orderings;
typedef VEC(positions) grouping_sets;

/* What matters of a query's rows to whatever reads them. */
enum reading { READ_AS_ROWS, READ_AS_SET, READ_FOR_EXISTENCE };

struct query {
    enum reading reading;
    const char *set_operation; /* "UNION ALL", ... between left and right; NULL for a SELECT */
    struct query *left, *right;

    bool distinct, group_all;
    exprs distinct_on, items, groups;
    grouping_sets sets; /* positions in groups; a plain GROUP BY has one set */
    struct from *from;  /* or NULL */
    struct expr *where, *having, *qualify;
    const char *sample;

    orderings order;
    bool order_all, limit_is_percent; /* ORDER BY ALL has one ordering, without an expr */
    struct expr *limit, *offset;

    const struct query *resolved; /* the planner's note on one that it leaves as it is: the same without names */
};

struct expr *expr_new(struct arena *arena, enum expr_kind kind, const char *text, exprs args);
struct expr *expr_copy(struct arena *arena, const struct expr *expr); /* of the node and its list of args */
struct expr *expr_aliased(struct arena *arena, const struct expr *expr, const char *alias);
struct expr *expr_sql(struct arena *arena, const char *sql);
struct expr *expr_column(struct arena *arena, size_t relation, const char *name, const char *type);
struct expr *expr_text(struct arena *arena, const char *value);                     /* a literal */
struct expr *expr_number(struct arena *arena, const char *value, const char *type); /* likewise */
struct expr *expr_null(struct arena *arena);
struct expr *expr_cast(struct arena *arena, struct expr *expr, const char *type);
/* NULL stands for "true" on either side, and for two NULLs it is the result. */
struct expr *expr_and(struct arena *arena, struct expr *a, struct expr *b);
struct expr *expr_and_all(struct arena *arena, exprs conjuncts);
void expr_conjuncts(struct arena *arena, struct expr *expr, exprs *into); /* accepts NULL */

exprs exprs_copy(struct arena *arena, struct expr *const *items, size_t count);
#define EXPRS(arena, ...)                                                                                              \
    exprs_copy(arena, (struct expr *[]){__VA_ARGS__}, sizeof((struct expr *[]){__VA_ARGS__}) / sizeof(void *))
#define FORM(arena, text, ...) expr_new(arena, EXPR_FORM, text, EXPRS(arena, __VA_ARGS__))
#define CALL(arena, name, ...) expr_new(arena, EXPR_CALL, name, EXPRS(arena, __VA_ARGS__))
#define OPERATOR(arena, symbol, ...) expr_new(arena, EXPR_OPERATOR, symbol, EXPRS(arena, __VA_ARGS__))

bool expr_is(const struct expr *expr, enum expr_kind kind, const char *texts); /* any of these texts; accepts NULL */
#define WHOLE_PART "kylin_whole" /* the dialect's function that cuts off a fraction */
/* Of a column to its own type, or the whole part of an integer one: its operand, perhaps idle too, will do. */
bool expr_is_idle_cast(const struct expr *expr);
bool expr_is_null(const struct expr *expr);
const char *from_binding_name(const struct from *from); /* what qualifies its columns; may be NULL */

/* The places that hold an expression's operands, so that a loop can read or replace them. Subqueries are apart. */
size_t expr_operand_count(const struct expr *expr);
struct expr **expr_operand(const struct expr *expr, size_t i);
/* A copy with each operand replaced by map(operand); NULL as soon as map gives NULL. */
struct expr *expr_map(struct arena *arena, const struct expr *expr, struct expr *(*map)(void *, struct expr *),
                      void *context);
/* The first node, top down, that satisfies the test. Accepts NULL. */
struct expr *expr_find(const struct expr *expr, bool (*test)(void *, const struct expr *), void *context);
struct expr *expr_find_kind(const struct expr *expr, enum expr_kind kind);

typedef VEC(struct expr **) expr_places;
typedef VEC(struct from *) froms;
typedef VEC(struct query *) queries;
/* What a query holds directly: its whole expressions (in FROM too), the leaves of its FROM, and its subqueries. */
expr_places query_expressions(struct arena *arena, struct query *query);
froms query_leaves(struct arena *arena, const struct query *query);
queries query_children(struct arena *arena, struct query *query); /* the bodies of the CTEs that it reads, too */
/* The query and all that it reaches, each once, inner ones first. */
queries query_all(struct arena *arena, struct query *query);
